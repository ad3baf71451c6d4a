//! SQLite's tables, and the way to them from each earlier version.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Result, params};
use sworn::Proof;

use super::rows::{after, now, write_proof};
use crate::job::Job;

/// In `PRAGMA user_version`. The first release left it at 0.
pub const VERSION: u32 = 1;

/// A job that has expired keeps its row for a while, with no
/// `answer`, and so does one that failed under the first release.
const TABLES: &str = "
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        model TEXT NOT NULL,
        earlier TEXT,
        state TEXT NOT NULL CHECK (state IN ('unproved', 'proved', 'failed', 'expired')),
        answered INTEGER NOT NULL,
        asked INTEGER,
        expires INTEGER NOT NULL,
        turn INTEGER NOT NULL,
        not_before INTEGER NOT NULL DEFAULT 0,
        owner TEXT,
        lease_ends INTEGER,
        crashes INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        postponements INTEGER NOT NULL DEFAULT 0,
        proof_bytes INTEGER,
        checksum BLOB,
        answer TEXT
    );
    CREATE INDEX unproved_jobs ON jobs (turn) WHERE state = 'unproved';
    CREATE INDEX asked_jobs ON jobs (turn) WHERE state = 'unproved' AND asked IS NOT NULL;
    CREATE INDEX claimed_jobs ON jobs (owner) WHERE owner IS NOT NULL;
    CREATE INDEX later_jobs ON jobs (earlier) WHERE earlier IS NOT NULL;
    CREATE INDEX live_jobs ON jobs (expires) WHERE state != 'expired';
    CREATE INDEX expired_jobs ON jobs (expires) WHERE state = 'expired';
    CREATE TABLE pieces (
        job TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL,
        PRIMARY KEY (job, position)
    );
";

pub fn version(connection: &Connection) -> Result<u32> {
    connection.query_row("PRAGMA user_version", [], |row| row.get(0))
}

/// It may be cut off at any point, and then goes on from there. Jobs that had no expiry get `keep`.
pub fn migrate(connection: &mut Connection, keep: Duration) -> Result<()> {
    if version(connection)? == 0 {
        let change = connection.transaction()?;
        if change.table_exists(None, "outcomes")? {
            adopt_released_jobs(&change, keep)?;
        } else {
            change.execute_batch(TABLES)?;
        }
        change.pragma_update(None, "user_version", VERSION)?;
        change.commit()?;
    }
    if connection.table_exists(None, "released_outcomes")? {
        tracing::info!("moving the stored proofs to a new schema, which is done once");
        while move_released_proof(connection)? {}
        connection.execute_batch("DROP TABLE released_outcomes")?;
    }
    Ok(())
}

/// The first release had an id in `jobs` until it was settled, and then in `outcomes`, with no proof
/// if it had failed. Its `attempts` are left behind, since they count orderly stops too.
fn adopt_released_jobs(change: &Connection, keep: Duration) -> Result<()> {
    change.execute_batch(
        "ALTER TABLE jobs RENAME TO released_jobs; ALTER TABLE outcomes RENAME TO released_outcomes",
    )?;
    change.execute_batch(TABLES)?;
    change.execute(
        "INSERT INTO jobs (id, model, state, answered, turn, expires, answer)
         SELECT id, (SELECT id FROM model), 'unproved', ?1, ?1, ?2, job
         FROM released_jobs ORDER BY rowid",
        [now(), after(keep)],
    )?;
    change.execute(
        "INSERT INTO jobs (id, model, state, answered, turn, expires)
         SELECT id, (SELECT id FROM model), 'failed', ?1, ?1, 1000 * expires FROM released_outcomes",
        [now()],
    )?;
    change.execute_batch(
        "DROP TABLE released_jobs; DROP TABLE model; DELETE FROM released_outcomes WHERE proof IS NULL",
    )
}

/// Each has its own transaction and takes the room of the one before, so the file hardly grows.
fn move_released_proof(connection: &mut Connection) -> Result<bool> {
    let change = connection.transaction()?;
    let next = "SELECT id, proof FROM released_outcomes LIMIT 1";
    let next = change.query_row(next, [], |row| <(String, Vec<u8>)>::try_from(row)).optional()?;
    let Some((id, bytes)) = next else { return Ok(false) };
    change.execute("DELETE FROM released_outcomes WHERE id = ?1", [&id])?;
    write_proof(&change, &id, &bytes)?;
    // A proof states its job, which is needed to make it again.
    let answer = Proof::from_bytes(bytes).claim().ok().map(|claim| Job::claimed(claim).to_json());
    change.execute("UPDATE jobs SET answer = ?2 WHERE id = ?1", params![id, answer])?;
    change.commit().map(|()| true)
}
