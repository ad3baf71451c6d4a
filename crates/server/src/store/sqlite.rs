//! The store as one SQLite file, which one server has at a time.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use serde_json::json;

use super::rows::{after, next_job, now, since, status, write_proof};
use super::{
    ATTEMPTS, Backlog, Claim, Claimant, Fault, NewJob, PIECE_BYTES, Result, Setback, Status, Store,
    StoredProof, Wanted, schema,
};
use crate::Error;

/// How long an expired id is told from an unknown one.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The exclusive lock keeps a second server out, and ends with the process.
const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    COMMIT;
";

/// The job `?1`, and all that it continues.
const WITH_EARLIER: &str = "WITH RECURSIVE chain (id) AS
    (SELECT ?1 UNION SELECT earlier FROM jobs JOIN chain USING (id) WHERE earlier IS NOT NULL)";
/// The job `?1`, and all proved ones that continue it.
const WITH_LATER: &str = "WITH RECURSIVE chain (id) AS
    (SELECT ?1 UNION SELECT jobs.id FROM jobs JOIN chain ON earlier = chain.id WHERE state = 'proved')";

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
        if schema::version(&connection).map_err(explain)? > schema::VERSION {
            return Err(Error::DataOfLaterRelease(folder.into()));
        }
        schema::migrate(&mut connection, keep).map_err(explain)?;
        // Whoever has a claim had the lock, and so is gone: its lease need not be waited for.
        let lapse = "UPDATE jobs SET lease_ends = 0 WHERE owner IS NOT NULL";
        connection.execute(lapse, []).map_err(explain)?;
        Ok(Self(Mutex::new(connection)))
    }

    pub(crate) fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut connection = self.connection();
        let change = connection.transaction()?;
        let value = write(&change)?;
        change.commit()?;
        Ok(value)
    }

    fn update(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.change(|change| change.execute(statement, values).map(drop))
    }
}

impl Store for Sqlite {
    fn add(&self, jobs: &[NewJob], keep: Duration) -> Result<()> {
        let add = "INSERT INTO jobs (id, model, answer, earlier, state, answered, turn, expires)
                   VALUES (?1, ?2, ?3, ?4, 'unproved', ?5, ?5, ?6)";
        self.change(|change| {
            jobs.iter().try_for_each(|NewJob { id, model, answer, earlier }| {
                change.execute(add, params![id, model, answer, earlier, now(), after(keep)])?;
                Ok(())
            })
        })
    }

    fn status(&self, id: &str) -> Result<Option<Status>> {
        Ok(status(&self.connection(), id)?)
    }

    fn ask(&self, id: &str) -> Result<()> {
        let ask = "UPDATE jobs SET asked = ?2, turn = ?2
                   WHERE id IN chain AND +state = 'unproved' AND asked IS NULL";
        self.update(&format!("{WITH_EARLIER} {ask}"), params![id, now()])
    }

    fn claim(&self, claimant: &Claimant, wanted: Wanted) -> Result<Option<Claim>> {
        self.change(|change| {
            let mut next = next_job(change, claimant, "AND asked IS NOT NULL")?;
            if next.is_none() && wanted == Wanted::Any {
                next = next_job(change, claimant, "")?;
            }
            if let Some(Claim { id, .. }) = &next {
                let take = "UPDATE jobs SET owner = ?2, lease_ends = ?3 WHERE id = ?1";
                change.execute(take, params![id, claimant.owner, after(claimant.lease)])?;
            }
            Ok(next)
        })
    }

    fn renew(&self, claimant: &Claimant) -> Result<()> {
        let renew = "UPDATE jobs SET lease_ends = ?2 WHERE owner = ?1";
        self.update(renew, params![claimant.owner, after(claimant.lease)])
    }

    fn finish(&self, claimant: &Claimant, id: &str, proof: &[u8], keep: Duration) -> Result<()> {
        let end = "UPDATE jobs SET owner = NULL WHERE id = ?1 AND owner = ?2";
        let prolong = "UPDATE jobs SET expires = ?2
                       WHERE id IN chain AND +state = 'proved' AND (id = ?1 OR expires < ?2)";
        self.change(|change| {
            if change.execute(end, [id, &claimant.owner])? == 1 {
                write_proof(change, id, proof)?;
                change.execute(&format!("{WITH_EARLIER} {prolong}"), params![id, after(keep)])?;
            }
            Ok(())
        })
    }

    fn release(&self, claimant: &Claimant, id: &str, setback: Setback) -> Result<bool> {
        let effect = match setback {
            Setback::Interrupted => String::new(),
            Setback::TooLittleMemory => format!(
                ", postponements = postponements + 1,
                 not_before = {} + 1000 * min(3600, 1 << min(postponements, 12))",
                now()
            ),
            Setback::Failed => format!(
                ", failures = failures + 1, turn = {} + 1,
                 state = iif(failures + 1 < {ATTEMPTS}, state, 'failed')",
                now()
            ),
        };
        let release = format!(
            "UPDATE jobs SET owner = NULL {effect} WHERE id = ?1 AND owner = ?2
             RETURNING state = 'failed'"
        );
        self.change(|change| {
            let has_failed = change.query_row(&release, [id, &claimant.owner], |row| row.get(0));
            Ok(has_failed.optional()?.unwrap_or(false))
        })
    }

