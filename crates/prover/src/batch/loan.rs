//! A proof beside the batch. It gets a prover of its own, which shares the device and the weights, so
//! that steps can come between its messages.
//!
//! A step clears the device's record of faults. A proof then misses one only if its text is not the
//! model's, and it fails its check.

use sworn_backend::Algebra;
use sworn_verifier::{Layout, Statement};

use crate::planner::Planned;
use crate::{Earlier, Error, Prover, Result};

/// Texts that join during a proof get at least this part of the most that the stores may take.
const PART_FOR_NEWCOMERS: usize = 8;

impl<B: Algebra> Prover<B> {
    /// A prover for this one proof, and its layout. Until it is [taken back](Self::take_back), the
    /// batch stays within the memory that the layout leaves, or has none and [waits](Self::can_step).
    pub fn lend(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<(Self, Layout)> {
        let (layout, slots) = self.share_memory(statement, earlier)?;
        let mut other = if slots > 0 {
            self.keep_weights(self.stages())?;
            self.twin_with_weights(self.planner().batch_bytes(slots))
        } else {
            self.evict();
            let mut alone = self.twin();
            alone.weights = std::mem::take(&mut self.weights);
            alone
        };
        (other.recent, self.batch.loan) = (std::mem::take(&mut self.recent), Some(slots));
        self.shares_weights = other.shares_weights;
        Ok((other, layout))
    }

    pub fn take_back(&mut self, other: Self) {
        (self.weights, self.recent) = (other.weights, other.recent);
        (self.batch.loan, self.shares_weights) = (None, false);
    }

    /// False while a proof has all of the memory.
    pub fn can_step(&self) -> bool {
        self.batch.loan != Some(0)
    }

    /// With the slots that the batch may have meanwhile.
    fn share_memory(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<(Layout, usize)> {
        let alone = self.planner().beside(0);
        let beside =
            |slots| match alone.beside(alone.batch_bytes(slots)).plan_after(statement, earlier) {
                Ok(Planned { layout, keeps_weights: true }) => Ok(Some((layout, slots))),
                Ok(_) | Err(Error::TooLittleMemory { .. }) => Ok(None),
                Err(other) => Err(other),
            };
        let (most, held) = (alone.most_stored_rows(), self.batch.held());
        let promised = self.batch.promised();
        let wanted = (promised + most / PART_FOR_NEWCOMERS).min(most).max(promised).max(1);
        let shared = beside(wanted.max(held))?;
        // Finished texts give way if they would cost the proof a segment.
        if self.batch.running.is_empty() && held > wanted {
            let pieces = |own: &Option<(Layout, _)>| {
                own.as_ref()
                    .map_or(usize::MAX, |(own, _)| own.segments.len() * (own.cuts.len() + 1))
            };
            let without = beside(wanted)?;
            if pieces(&without) < pieces(&shared) {
                self.evict();
                return Ok(without.expect("it has fewer pieces"));
            }
        }
        shared.map_or_else(|| Ok((alone.plan_after(statement, earlier)?.layout, 0)), Ok)
    }

    /// A layout that fits beside the batch's stores, or else one that fits once they are freed.
    pub fn make_room(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<Layout> {
        match self.layout_after(statement, earlier) {
            Err(Error::TooLittleMemory { .. }) if self.set_aside > 0 => {
                self.evict();
                self.layout_after(statement, earlier)
            }
            outcome => outcome,
        }
    }

    fn evict(&mut self) {
        self.batch.evict();
        self.set_stores_aside();
    }
}
