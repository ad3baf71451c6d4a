//! `GET /v1/proofs/{id}`, which is also how a proof is asked for.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::connections::Activity;
use super::{BYTES, Shared, query};
use crate::failure::{Failure, Result};
use crate::json;
use crate::stop::Phase;
use crate::store::{Status, StoredProof};
use crate::workshop::abridged;

const LONGEST_WAIT: u64 = 600;
/// A job also changes with no sign in this process, as when it expires.
const POLL: Duration = Duration::from_secs(1);

pub async fn fetch(
    State(shared): State<Arc<Shared>>,
    Extension(activity): Extension<Activity>,
    uri: Uri,
) -> Result<Response> {
    let id = uri.path().rsplit('/').next().unwrap_or_default();
    let deadline = Instant::now() + patience(&uri)?;
    let waiter = shared.waiters.try_acquire().map(|permit| (permit, activity.owe()));
    loop {
        let changed = shared.workshop.changed.notified();
        if let Some(proof) = find(id, &shared).await? {
            return Ok(download(proof, Arc::clone(&shared), activity));
        }
        if waiter.is_err() || Instant::now() >= deadline || shared.stop.is_requested() {
            let body = json::response(&json!({ "id": id, "status": "pending" }));
            return Ok((StatusCode::ACCEPTED, [(header::RETRY_AFTER, "1")], body).into_response());
        }
        tokio::select! {
            _ = timeout_at(deadline.min(Instant::now() + POLL), changed) => {}
            () = shared.stop.reaches(Phase::Draining) => {}
        }
    }
}

fn patience(uri: &Uri) -> Result<Duration> {
    let seconds = query(uri, "wait").map_or(Some(0), |given| given.parse().ok());
    seconds.filter(|seconds| *seconds <= LONGEST_WAIT).map(Duration::from_secs).ok_or_else(|| {
        Failure::invalid("wait", format_args!("must be whole seconds, from 0 to {LONGEST_WAIT}"))
    })
}

/// A proof that is whole, or none if it is still to come. Then it has been asked for.
async fn find(id: &str, shared: &Shared) -> Result<Option<StoredProof>> {
    // A stream has its id before it is a job, and is stored before its place is freed.
    if shared.queue.holds(id) {
        return Ok(None);
    }
    let (sought, asked) = (id.to_owned(), id.to_owned());
    let fail = |status, code, message: &str| Err(Failure::new(status, code, message));
    let is_asked = match shared.store(move |store| store.status(&sought)).await? {
        Some(Status::Unproved { is_asked }) => is_asked,
        Some(Status::Proved(proof)) if keep_if_whole(proof.clone(), shared).await? => {
            return Ok(Some(proof));
        }
        Some(Status::Proved(_)) => false,
        Some(Status::Expired) => {
            return fail(StatusCode::GONE, "proof_expired", "this proof has expired");
        }
        Some(Status::Failed) => {
            let message = "this answer could not be proved";
            return fail(StatusCode::INTERNAL_SERVER_ERROR, "proof_failed", message);
        }
        // A damaged index can hide a job.
        None if !shared.workshop.store.is_healthy() => return Err(Failure::no_store()),
        None => return fail(StatusCode::NOT_FOUND, "proof_not_found", "no answer has this id"),
    };
    if !shared.workshop.store.is_healthy() {
        return Err(Failure::no_store());
    }
    if !is_asked {
        let workshop = Arc::clone(&shared.workshop);
        shared.store(move |store| store.ask(&asked).map(|()| workshop.bell.ask(&asked))).await?;
    }
    Ok(None)
}

/// A status cannot be taken back, so all of a proof is read once before any of it is sent.
async fn keep_if_whole(proof: StoredProof, shared: &Shared) -> Result<bool> {
    let workshop = Arc::clone(&shared.workshop);
    let check = shared.store(move |store| {
        let is_whole = store.read_proof(&proof, |_| ())?;
        if !is_whole && store.discard(&proof, workshop.keep.jobs)? {
            let id = abridged(&proof.job);
            tracing::error!("the stored proof of {id} is damaged, and is made again");
            workshop.metrics.damaged_proofs.inc();
        }
        Ok(is_whole)
    });
    check.await
}

/// A piece is read only when the client has taken the one before.
fn download(proof: StoredProof, shared: Arc<Shared>, activity: Activity) -> Response {
    let length = [(header::CONTENT_LENGTH, proof.bytes)];
    let pieces = stream::iter(0..proof.pieces()).then(move |index| {
        activity.touch();
        let (proof, shared) = (proof.clone(), Arc::clone(&shared));
        async move {
            let piece = shared.store(move |store| store.piece(&proof, index)).await;
            // This cuts the connection short of the stated length.
            piece.ok().flatten().ok_or("the proof has gone")
        }
    });
    (BYTES, length, Body::from_stream(pieces)).into_response()
}
