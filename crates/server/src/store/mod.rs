//! Where jobs and proofs are kept. A job is a finished answer, and only its expiry removes it.
//!
//! ```text
//!            claim, then finish
//! unproved ─────────────────────▶ proved        and each of the three expires
//!   │  ▲   ◀─────────────────────
//!   ▼  │ resume     discard
//!  failed
//! ```
//!
//! The interface lets many servers share a store: all of a job's state is in it, and a server holds
//! a job only by a claim that names it and that lapses unless it is renewed.

mod rows;
mod schema;
mod sqlite;
#[cfg(test)]
mod tests;
mod watched;

use std::time::Duration;

pub use sqlite::Sqlite;
use sworn::Cause;
pub use watched::Watched;

/// A proof is stored and sent in pieces of this size, so that no download holds all of it.
pub const PIECE_BYTES: usize = 64 << 10;
/// After so many failures since a start, or so many crashes in all, a job waits for the next start.
pub const ATTEMPTS: u32 = 5;

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the database is damaged ({0}); stop the server, and restore or recover it")]
    Damaged(Cause),
    /// Such as a full disk. It may pass.
    #[error("the database cannot be used: {0}")]
    Unavailable(Cause),
}

/// One run of one server.
pub struct Claimant {
    pub owner: String,
    /// The ids of the models whose keys it has.
    pub models: Vec<String>,
    pub lease: Duration,
}

pub struct NewJob {
    pub id: String,
    pub model: String,
    /// A [`Job`](crate::job::Job), as JSON.
    pub answer: String,
    /// The job that this one continues.
    pub earlier: Option<String>,
}

pub struct Claim {
    pub id: String,
    pub model: String,
    pub answer: String,
    /// The proof of the job that this one continues, if it has one by the same model.
    pub earlier: Option<StoredProof>,
    pub is_asked: bool,
    /// The time since the answer.
    pub age: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredProof {
    pub job: String,
    pub bytes: usize,
    /// The BLAKE3 hash of all its bytes.
    pub checksum: [u8; 32],
}

impl StoredProof {
    pub fn pieces(&self) -> usize {
        self.bytes.div_ceil(PIECE_BYTES)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Status {
    Unproved { is_asked: bool },
    Proved(StoredProof),
    Failed,
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Only a job whose proof has been asked for.
    Asked,
    /// Such a job, or else any other.
    Any,
}

/// Why a claim ends with no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    /// Other work came first. The job keeps its turn.
    Interrupted,
    /// The job waits, twice as long each time and at most an hour, and is never given up.
    TooLittleMemory,
    /// The job goes to the back, or after [`ATTEMPTS`] it has failed.
    Failed,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Backlog {
    pub unproved: u64,
    pub asked: u64,
    /// How long ago the first of those was asked for.
    pub longest_wait: Duration,
}

/// Each change is whole and durable when its call returns. `keep` is the time until an expiry.
pub trait Store: Send + Sync {
    fn add(&self, jobs: &[NewJob], keep: Duration) -> Result<()>;

    fn status(&self, id: &str) -> Result<Option<Status>>;

    /// Puts an unproved job, and those that it continues, among the ones that are asked for.
    fn ask(&self, id: &str) -> Result<()>;

    /// The unclaimed job whose turn it is. A job comes after the one that it continues.
    fn claim(&self, claimant: &Claimant, wanted: Wanted) -> Result<Option<Claim>>;

    /// Starts the leases of all its claims again.
    fn renew(&self, claimant: &Claimant) -> Result<()>;

    /// Stores a proof, unless the claim has been lost. The proofs that it continues last as long.
    fn finish(&self, claimant: &Claimant, id: &str, proof: &[u8], keep: Duration) -> Result<()>;

    /// Ends a claim, and says whether the job has now failed.
    fn release(&self, claimant: &Claimant, id: &str, setback: Setback) -> Result<bool>;

    /// At a start: the failed and the waiting jobs of its models get another try. Returns how many
    /// unproved jobs are of other models.
    fn resume(&self, claimant: &Claimant) -> Result<u64>;

    /// At an orderly stop: ends its claims, and counts nothing against their jobs.
    fn retire(&self, claimant: &Claimant) -> Result<()>;

    /// Counts a crash for each lapsed claim of another owner. Returns the jobs that have now failed.
    fn reap(&self, claimant: &Claimant) -> Result<Vec<String>>;

    /// None if the job no longer has just this proof.
    fn piece(&self, proof: &StoredProof, index: usize) -> Result<Option<Vec<u8>>>;

    /// Has a damaged proof made again, and each one that continues it, since those name its hash.
    /// False if the job no longer has just this proof.
    fn discard(&self, proof: &StoredProof, keep: Duration) -> Result<bool>;

    fn backlog(&self) -> Result<Backlog>;

    /// Frees the room of what has expired.
    fn sweep(&self) -> Result<()>;

    /// Looks for damage among the jobs. Proofs have their checksums.
    fn check(&self) -> Result<()>;

    /// Writes and removes more than a job takes.
    fn probe(&self) -> Result<()>;
}

/// Hands a proof over piece by piece, and says whether that was just what was stored.
pub fn read_proof(
    store: &dyn Store,
    proof: &StoredProof,
    mut on_piece: impl FnMut(&[u8]),
) -> Result<bool> {
    let mut hasher = blake3::Hasher::new();
    for index in 0..proof.pieces() {
        let Some(piece) = store.piece(proof, index)? else { return Ok(false) };
        hasher.update(&piece);
        on_piece(&piece);
    }
    Ok(hasher.finalize() == proof.checksum && hasher.count() == proof.bytes as u64)
}
