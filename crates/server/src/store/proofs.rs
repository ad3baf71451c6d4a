//! Stored proofs, in pieces.

use std::time::Duration;

use super::database::{Access, Session, values};
use super::jobs::status;
use super::{IN_CHAIN, PIECE_BYTES, Result, Status, Store, StoredProof, millis};

/// The job `$1`, and all proved ones that continue it.
const WITH_LATER: &str = "WITH RECURSIVE chain (id) AS (SELECT CAST($1 AS TEXT)
    UNION SELECT jobs.id FROM jobs JOIN chain ON earlier = chain.id WHERE state = 'proved')";

impl Store {
    /// None if the job no longer has just this proof.
    pub fn piece(&self, proof: &StoredProof, index: usize) -> Result<Option<Vec<u8>>> {
        let query = "SELECT bytes FROM pieces JOIN jobs ON job = id
                     WHERE id = $1 AND checksum = $2 AND position = $3";
        let found = self.query(
            Access::Read,
            query,
            values![proof.job, proof.checksum[..], (index as i64)],
        )?;
        found.first().map(|row| row.get(0)).transpose()
    }

    /// Hands a proof over piece by piece, and says whether that was just what was stored.
    pub fn read_proof(&self, proof: &StoredProof, mut on_piece: impl FnMut(&[u8])) -> Result<bool> {
        let mut hasher = blake3::Hasher::new();
        for index in 0..proof.pieces() {
            let Some(piece) = self.piece(proof, index)? else { return Ok(false) };
            hasher.update(&piece);
            on_piece(&piece);
        }
        Ok(hasher.finalize() == proof.checksum && hasher.count() == proof.bytes as u64)
    }

    /// Has a damaged proof made again, and each one that continues it, since those name its hash.
    /// False if the job no longer has just this proof.
    pub fn discard(&self, proof: &StoredProof, keep: Duration) -> Result<bool> {
        let free = format!("{WITH_LATER} DELETE FROM pieces WHERE job IN (SELECT id FROM chain)");
        let reopen = format!(
            "{WITH_LATER} UPDATE jobs SET state = CASE WHEN answer IS NULL THEN 'failed' ELSE 'unproved' END,
                checksum = NULL, proof_bytes = NULL, asked = NULL,
                expires = CASE WHEN expires < NOW + $2 THEN NOW + $2 ELSE expires END
             WHERE {IN_CHAIN}"
        );
        self.transact(Access::Exclusive, |session| {
            let is_current = status(session, &proof.job)? == Some(Status::Proved(proof.clone()));
            if is_current {
                session.query(&free, values![proof.job])?;
                session.query(&reopen, values![proof.job, millis(keep)])?;
            }
            Ok(is_current)
        })
    }
}

pub(super) fn write_proof(session: &mut dyn Session, id: &str, proof: &[u8]) -> Result<()> {
    // A discard can reopen a job whose pieces were being stored just then.
    session.query("DELETE FROM pieces WHERE job = $1", values![id])?;
    for (position, piece) in (0_i64..).zip(proof.chunks(PIECE_BYTES)) {
        session.query("INSERT INTO pieces VALUES ($1, $2, $3)", values![id, position, piece])?;
    }
    let settle = "UPDATE jobs SET state = 'proved', proof_bytes = $2, checksum = $3 WHERE id = $1";
    session
        .query(settle, values![id, (proof.len() as i64), blake3::hash(proof).as_bytes()[..]])
        .map(drop)
}
