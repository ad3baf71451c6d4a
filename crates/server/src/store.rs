//! Jobs and proofs in SQLite. Each change is on disk when its call returns.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Result, params};
use sworn::ModelId;

use crate::{Error, unix_seconds};

/// Under SQLite's own limit on a row.
pub const PROOF_BYTES: usize = 900 << 20;
/// How long an expired id is told from an unknown one.
const REMEMBERED_SECONDS: i64 = 30 * 24 * 3600;

/// The exclusive lock keeps a second server out, and ends with the process. An id is in `jobs`
/// until it is settled, and then in `outcomes`; one that is settled with no proof has failed.
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS model (id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS jobs (
        id TEXT PRIMARY KEY, job TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE IF NOT EXISTS outcomes (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, proof BLOB);
    CREATE INDEX IF NOT EXISTS by_expiry ON outcomes (expires);
    CREATE INDEX IF NOT EXISTS proofs_by_expiry ON outcomes (expires) WHERE proof IS NOT NULL;
    COMMIT;
";

pub enum Outcome {
    Proved(Vec<u8>),
    Failed,
    Expired,
}

pub struct Store(Mutex<Connection>);

impl Store {
    pub fn open(folder: &Path, model: ModelId) -> std::result::Result<Self, Error> {
        let unusable = |cause: sworn::Cause| Error::Data { path: folder.into(), cause };
        let (mut builder, mut options) = (DirBuilder::new(), OpenOptions::new());
        // It holds users' prompts. SQLite gives its journal the database's mode.
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let path = folder.join("jobs.sqlite");
        builder.recursive(true).create(folder).map_err(|cause| unusable(cause.into()))?;
        options.create(true).append(true).open(&path).map_err(|cause| unusable(cause.into()))?;

        let model = model.to_string();
        let connect = || -> Result<(String, Connection)> {
            let connection = Connection::open(&path)?;
            // Long enough for a server that was just killed to let go.
            connection.busy_timeout(Duration::from_secs(1))?;
            connection.execute_batch(SCHEMA)?;
            let claim = "INSERT INTO model SELECT ?1 WHERE NOT EXISTS (SELECT * FROM model)";
            connection.execute(claim, [&model])?;
            Ok((connection.query_row("SELECT id FROM model", [], |row| row.get(0))?, connection))
        };
        match connect() {
            Ok((owner, connection)) if owner == model => Ok(Self(Mutex::new(connection))),
            Ok(_) => Err(Error::DataOfAnotherModel(folder.into())),
            Err(cause) if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Err(Error::DataInUse(folder.into()))
            }
            Err(cause) => Err(unusable(cause.into())),
        }
    }

    pub fn add(&self, id: &str, job: &str) -> Result<()> {
        self.connection().execute("INSERT INTO jobs (id, job) VALUES (?1, ?2)", [id, job]).map(drop)
    }

    /// Ids and their jobs, oldest first.
    pub fn pending(&self) -> Result<Vec<(String, String)>> {
        let connection = self.connection();
        let mut query = connection.prepare("SELECT id, job FROM jobs ORDER BY rowid")?;
        query.query_map([], |row| row.try_into())?.collect()
    }

    /// Counts one more attempt at a proof, and returns its number.
    pub fn attempt(&self, id: &str) -> Result<u32> {
        let connection = self.connection();
        connection.execute("UPDATE jobs SET attempts = attempts + 1 WHERE id = ?1", [id])?;
        connection.query_row("SELECT attempts FROM jobs WHERE id = ?1", [id], |row| row.get(0))
    }

    pub fn settle(&self, id: &str, proof: Option<&[u8]>, keep: Duration) -> Result<()> {
        // The clock is rounded down, so one more second makes it at least `keep`.
        let expires = unix_seconds() + keep.as_secs() as i64 + 1;
        let mut connection = self.connection();
        let change = connection.transaction()?;
        change.execute("DELETE FROM jobs WHERE id = ?1", [id])?;
        change.execute("REPLACE INTO outcomes VALUES (?1, ?2, ?3)", params![id, expires, proof])?;
        change.commit()
    }

    pub fn outcome(&self, id: &str) -> Result<Option<Outcome>> {
        let query = "SELECT expires <= ?2, proof FROM outcomes WHERE id = ?1";
        let read = |row: &rusqlite::Row| match row.try_into()? {
            (true, _) => Ok(Outcome::Expired),
            (false, Some(proof)) => Ok(Outcome::Proved(proof)),
            (false, None) => Ok(Outcome::Failed),
        };
        self.connection().query_row(query, params![id, unix_seconds()], read).optional()
    }

    /// Frees the room of the proofs that have expired.
    pub fn sweep(&self) -> Result<()> {
        let connection = self.connection();
        let now = unix_seconds();
        let free = "UPDATE outcomes SET proof = NULL WHERE expires <= ?1 AND proof IS NOT NULL";
        connection.execute(free, [now])?;
        let forget = "DELETE FROM outcomes WHERE expires <= ?1";
        connection.execute(forget, [now - REMEMBERED_SECONDS]).map(drop)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
