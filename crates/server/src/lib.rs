//! An OpenAI-style server that proves its answers. `docs/server.md` is its manual.
//!
//! | thread | module | work |
//! |---|---|---|
//! | the caller's | `http` | Speaks HTTP, and admits requests to a bounded queue |
//! | readers | `http::intake` | Parse and tokenise each request, once |
//! | the device's | `scheduler` | Answers all requests together, and makes proofs in slices between steps |
//! | recorder, checker, housekeeper | `workshop` | Store answers; verify and store proofs; renew claims and sweep |

#![forbid(unsafe_code)]

mod bell;
mod engine;
mod error;
mod failure;
mod http;
mod job;
mod json;
mod metrics;
mod order;
mod queue;
mod scheduler;
mod stop;
mod store;
mod workshop;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use sworn::internal::batch::Prefix;
use sworn::internal::parts;
use sworn::{Device, Key, Prover};
use tokio::task::JoinSet;

pub use crate::error::Error;
pub use crate::http::Access;
pub use crate::scheduler::Policy;
pub use crate::stop::Stop;
pub use crate::store::{Data, Wanted};
pub use crate::workshop::Keep;

use crate::engine::{Admitted, Provers};
use crate::http::Shared;
use crate::order::Order;
use crate::scheduler::Scheduler;
use crate::store::Store;
use crate::workshop::Workshop;

/// Four run for as long as the server does, and the others call the store for the routes.
const BLOCKING_THREADS: usize = 4 + 8;
/// The device's thread gets what a main thread has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Model {
    /// What requests call it. Of several with one name, the first answers.
    pub name: String,
    pub key: Key,
    /// The hidden system prompt that each of its prompts follows.
    pub prefix: Option<Prefix>,
}

pub struct Settings {
    pub address: SocketAddr,
    pub data: Data,
    /// Whether it takes requests for answers. If not, it only makes and serves proofs.
    pub answers: bool,
    pub access: Access,
    /// The largest token limit that a request may state.
    pub max_tokens: usize,
    /// Refuse to sample, since many sampled answers show probabilities.
    pub greedy_only: bool,
    /// Give scores even where they show hidden weights, or a hidden system prompt.
    pub logprobs: bool,
    /// The most requests that are admitted and not yet answered.
    pub queue: usize,
    /// The most connections that are open.
    pub connections: usize,
    pub policy: Policy,
    pub keep: Keep,
    /// How long the answers that have begun may go on after a [`Stop`].
    pub drain: Duration,
    /// For all models together.
    pub max_memory: u64,
}

/// It has its port and its data folder, and serves nothing until it runs.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
    provers: Provers,
    orders: mpsc::Receiver<Order<Admitted>>,
}

impl Server {
    /// Each model comes with its own handle on the device, and gets an equal part of the memory.
    pub fn open(models: Vec<(Model, Device)>, settings: Settings) -> Result<Self, Error> {
        let unusable = |cause| Error::Listen { address: settings.address, cause };
        let listener = TcpListener::bind(settings.address).map_err(unusable)?;
        listener.set_nonblocking(true).map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let store = Arc::new(Store::open(&settings.data, settings.keep.jobs)?);

        let memory = settings.max_memory / models.len() as u64;
        let (models, devices): (Vec<_>, Vec<_>) = models.into_iter().unzip();
        let load = |(model, device): (&Model, _)| {
            Ok((model.clone(), Prover::new(model.key.clone(), device)?.with_max_memory(memory)))
        };
        let provers: Result<Vec<_>, Error> = models.iter().zip(devices).map(load).collect();
        let provers = provers?;
        let profiles = provers.iter().map(|(_, prover)| parts::engine(prover).profile()).collect();
        let provers = Provers::new(provers);

        let ids = models.iter().map(|model| model.key.commitment().id().to_string()).collect();
        let workshop = Arc::new(Workshop::open(store, ids, settings.keep));
        let (sender, orders) = mpsc::channel();
        let shared = Arc::new(Shared::new(settings, models, profiles, workshop, sender)?);
        Ok(Self { listener, address, shared, provers, orders })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn stop(&self) -> Stop {
        self.shared.stop.clone()
    }

    /// Serves until it has been stopped and has drained. The process may also end at any moment.
    pub fn run(self) -> Result<(), Error> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(BLOCKING_THREADS)
            .thread_stack_size(STACK_BYTES)
            .build()
            .map_err(|cause| Error::Threads(cause.into()))?;
        // A database's driver may have a runtime of its own, which cannot be used or dropped in this.
        let workshop = Arc::clone(&self.shared.workshop);
        let outcome = runtime.block_on(self.serve());
        if let Ok(Ok(())) = outcome {
            // If this fails, the log says so, and each of its claims counts as a crash.
            let _ = workshop.store.call(|store| store.retire(&workshop.claimant));
        }
        // A proof that is still being verified is not waited for: the next server makes it again.
        runtime.shutdown_background();
        outcome?.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()));
        Ok(())
    }

    /// It ends if a thread panics, so that no server admits what nobody will answer.
    async fn serve(self) -> Result<Result<(), tokio::task::JoinError>, Error> {
        let Self { listener, address, shared, provers, orders } = self;
        let listener = tokio::net::TcpListener::from_std(listener)
            .map_err(|cause| Error::Listen { address, cause })?;
        let (workshop, policy) = (Arc::clone(&shared.workshop), shared.settings.policy);
        let ((recorder, answers), (checker, attempts)) = (mpsc::channel(), mpsc::channel());
        let [scheduling, recording, checking, keeping] = [(); 4].map(|()| Arc::clone(&workshop));
        let scheduler =
            move || Scheduler::new(provers, scheduling, policy, orders, recorder, checker);
        // In the device's pool, a step would wait behind the verifier's long tasks.
        let verifiers = ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build();
        let verifiers = verifiers.map_err(|cause| Error::Threads(cause.into()))?;
        let settle = move |attempt| verifiers.install(|| checking.settle(attempt));
        let mut device = tokio::task::spawn_blocking(|| scheduler().run());
        let mut others = JoinSet::new();
        others.spawn_blocking(move || recording.record_all(&answers));
        others.spawn_blocking(move || attempts.iter().for_each(settle));
        others.spawn_blocking(move || keeping.keep_house());

        tokio::select! {
            () = http::serve(listener, shared) => {}
            ended = &mut device => return Ok(ended),
            Some(Err(panic)) = others.join_next() => return Ok(Err(panic)),
        }
        workshop.bell.close();
        Ok(device.await)
    }
}
