//! The server as its clients see it.

mod access;
mod chunks;
mod completions;
mod connections;
mod forms;
mod inbox;
mod intake;
mod parameters;
mod proofs;
mod routes;

use std::sync::{Arc, mpsc};
use std::time::SystemTime;

pub use access::Access;
use axum::body::Bytes;
use axum::http::{Uri, header};
pub use connections::serve;
use intake::Intake;
use sworn::internal::batch::Profile;
use tokio::sync::Semaphore;
use tower_http::cors::CorsLayer;

use crate::engine::Admitted;
use crate::failure::{Failure, Result};
use crate::order::Order;
use crate::queue::Queue;
use crate::store::{self, Store};
use crate::workshop::Workshop;
use crate::{Error, Model, Settings, Stop};

const HEALTH: [&str; 2] = ["/health", "/healthz"];
const METRICS: &str = "/metrics";
const COMMITMENT: &str = "/v1/commitment";
const BYTES: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/octet-stream")];

/// What all routes see.
pub struct Shared {
    pub settings: Settings,
    pub workshop: Arc<Workshop>,
    pub stop: Stop,
    models: Vec<Model>,
    /// What each model has of the device.
    profiles: Vec<Profile>,
    /// Each model's file, which all downloads share.
    commitments: Vec<Bytes>,
    started: i64,
    origins: Option<CorsLayer>,
    queue: Arc<Queue>,
    intake: Intake,
    /// Those who may wait for a proof. They leave connections for the others.
    waiters: Semaphore,
    orders: mpsc::Sender<Order<Admitted>>,
}

impl Shared {
    pub fn new(
        settings: Settings,
        models: Vec<Model>,
        profiles: Vec<Profile>,
        workshop: Arc<Workshop>,
        orders: mpsc::Sender<Order<Admitted>>,
    ) -> std::result::Result<Self, Error> {
        let file = |model: &Model| model.key.commitment_bytes().to_vec().into();
        Ok(Self {
            stop: Stop::default(),
            commitments: models.iter().map(file).collect(),
            started: unix_seconds(),
            origins: settings.access.origins()?,
            queue: Queue::new(settings.queue),
            intake: Intake::new().map_err(|cause| Error::Threads(cause.into()))?,
            waiters: Semaphore::new(settings.connections / 2),
            settings,
            workshop,
            models,
            profiles,
            orders,
        })
    }

    /// Fails if an answer that began now might get no proof.
    fn check_health(&self) -> Result<()> {
        match (self.stop.is_requested(), self.workshop.store.is_healthy()) {
            (true, _) => Err(Failure::stopping()),
            (false, false) => Err(Failure::no_store()),
            (false, true) => Ok(()),
        }
    }

    /// Calls the store on a thread that may block.
    async fn store<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Store) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        let workshop = Arc::clone(&self.workshop);
        Ok(tokio::task::spawn_blocking(move || workshop.store.call(call)).await??)
    }
}

fn query(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(given, _)| given == name).map(|(_, value)| value.into_owned())
}

fn unix_seconds() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}
