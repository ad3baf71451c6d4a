//! Jobs, from their answers to their expiries.

use std::time::Duration;

use super::database::{Access, Session, values};
use super::{
    Backlog, IN_CHAIN, NewJob, PIECE_BYTES, Result, Status, Store, StoredProof, WITH_EARLIER,
    millis, time,
};

/// How long an expired id is told from an unknown one.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 3600);

impl Store {
    pub fn add(&self, jobs: &[NewJob], keep: Duration) -> Result<()> {
        let add = "INSERT INTO jobs (id, model, answer, earlier, state, answered, turn, expires)
                   VALUES ($1, $2, $3, $4, 'unproved', NOW, NOW, NOW + $5)";
        self.transact(Access::Own, |session| {
            jobs.iter().try_for_each(|NewJob { id, model, answer, earlier }| {
                session.query(add, values![id, model, answer, earlier, millis(keep)]).map(drop)
            })
        })
    }

    pub fn status(&self, id: &str) -> Result<Option<Status>> {
        self.transact(Access::Read, |session| status(session, id))
    }

    /// What was added as a job's answer, until it expires.
    pub fn answer(&self, id: &str) -> Result<Option<String>> {
        let query =
            "SELECT answer FROM jobs WHERE id = $1 AND expires > NOW AND answer IS NOT NULL";
        self.query(Access::Read, query, values![id])?.first().map(|row| row.get(0)).transpose()
    }

    /// Puts an unproved job, and those that it continues, among the ones that are asked for.
    pub fn ask(&self, id: &str) -> Result<()> {
        // The empty string keeps SQLite from going through all unproved jobs.
        let ask = format!(
            "{WITH_EARLIER} UPDATE jobs SET asked = NOW, turn = NOW
             WHERE {IN_CHAIN} AND state || '' = 'unproved' AND asked IS NULL"
        );
        self.query(Access::Exclusive, &ask, values![id]).map(drop)
    }

    pub fn backlog(&self) -> Result<Backlog> {
        let query = "
            SELECT (SELECT count(*) FROM jobs WHERE state = 'unproved'), count(*), coalesce(NOW - min(asked), 0)
            FROM jobs WHERE state = 'unproved' AND asked IS NOT NULL";
        let row = self.query(Access::Read, query, &[])?.remove(0);
        Ok(Backlog { unproved: row.get(0)?, asked: row.get(1)?, longest_wait: time(row.get(2)?) })
    }

    /// Frees the room of what has expired.
    pub fn sweep(&self) -> Result<()> {
        let expire = "
            UPDATE jobs SET state = 'expired', answer = NULL, checksum = NULL, owner = NULL
            WHERE id = (SELECT id FROM jobs WHERE state != 'expired' AND expires <= NOW LIMIT 1)
                AND expires <= NOW
            RETURNING id";
        let free = "DELETE FROM pieces WHERE job = $1 RETURNING position";
        // A transaction frees little, so that its journal is small and new jobs come in between.
        let expire_some = |session: &mut dyn Session| {
            let mut freed = 0;
            while freed < 256 {
                let Some(id) = session.query(expire, &[])?.pop() else { return Ok(false) };
                freed += 1 + session.query(free, &id.0)?.len();
            }
            Ok(true)
        };
        while self.transact(Access::Exclusive, expire_some)? {
            std::thread::yield_now();
        }
        let forget = "DELETE FROM jobs WHERE state = 'expired' AND expires <= NOW - $1";
        self.query(Access::Exclusive, forget, values![millis(REMEMBERED)]).map(drop)
    }

    /// Looks for damage among the jobs. Proofs have their checksums.
    pub fn check(&self) -> Result<()> {
        self.0.check()
    }

    /// Writes and removes more than a job takes.
    pub fn probe(&self) -> Result<()> {
        let (position, bytes) = (rand::random::<i64>(), vec![0_u8; 4 * PIECE_BYTES]);
        self.query(
            Access::Own,
            "INSERT INTO pieces VALUES ('', $1, $2)",
            values![position, bytes],
        )?;
        self.query(Access::Exclusive, "DELETE FROM pieces WHERE job = ''", &[]).map(drop)
    }
}

pub(super) fn status(session: &mut dyn Session, id: &str) -> Result<Option<Status>> {
    let query = "SELECT CASE WHEN expires <= NOW THEN 'expired' ELSE state END, asked, proof_bytes, checksum
                 FROM jobs WHERE id = $1";
    let Some(row) = session.query(query, values![id])?.pop() else { return Ok(None) };
    Ok(Some(match row.get::<String>(0)?.as_str() {
        "unproved" => Status::Unproved { is_asked: row.get::<Option<i64>>(1)?.is_some() },
        "proved" => Status::Proved(StoredProof {
            job: id.into(),
            bytes: row.get(2)?,
            checksum: row.get(3)?,
        }),
        "expired" => Status::Expired,
        _ => Status::Failed,
    }))
}
