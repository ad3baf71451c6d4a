//! The way to today's tables from each earlier version.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use sworn::Proof;

use crate::job::Job;
use crate::store::database::{Session, tables, values};
use crate::store::proofs::write_proof;
use crate::store::{Result, millis};

/// In `PRAGMA user_version`. The first release left it at 0.
pub const VERSION: u32 = 1;

pub fn version(connection: &Connection) -> Result<u32> {
    Ok(connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

/// It may be cut off at any point, and then goes on from there. Jobs that had no expiry get `keep`.
pub fn migrate(connection: &mut Connection, keep: Duration) -> Result<()> {
    if version(connection)? == 0 {
        let change = connection.transaction()?;
        if change.table_exists(None, "outcomes")? {
            adopt_released_jobs(&change, keep)?;
        } else {
            change.execute_batch(&tables("BLOB", ""))?;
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
fn adopt_released_jobs(mut change: &Connection, keep: Duration) -> Result<()> {
    change.execute_batch(
        "ALTER TABLE jobs RENAME TO released_jobs; ALTER TABLE outcomes RENAME TO released_outcomes",
    )?;
    change.execute_batch(&tables("BLOB", ""))?;
    change.query(
        "INSERT INTO jobs (id, model, state, answered, turn, expires, answer)
         SELECT id, (SELECT id FROM model), 'unproved', NOW, NOW, NOW + $1, job
         FROM released_jobs ORDER BY rowid",
        values![millis(keep)],
    )?;
    change.query(
        "INSERT INTO jobs (id, model, state, answered, turn, expires)
         SELECT id, (SELECT id FROM model), 'failed', NOW, NOW, 1000 * expires FROM released_outcomes",
        &[],
    )?;
    change.execute_batch(
        "DROP TABLE released_jobs; DROP TABLE model; DELETE FROM released_outcomes WHERE proof IS NULL",
    )?;
    Ok(())
}

/// Each has its own transaction and takes the room of the one before, so the file hardly grows.
fn move_released_proof(connection: &mut Connection) -> Result<bool> {
    let change = connection.transaction()?;
    let next = "SELECT id, proof FROM released_outcomes LIMIT 1";
    let next = change.query_row(next, [], |row| <(String, Vec<u8>)>::try_from(row)).optional()?;
    let Some((id, bytes)) = next else { return Ok(false) };
    change.execute("DELETE FROM released_outcomes WHERE id = ?1", [&id])?;
    write_proof(&mut &*change, &id, &bytes)?;
    // A proof states its job, which is needed to make it again.
    let answer = Proof::from_bytes(bytes).claim().ok().map(|claim| Job::claimed(claim).to_json());
    change.execute("UPDATE jobs SET answer = ?2 WHERE id = ?1", params![id, answer])?;
    change.commit()?;
    Ok(true)
}
