//! Accepts connections, keeps their number bounded, and drains them at a stop.
//!
//! At the limit, a new connection takes the place of the one that has waited longest for its client.
//! So idle or stalled ones can neither use up the memory nor keep anyone out.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{sleep, timeout};

use super::{Shared, routes};
use crate::Stop;
use crate::stop::Phase;

/// For a connection's reads, and for its writes. A request's head must fit.
const BUFFER_BYTES: usize = 32 << 10;
/// Proxies keep an idle connection for a minute or so, and should be the ones to close it.
const IDLE: Duration = Duration::from_secs(120);
/// For the error events of the answers that a drain has cut.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// What a connection is doing. Each of its requests has this among its extensions.
#[derive(Clone)]
pub struct Activity(Arc<Mutex<Waiting>>);

struct Waiting {
    since: Instant,
    /// How much the server owes the client. With nothing, it is the server that waits.
    debts: usize,
}

/// While this lives, the connection makes room for no other.
pub struct Debt(Activity);

impl Activity {
    pub fn touch(&self) {
        self.waiting().since = Instant::now();
    }

    pub fn owe(&self) -> Debt {
        self.waiting().debts += 1;
        Debt(self.clone())
    }

    fn waits_for_client_since(&self) -> Option<Instant> {
        let waiting = self.waiting();
        (waiting.debts == 0).then_some(waiting.since)
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Debt {
    fn drop(&mut self) {
        self.0.touch();
        self.0.waiting().debts -= 1;
    }
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, (AbortHandle, Activity)>,
}

impl Connections {
    fn add(&mut self, stream: TcpStream, router: Router, stop: Stop) {
        let activity = Activity(Arc::new(Mutex::new(Waiting { since: Instant::now(), debts: 0 })));
        let task = self.tasks.spawn(converse(stream, router, activity.clone(), stop));
        self.open.insert(task.id(), (task, activity));
    }

    /// Waits for a connection to end. None if there is none.
    async fn forget_next(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.open.remove(&ended.map_or_else(|aborted| aborted.id(), |(id, ())| id));
        Some(())
    }

    /// Returns once some connection has closed, and says if none could be made to.
    async fn make_room(&mut self) -> bool {
        let waiting = self.open.values().filter_map(|(task, activity)| {
            activity.waits_for_client_since().map(|since| (since, task))
        });
        let Some((_, task)) = waiting.min_by_key(|(since, _)| *since) else { return false };
        task.abort();
        self.forget_next().await.is_some()
    }
}

/// Until the server has been stopped and has drained.
pub async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let (router, stop, settings) = (routes::router(&shared), &shared.stop, &shared.settings);
    let mut connections = Connections::default();
    loop {
        tokio::select! {
            biased;
            () = stop.reaches(Phase::Draining) => break,
            Some(()) = connections.forget_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let is_full = connections.open.len() >= settings.connections;
                    if !is_full || connections.make_room().await {
                        connections.add(stream, router.clone(), stop.clone());
                    }
                }
                // The process may be out of files.
                Err(_) if connections.make_room().await => {}
                Err(_) => sleep(Duration::from_millis(50)).await,
            },
        }
    }

    drop(listener);
    shared.workshop.bell.drain();
    let (answers, seconds) = (shared.queue.taken(), settings.drain.as_secs());
    tracing::info!("stopping: {answers} unfinished answers have up to {seconds} seconds");
    let mut closed = pin!(async { while connections.forget_next().await.is_some() {} });
    tokio::select! {
        () = &mut closed => return,
        _ = timeout(settings.drain, stop.reaches(Phase::Cut)) => stop.enter(Phase::Cut),
    };
    drop(timeout(LAST_WORDS, closed).await);
}

async fn converse(stream: TcpStream, router: Router, activity: Activity, stop: Stop) {
    // Tokens are small packets. Where this fails, they only come later.
    drop(stream.set_nodelay(true));
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut http: hyper::Request<hyper::body::Incoming>| {
        activity.touch();
        http.extensions_mut().insert(activity.clone());
        routes.call(http)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // An error is the client's: it has gone, or does not speak HTTP.
    tokio::select! {
        _ = &mut connection => return,
        () = stop.reaches(Phase::Draining) => connection.as_mut().graceful_shutdown(),
    }
    drop(connection.await);
}
