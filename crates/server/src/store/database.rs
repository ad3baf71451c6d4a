//! What the store needs of an SQL database.
//!
//! Statements are written once, in what SQLite and PostgreSQL have in common. `$1` is a parameter,
//! and `NOW` the database's own time in milliseconds since 1970, so servers' clocks need not agree.

use rusqlite::types::FromSql;
pub use rusqlite::types::Value;

use super::{Fault, Result};

/// Anything that converts into a [`Value`].
macro_rules! values {
    ($($value:expr),*) => { &[$($crate::store::database::Value::from($value.to_owned())),*] };
}
pub(crate) use values;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One statement, which changes nothing.
    Read,
    /// A transaction on rows that are this server's own.
    Own,
    /// A transaction, with no other of this kind beside it.
    Exclusive,
}

pub type Work<'a> = &'a mut dyn FnMut(&mut dyn Session) -> Result<()>;

pub trait Database: Send + Sync {
    /// A change is whole and durable when this returns.
    fn transact(&self, access: Access, work: Work) -> Result<()>;

    /// Looks for damage among the jobs, if the database does not do so itself.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

pub trait Session {
    fn query(&mut self, statement: &str, values: &[Value]) -> Result<Vec<Row>>;
}

pub struct Row(pub Vec<Value>);

impl Row {
    pub fn get<T: FromSql>(&self, column: usize) -> Result<T> {
        T::column_result((&self.0[column]).into()).map_err(|cause| Fault::Damaged(cause.into()))
    }
}

/// What both databases have. A job that has expired keeps its row for a while, with no `answer`, and
/// so does one that failed under the first release.
pub fn tables(bytes: &str, more_columns: &str) -> String {
    format!(
        "CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            model TEXT NOT NULL,
            earlier TEXT,
            state TEXT NOT NULL CHECK (state IN ('unproved', 'proved', 'failed', 'expired')),
            answered BIGINT NOT NULL,
            asked BIGINT,
            expires BIGINT NOT NULL,
            turn BIGINT NOT NULL,
            not_before BIGINT NOT NULL DEFAULT 0,
            owner TEXT,
            lease_ends BIGINT,
            crashes BIGINT NOT NULL DEFAULT 0,
            failures BIGINT NOT NULL DEFAULT 0,
            postponements BIGINT NOT NULL DEFAULT 0,
            proof_bytes BIGINT,
            checksum {bytes},
            answer TEXT
            {more_columns}
        );
        CREATE INDEX unproved_jobs ON jobs (turn) WHERE state = 'unproved';
        CREATE INDEX asked_jobs ON jobs (turn) WHERE state = 'unproved' AND asked IS NOT NULL;
        CREATE INDEX claimed_jobs ON jobs (owner) WHERE owner IS NOT NULL;
        CREATE INDEX later_jobs ON jobs (earlier) WHERE earlier IS NOT NULL;
        CREATE INDEX live_jobs ON jobs (expires) WHERE state != 'expired';
        CREATE INDEX expired_jobs ON jobs (expires) WHERE state = 'expired';
        CREATE TABLE pieces (
            job TEXT NOT NULL, position BIGINT NOT NULL, bytes {bytes} NOT NULL,
            PRIMARY KEY (job, position)
        );"
    )
}
