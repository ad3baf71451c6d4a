//! The store as one SQLite file, which one server has at a time.

pub(super) mod schema;

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, params_from_iter};

use super::database::{Access, Database, Row, Session, Value, Work};
use super::{Fault, Result};
use crate::Error;

const NOW: &str = "CAST(1000 * unixepoch('subsec') AS INTEGER)";

/// The exclusive lock keeps a second server out, and ends with the process.
const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    COMMIT;
";

pub struct Sqlite(Mutex<Connection>);

impl Sqlite {
    /// `keep` is the time until an unproved job of the first release expires.
    pub fn open(folder: &Path, keep: Duration) -> std::result::Result<Self, Error> {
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

        let explain = |cause: rusqlite::Error| match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Error::DataInUse(folder.into()),
            _ => unusable(Fault::from(cause).into()),
        };
        let mut connection = Connection::open(&path).map_err(explain)?;
        // Long enough for a server that was just killed to let go.
        connection.busy_timeout(Duration::from_secs(1)).map_err(explain)?;
        connection.execute_batch(SETTINGS).map_err(explain)?;
        if schema::version(&connection).map_err(|fault| unusable(fault.into()))? > schema::VERSION {
            return Err(Error::DataOfLaterRelease(folder.display().to_string()));
        }
        schema::migrate(&mut connection, keep).map_err(|fault| unusable(fault.into()))?;
        // Whoever has a claim had the lock, and so is gone: its lease need not be waited for.
        let lapse = "UPDATE jobs SET lease_ends = 0 WHERE owner IS NOT NULL";
        connection.execute(lapse, []).map_err(explain)?;
        Ok(Self(Mutex::new(connection)))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Database for Sqlite {
    fn transact(&self, access: Access, work: Work) -> Result<()> {
        let mut connection = self.connection();
        if access == Access::Read {
            return work(&mut &*connection);
        }
        let change = connection.transaction()?;
        work(&mut &*change)?;
        Ok(change.commit()?)
    }

    fn check(&self) -> Result<()> {
        let check = "PRAGMA integrity_check(jobs)";
        let finding: String = self.connection().query_row(check, [], |row| row.get(0))?;
        if finding == "ok" { Ok(()) } else { Err(Fault::Damaged(finding.into())) }
    }
}

impl Session for &Connection {
    fn query(&mut self, statement: &str, values: &[Value]) -> Result<Vec<Row>> {
        let mut statement =
            self.prepare_cached(&statement.replace('$', "?").replace("NOW", NOW))?;
        let columns = statement.column_count();
        let read = |row: &rusqlite::Row| {
            (0..columns).map(|at| row.get(at)).collect::<rusqlite::Result<_>>().map(Row)
        };
        Ok(statement.query_map(params_from_iter(values), read)?.collect::<rusqlite::Result<_>>()?)
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(cause: rusqlite::Error) -> Self {
        match cause.sqlite_error_code() {
            // With no code, a row does not have the types that were written.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                Self::Damaged(cause.into())
            }
            Some(_) => Self::Unavailable(cause.into()),
        }
    }
}