    fn resume(&self, claimant: &Claimant) -> Result<u64> {
        let resume = "
            UPDATE jobs SET state = 'unproved', failures = 0, postponements = 0, not_before = 0
            WHERE (state = 'failed' OR state = 'unproved' AND failures + postponements > 0)
                AND answer IS NOT NULL AND model IN (SELECT value FROM json_each(?1))";
        let others = "SELECT count(*) FROM jobs
                      WHERE state = 'unproved' AND model NOT IN (SELECT value FROM json_each(?1))";
        let models = [&json!(claimant.models).to_string()];
        self.change(|change| {
            change.execute(resume, models)?;
            change.query_row(others, models, |row| row.get(0))
        })
    }

    fn retire(&self, claimant: &Claimant) -> Result<()> {
        self.update("UPDATE jobs SET owner = NULL WHERE owner = ?1", [&claimant.owner])
    }

    fn reap(&self, claimant: &Claimant) -> Result<Vec<String>> {
        let reap = "
            UPDATE jobs SET owner = NULL, crashes = crashes + 1, turn = ?2,
                state = iif(crashes + 1 < ?3, state, 'failed')
            WHERE owner IS NOT NULL AND owner != ?1 AND lease_ends <= ?2
            RETURNING iif(state = 'failed', id, NULL)";
        self.change(|change| {
            let mut reap = change.prepare(reap)?;
            let ids = reap.query_map(params![claimant.owner, now(), ATTEMPTS], |row| row.get(0))?;
            ids.filter_map(rusqlite::Result::transpose).collect()
        })
    }

    fn piece(&self, proof: &StoredProof, index: usize) -> Result<Option<Vec<u8>>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT bytes FROM pieces JOIN jobs ON job = id
             WHERE id = ?1 AND checksum = ?2 AND position = ?3",
        )?;
        let piece = query.query_row(params![proof.job, proof.checksum, index], |row| row.get(0));
        Ok(piece.optional()?)
    }

    fn discard(&self, proof: &StoredProof, keep: Duration) -> Result<bool> {
        let free = format!("{WITH_LATER} DELETE FROM pieces WHERE job IN chain");
        let reopen = format!(
            "{WITH_LATER} UPDATE jobs SET state = iif(answer IS NULL, 'failed', 'unproved'),
                checksum = NULL, proof_bytes = NULL, asked = NULL, expires = max(expires, ?2)
             WHERE id IN chain"
        );
        self.change(|change| {
            let is_current = status(change, &proof.job)? == Some(Status::Proved(proof.clone()));
            if is_current {
                change.execute(&free, [&proof.job])?;
                change.execute(&reopen, params![proof.job, after(keep)])?;
            }
            Ok(is_current)
        })
    }

    fn backlog(&self) -> Result<Backlog> {
        let query =
            "SELECT (SELECT count(*) FROM jobs WHERE state = 'unproved'), count(*), min(asked)
                     FROM jobs WHERE state = 'unproved' AND asked IS NOT NULL";
        let (unproved, asked, first): (_, _, Option<i64>) =
            self.connection().query_row(query, [], |row| row.try_into())?;
        Ok(Backlog { unproved, asked, longest_wait: first.map(since).unwrap_or_default() })
    }

    fn sweep(&self) -> Result<()> {
        let expire = "
            UPDATE jobs SET state = 'expired', answer = NULL, checksum = NULL, owner = NULL
            WHERE id = (SELECT id FROM jobs WHERE state != 'expired' AND expires <= ?1 LIMIT 1)
            RETURNING id";
        // A transaction frees little, so that its journal is small and new jobs come in between.
        let expire_some = |change: &Connection| {
            let mut freed = 0;
            while freed < 256 {
                let id = change.query_row(expire, [now()], |row| row.get::<_, String>(0));
                let Some(id) = id.optional()? else { return Ok(false) };
                freed += 1 + change.execute("DELETE FROM pieces WHERE job = ?1", [id])?;
            }
            Ok(true)
        };
        while self.change(expire_some)? {
            std::thread::yield_now();
        }
        let forget = "DELETE FROM jobs WHERE state = 'expired' AND expires <= ?1";
        self.update(forget, [now() - REMEMBERED.as_millis() as i64])
    }

    fn check(&self) -> Result<()> {
        let check = "PRAGMA integrity_check(jobs)";
        let finding: String = self.connection().query_row(check, [], |row| row.get(0))?;
        if finding == "ok" { Ok(()) } else { Err(Fault::Damaged(finding.into())) }
    }

    fn probe(&self) -> Result<()> {
        self.update("REPLACE INTO pieces VALUES ('', 0, zeroblob(?1))", [4 * PIECE_BYTES])?;
        self.update("DELETE FROM pieces WHERE job = ''", [])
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
