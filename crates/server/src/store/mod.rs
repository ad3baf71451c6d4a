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
//! Many servers can share a store: all of a job's state is in it, and a server holds a job
//! only by a claim that names it and that lapses unless it is renewed.

mod claims;
pub mod database;
mod jobs;
mod postgres;
mod proofs;
mod sqlite;
#[cfg(test)]
mod tests;
mod watched;

use std::path::PathBuf;
use std::time::Duration;

use database::{Access, Database, Row, Session, Value};
use sworn::Cause;
pub use watched::Watched;

use crate::Error;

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

/// Where the jobs and the proofs are.
pub enum Data {
    Folder(PathBuf),
    /// The URL of a PostgreSQL database.
    Postgres(String),
}

/// In its methods, `keep` is the time until an expiry.
pub struct Store(Box<dyn Database>);

impl Store {
    /// `keep` is for the unproved jobs of the first release, which had no expiry.
    pub fn open(data: &Data, keep: Duration) -> std::result::Result<Self, Error> {
        Ok(Self(match data {
            Data::Folder(folder) => Box::new(sqlite::Sqlite::open(folder, keep)?),
            Data::Postgres(url) => Box::new(postgres::Postgres::open(url)?),
        }))
    }

    fn transact<T>(
        &self,
        access: Access,
        mut work: impl FnMut(&mut dyn Session) -> Result<T>,
    ) -> Result<T> {
        let mut result = None;
        self.0.transact(access, &mut |session| work(session).map(|own| result = Some(own)))?;
        Ok(result.expect("the work has run"))
    }

    pub(crate) fn query(
        &self,
        access: Access,
        statement: &str,
        values: &[Value],
    ) -> Result<Vec<Row>> {
        self.transact(access, |session| session.query(statement, values))
    }
}

/// The job `$1`, and all that it continues.
const WITH_EARLIER: &str = "WITH RECURSIVE chain (id) AS (SELECT CAST($1 AS TEXT)
    UNION SELECT earlier FROM jobs JOIN chain USING (id) WHERE earlier IS NOT NULL)";
const IN_CHAIN: &str = "id IN (SELECT id FROM chain)";

fn millis(time: Duration) -> i64 {
    time.as_millis() as i64
}

/// Of a column of milliseconds, which a clock that was set back can make negative.
fn time(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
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
