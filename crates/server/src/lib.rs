//! An OpenAI-style server that proves each of its answers. `docs/server.md` is its manual.
//!
//! One thread speaks HTTP, and admits requests to a bounded queue. Another owns the device: it
//! answers the requests that wait, and proves stored answers when none does.

#![forbid(unsafe_code)]

mod completions;
mod error;
mod failure;
mod job;
mod metrics;
mod parameters;
mod queue;
mod responses;
mod routes;
mod store;
mod worker;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use sworn::{Commitment, Device, Key, Prover};

pub use error::Error;

use crate::metrics::Metrics;
use crate::queue::Queue;
use crate::store::Store;
use crate::worker::{Order, Worker};

pub struct Settings {
    pub address: SocketAddr,
    /// The folder of the jobs and the proofs.
    pub data: PathBuf,
    /// What requests call the model.
    pub name: String,
    pub api_key: Option<String>,
    /// The largest token limit that a request may state.
    pub max_tokens: usize,
    /// Refuse to sample, since many sampled answers show probabilities.
    pub greedy_only: bool,
    /// The most requests that are admitted and not yet proved.
    pub queue: usize,
    /// How long a proof is served, from when it is made.
    pub keep_proofs: Duration,
    pub max_memory: u64,
}

/// What the routes and the worker both see.
struct Shared {
    settings: Settings,
    key: Key,
    commitment: Commitment,
    commitment_bytes: axum::body::Bytes,
    started: i64,
    store: Store,
    queue: Arc<Queue>,
    metrics: Metrics,
    orders: mpsc::Sender<Order>,
}

/// It has its port and its data folder, and serves nothing until it runs.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
    worker: Worker,
}

impl Server {
    pub fn open(key: Key, device: Device, settings: Settings) -> Result<Self, Error> {
        let unusable = |cause| Error::Listen { address: settings.address, cause };
        let listener = TcpListener::bind(settings.address).map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let (orders, inbox) = mpsc::channel();
        let shared = Arc::new(Shared {
            key: key.clone(),
            commitment: key.commitment().clone(),
            commitment_bytes: key.commitment_bytes().to_vec().into(),
            started: unix_seconds(),
            store: Store::open(&settings.data, key.commitment().id())?,
            queue: Arc::new(Queue::new(settings.queue)),
            metrics: Metrics::default(),
            orders,
            settings,
        });
        let prover = Prover::new(key, device)?.with_max_memory(shared.settings.max_memory);
        let worker = Worker::resume(prover, Arc::clone(&shared), inbox)?;
        Ok(Self { listener, address, shared, worker })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process ends, which it may do at any moment. The worker takes this thread,
    /// so that no server outlives it and admits what nobody will answer.
    pub fn run(self) -> Result<(), Error> {
        let Self { listener, address, shared, worker } = self;
        let start = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            listener.set_nonblocking(true)?;
            let listener =
                runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
            let serve = async { routes::serve(listener, shared).await };
            std::thread::Builder::new().spawn(move || runtime.block_on(serve))
        };
        start().map_err(|cause| Error::Listen { address, cause })?;
        worker.run()
    }
}

fn unix_seconds() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
