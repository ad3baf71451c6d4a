//! A job's row in SQLite, read and written. Its times are milliseconds since 1970.

use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde_json::json;

use super::{Claim, Claimant, PIECE_BYTES, Status, StoredProof};

pub fn status(connection: &Connection, id: &str) -> Result<Option<Status>> {
    let query =
        "SELECT iif(expires <= ?2, 'expired', state), asked IS NOT NULL, proof_bytes, checksum
                 FROM jobs WHERE id = ?1";
    let read = |row: &Row| {
        Ok(match row.get::<_, String>(0)?.as_str() {
            "unproved" => Status::Unproved { is_asked: row.get(1)? },
            "proved" => {
                let (bytes, checksum) = (row.get(2)?, row.get(3)?);
                Status::Proved(StoredProof { job: id.into(), bytes, checksum })
            }
            "expired" => Status::Expired,
            _ => Status::Failed,
        })
    };
    connection.prepare_cached(query)?.query_row(params![id, now()], read).optional()
}

pub fn next_job(
    connection: &Connection,
    claimant: &Claimant,
    condition: &str,
) -> Result<Option<Claim>> {
    let query = format!(
        "SELECT job.id, job.model, job.answer, job.asked IS NOT NULL, job.answered, past.id
         FROM (SELECT rowid, * FROM jobs WHERE state = 'unproved' {condition}) job
         LEFT JOIN jobs past ON past.id = job.earlier AND past.model = job.model AND past.expires > ?1
         WHERE job.owner IS NULL AND job.not_before <= ?1 AND +job.expires > ?1
             AND job.model IN (SELECT value FROM json_each(?2)) AND past.state IS NOT 'unproved'
         ORDER BY job.turn, job.rowid LIMIT 1"
    );
    let values = params![now(), json!(claimant.models).to_string()];
    let found = connection.prepare_cached(&query)?.query_row(values, |row| row.try_into());
    let Some((id, model, answer, is_asked, answered, past)) = found.optional()? else {
        return Ok(None);
    };
    let earlier = match Option::map(past, |past: String| status(connection, &past)).transpose()? {
        Some(Some(Status::Proved(proof))) => Some(proof),
        _ => None,
    };
    Ok(Some(Claim { id, model, answer, earlier, is_asked, age: since(answered) }))
}

pub fn write_proof(change: &Connection, id: &str, proof: &[u8]) -> Result<()> {
    let mut add = change.prepare("INSERT INTO pieces VALUES (?1, ?2, ?3)")?;
    for (position, piece) in proof.chunks(PIECE_BYTES).enumerate() {
        add.execute(params![id, position, piece])?;
    }
    let settle = "UPDATE jobs SET state = 'proved', proof_bytes = ?2, checksum = ?3 WHERE id = ?1";
    change.execute(settle, params![id, proof.len(), blake3::hash(proof).as_bytes()]).map(drop)
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub fn after(time: Duration) -> i64 {
    now() + time.as_millis() as i64
}

pub fn since(moment: i64) -> Duration {
    Duration::from_millis((now() - moment).max(0) as u64)
}
