//! Which server proves which job.

use std::time::Duration;

use super::database::{Access, Session, Value, values};
use super::jobs::status;
use super::proofs::write_proof;
use super::{
    ATTEMPTS, Claim, Claimant, IN_CHAIN, Result, Setback, Status, Store, WITH_EARLIER, Wanted,
    millis, time,
};

impl Claimant {
    /// A list of parameters, and their values.
    fn models(&self) -> (String, Vec<Value>) {
        let list: Vec<_> = (1..=self.models.len()).map(|number| format!("${number}")).collect();
        (list.join(", "), self.models.iter().cloned().map(Value::from).collect())
    }
}

impl Store {
    /// The unclaimed job whose turn it is. A job comes after the one that it continues.
    pub fn claim(&self, claimant: &Claimant, wanted: Wanted) -> Result<Option<Claim>> {
        self.transact(Access::Exclusive, |session| {
            let mut next = next_job(session, claimant, "AND asked IS NOT NULL")?;
            if next.is_none() && wanted == Wanted::Any {
                next = next_job(session, claimant, "")?;
            }
            if let Some(Claim { id, .. }) = &next {
                let take = "UPDATE jobs SET owner = $2, lease_ends = NOW + $3 WHERE id = $1";
                session.query(take, values![id, claimant.owner, millis(claimant.lease)])?;
            }
            Ok(next)
        })
    }

    /// Starts a claim's lease again. One that was made, and whose reply was lost, must lapse.
    pub fn renew(&self, claimant: &Claimant, id: &str) -> Result<()> {
        let renew = "UPDATE jobs SET lease_ends = NOW + $3 WHERE id = $1 AND owner = $2";
        self.query(Access::Own, renew, values![id, claimant.owner, millis(claimant.lease)])
            .map(drop)
    }

    /// Stores a proof, unless the claim has been lost. The proofs that it continues last as long.
    pub fn finish(
        &self,
        claimant: &Claimant,
        id: &str,
        proof: &[u8],
        keep: Duration,
    ) -> Result<()> {
        let end = "UPDATE jobs SET owner = NULL WHERE id = $1 AND owner = $2 RETURNING id";
        let prolong = format!(
            "{WITH_EARLIER} UPDATE jobs SET expires = NOW + $2
             WHERE {IN_CHAIN} AND state || '' = 'proved' AND (id = $1 OR expires < NOW + $2)"
        );
        self.transact(Access::Own, |session| {
            if !session.query(end, values![id, claimant.owner])?.is_empty() {
                write_proof(session, id, proof)?;
                session.query(&prolong, values![id, millis(keep)])?;
            }
            Ok(())
        })
    }

    /// Ends a claim, and says whether the job has now failed.
    pub fn release(&self, claimant: &Claimant, id: &str, setback: Setback) -> Result<bool> {
        let effect = match setback {
            Setback::Interrupted => String::new(),
            Setback::TooLittleMemory => {
                ", postponements = postponements + 1, not_before = NOW + 1000 *
                CASE WHEN postponements < 12 THEN 1 << CAST(postponements AS INTEGER) ELSE 3600 END"
                    .into()
            }
            Setback::Failed => format!(
                ", failures = failures + 1, turn = NOW + 1,
                 state = CASE WHEN failures + 1 < {ATTEMPTS} THEN state ELSE 'failed' END"
            ),
        };
        let release = format!(
            "UPDATE jobs SET owner = NULL {effect} WHERE id = $1 AND owner = $2 RETURNING state"
        );
        let released = self.query(Access::Own, &release, values![id, claimant.owner])?.pop();
        released.map_or(Ok(false), |row| Ok(row.get::<String>(0)? == "failed"))
    }

    /// At a start: the failed and the waiting jobs of its models get another try. Returns how many
    /// unproved jobs are of other models.
    pub fn resume(&self, claimant: &Claimant) -> Result<u64> {
        let (list, models) = claimant.models();
        let resume = format!(
            "UPDATE jobs SET state = 'unproved', failures = 0, postponements = 0, not_before = 0
             WHERE (state = 'failed' OR state = 'unproved' AND failures + postponements > 0)
                 AND answer IS NOT NULL AND model IN ({list})"
        );
        let others =
            format!("SELECT count(*) FROM jobs WHERE state = 'unproved' AND model NOT IN ({list})");
        self.query(Access::Exclusive, &resume, &models)?;
        self.query(Access::Read, &others, &models)?[0].get(0)
    }

    /// At an orderly stop: ends its claims, and counts nothing against their jobs.
    pub fn retire(&self, claimant: &Claimant) -> Result<()> {
        let retire = "UPDATE jobs SET owner = NULL WHERE owner = $1";
        self.query(Access::Exclusive, retire, values![claimant.owner]).map(drop)
    }

    /// Counts a crash for each lapsed claim. Returns the jobs that have now failed.
    pub fn reap(&self) -> Result<Vec<String>> {
        let reap = format!(
            "UPDATE jobs SET owner = NULL, crashes = crashes + 1, turn = NOW,
                 state = CASE WHEN crashes + 1 < {ATTEMPTS} THEN state ELSE 'failed' END
             WHERE owner IS NOT NULL AND lease_ends <= NOW
             RETURNING CASE WHEN state = 'failed' THEN id END"
        );
        let reaped = self.query(Access::Exclusive, &reap, &[])?;
        reaped.iter().filter_map(|row| row.get::<Option<_>>(0).transpose()).collect()
    }
}

fn next_job(
    session: &mut dyn Session,
    claimant: &Claimant,
    condition: &str,
) -> Result<Option<Claim>> {
    let (list, models) = claimant.models();
    let query = format!(
        "SELECT job.id, job.model, job.answer, job.asked, NOW - job.answered, past.id
         FROM (SELECT rowid AS place, * FROM jobs WHERE state = 'unproved' {condition}) job
         LEFT JOIN jobs past ON past.id = job.earlier AND past.model = job.model AND past.expires > NOW
         WHERE job.owner IS NULL AND job.not_before <= NOW AND +job.expires > NOW
             AND job.model IN ({list}) AND coalesce(past.state, '') != 'unproved'
         ORDER BY job.turn, job.place LIMIT 1"
    );
    let Some(row) = session.query(&query, &models)?.pop() else { return Ok(None) };
    let earlier =
        match row.get::<Option<String>>(5)?.map(|past| status(session, &past)).transpose()? {
            Some(Some(Status::Proved(proof))) => Some(proof),
            _ => None,
        };
    let (is_asked, age) = (row.get::<Option<i64>>(3)?.is_some(), time(row.get(4)?));
    Ok(Some(Claim {
        id: row.get(0)?,
        model: row.get(1)?,
        answer: row.get(2)?,
        earlier,
        is_asked,
        age,
    }))
}
