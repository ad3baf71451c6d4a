//! Takes in requests' bodies, in bounded memory.
//!
//! Tokenising takes over a hundred times a prompt's size, so large bodies go through one thread, and
//! small ones pass them on others. The threads are fixed, since each keeps the memory that it frees.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::failure::{Failure, Result};

const BODY_BYTES: usize = 1 << 20;
const BODY_SECONDS: u64 = 30;
/// Each connection may hold a body of this size.
const SMALL_BYTES: usize = 32 << 10;
/// For all larger ones together.
const LARGE_BYTES: usize = 64 << 20;

pub struct Intake {
    room: Arc<Semaphore>,
    small: ThreadPool,
    large: ThreadPool,
}

pub struct Received {
    bytes: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl Intake {
    pub fn new() -> std::result::Result<Self, ThreadPoolBuildError> {
        // A panic fails its own request, whose result never comes.
        let pool =
            |threads| ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).build();
        Ok(Self { room: Arc::new(Semaphore::new(LARGE_BYTES)), small: pool(2)?, large: pool(1)? })
    }

    pub async fn receive(&self, http: Request) -> Result<Received> {
        // No web page of another origin can send this type without the server's consent.
        let kind = http.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let kind = kind.and_then(|kind| kind.split(';').next()).unwrap_or_default();
        if !kind.trim().eq_ignore_ascii_case("application/json") {
            let message = "send the header `Content-Type: application/json`";
            return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json", message));
        }
        let most = http.body().size_hint().exact().unwrap_or(BODY_BYTES as u64);
        if most > BODY_BYTES as u64 {
            return Err(too_large());
        }
        let patience = Duration::from_secs(BODY_SECONDS);
        let needed = if most > SMALL_BYTES as u64 { most as u32 } else { 0 };
        let room =
            tokio::time::timeout(patience, Arc::clone(&self.room).acquire_many_owned(needed));
        let Ok(Ok(room)) = room.await else {
            let message = "this server is reading too many large requests; try again later";
            return Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message));
        };
        let bytes = tokio::time::timeout(patience, collect(http.into_body(), most as usize));
        let bytes = bytes.await.unwrap_or_else(|_| {
            let message = format!("the body did not arrive within {BODY_SECONDS} seconds");
            Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", message))
        })?;
        Ok(Received { bytes, _room: room })
    }

    /// Runs `read` on a reader's thread, unless the client has gone by its turn.
    pub async fn read<T: Send + 'static>(
        &self,
        body: Received,
        read: impl FnOnce(&[u8]) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        let pool = if body.bytes.len() > SMALL_BYTES { &self.large } else { &self.small };
        pool.spawn(move || {
            // All of it moves here, so that its room is taken for as long as its bytes live.
            let body = body;
            if !sender.is_closed() {
                drop(sender.send(read(&body.bytes)));
            }
        });
        result.await.map_err(|_| Failure::internal("its reader panicked"))?
    }
}

async fn collect(body: Body, most: usize) -> Result<Vec<u8>> {
    let (mut body, mut bytes) = (Limited::new(body, most), Vec::with_capacity(most));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|cause| {
            if cause.is::<LengthLimitError>() {
                return too_large();
            }
            let message = format!("the body cannot be read: {cause}");
            Failure::new(StatusCode::BAD_REQUEST, "invalid_body", message)
        })?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    Ok(bytes)
}

fn too_large() -> Failure {
    let message = format!("the body is longer than {BODY_BYTES} bytes, this server's limit");
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
}
