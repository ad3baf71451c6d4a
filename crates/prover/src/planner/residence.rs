//! Which weights stay on the device, and what else there is room for.

use std::ops::Range;

use sworn_backend::{
    COMMITMENT_SCRATCH_BYTES, GENERATORS_SHARES, LEAST_BYTES_A_GENERATOR, MOST_GENERATORS_BYTES,
};
use sworn_program::circuit::Lengths;
use sworn_program::{Method, Rule};
use sworn_verifier::plan::Plan;

use super::memory::{Imports, Memory, Stage, Weights};
use super::{Planner, stages_of};
use crate::forward::PROMPT_ROWS;
use crate::generators::with_room_for_pads;
use crate::imports::imported_rows;

#[derive(Clone, Copy)]
pub(crate) struct DecodingBytes {
    weights: usize,
    /// Of a batch's stores: what each row takes, and what each text takes besides.
    row: usize,
    seat: usize,
    /// Of a step.
    work: usize,
}

impl Planner<'_> {
    pub(crate) fn stages_kept_in_proof(&self, plan: &Plan, segments: Range<usize>) -> Range<usize> {
        let memory = self.memory_of(plan, &segments, Weights::Kept);
        let mut rest = &memory.stages[..];
        let fits = plan.layout.segments[segments.clone()].iter().all(|len| {
            let stages = rest.split_off(..*len).expect("the segments have these stages");
            memory.needed(stages, plan.layout.tree_bits) <= self.usable(plan.layout.row_bits)
        });
        if fits { stages_of(plan.layout, &segments) } else { 0..0 }
    }

    pub(crate) fn has_room_beside_first_witness(
        &self,
        plan: &Plan,
        segments: Range<usize>,
        keeps_weights: bool,
    ) -> bool {
        let weights = if keeps_weights { Weights::Kept } else { Weights::Streamed };
        let memory = self.memory_of(plan, &segments, weights);
        let first = &memory.stages[..plan.layout.segments[segments.start]];
        segments.len() == 1 || memory.needed_past(first) <= self.usable(plan.layout.row_bits)
    }

    /// A passage within the prompt is given a reply, so that the head's weights count.
    fn memory_of(&self, plan: &Plan, segments: &Range<usize>, weights: Weights) -> Memory {
        let Plan { instance, layout, .. } = plan;
        let lengths = Lengths { replies: instance.lengths.replies.max(1), ..instance.lengths };
        let kinds = self.kinds(lengths, instance.rule, layout.method());
        let imports = Imports {
            passages: plan.before.len().max(layout.cuts.len().min(1)),
            rows: imported_rows(&self.program().short_horizons(), plan.before, lengths.past),
        };
        let (bits, stages) = ([layout.row_bits, layout.tile_bits], stages_of(layout, segments));
        Memory::new(self.program(), &kinds, bits, imports, weights, stages)
    }

    /// The memory that is left beside what commitments to such rows take.
    pub(super) fn usable(&self, row_bits: usize) -> usize {
        let of_commitments =
            self.commitment_bytes(self.profile.memory / GENERATORS_SHARES, row_bits);
        self.profile.memory.saturating_sub(of_commitments + self.set_aside)
    }

    /// For one of so many proofs, which share the weights and divide all other memory.
    pub(crate) fn one_of(&self, proofs: usize) -> Self {
        let free = self.usable(self.commitment.row_bits()).saturating_sub(self.sizes().weights);
        self.beside(self.set_aside + free - free / proofs)
    }

    pub(crate) fn set_aside(&self) -> usize {
        self.set_aside
    }

    /// What a batch's stores take for each row.
    pub(crate) fn stored_bytes_a_row(&self) -> usize {
        self.sizes().row
    }

    /// How many rows take as much of them as a text's seat.
    pub(crate) fn slots_of_a_seat(&self) -> usize {
        self.sizes().seat.div_ceil(self.sizes().row)
    }

    /// What a batch takes in a step, with so many slots in its stores.
    pub(crate) fn batch_bytes(&self, slots: usize) -> usize {
        let DecodingBytes { row, work, .. } = self.sizes();
        slots * row + work
    }

    /// A batch takes up to a third of what the weights leave, so that proofs have room beside it.
    /// Weights that fill the device make way for it.
    pub(crate) fn most_stored_rows(&self) -> usize {
        let DecodingBytes { weights, row, .. } = self.sizes();
        self.profile.memory.saturating_sub(weights).max(self.profile.memory / 4) / 3 / row
    }

    fn sizes(&self) -> DecodingBytes {
        *self.sizes.get_or_init(|| {
            let one_row = self.in_decoding(Lengths { past: 0, rows: 1, replies: 1 });
            let sum = |part: fn(&Stage) -> usize| -> usize { one_row.iter().map(part).sum() };
            let context = self.program().graph().context;
            let rows = context.min(PROMPT_ROWS);
            let largest = self.in_decoding(Lengths { past: context - rows, rows, replies: 1 });
            let work = largest.iter().map(|stage| stage.witness).fold(0, usize::max);
            let recent = |stage: &Stage| 2 * rows * stage.recent_a_row;
            DecodingBytes {
                weights: sum(|stage| stage.weights),
                row: sum(|stage| stage.cache).max(1),
                seat: largest.iter().map(|stage| stage.seat).sum(),
                work: work + largest.iter().map(recent).sum::<usize>(),
            }
        })
    }

    /// Each stage's estimate for a pass that proves nothing, and so cuts no value into digits.
    fn in_decoding(&self, lengths: Lengths) -> Vec<Stage> {
        Stage::all(self.program(), &self.kinds(lengths, Rule::GREEDY, Method::plain(128)))
    }

    pub(super) fn commitment_bytes(&self, share: usize, row_bits: usize) -> usize {
        let row = 1 << row_bits.max(self.commitment.row_bits());
        // Short memory means small trees, whose many pads outgrow the first room for them.
        let generators = with_room_for_pads(with_room_for_pads(row));
        let least = generators * LEAST_BYTES_A_GENERATOR + COMMITMENT_SCRATCH_BYTES;
        if self.profile.has_own_memory { share.min(MOST_GENERATORS_BYTES).max(least) } else { 0 }
    }

    /// The first stages of a share whose weights fit beside the cache and one stage's work, for so
    /// long a text.
    pub(crate) fn stages_kept_in_decoding(
        &self,
        tokens: usize,
        share: Range<usize>,
    ) -> Range<usize> {
        let rows = tokens.min(PROMPT_ROWS);
        let lengths = Lengths { past: tokens - rows, rows, replies: 1 };
        let stages = &self.in_decoding(lengths)[share.clone()];
        let work = stages.iter().map(|stage| stage.witness + stage.weights).fold(0, usize::max);
        // A cache that grows has spare room.
        let held = |stage: &Stage| 2 * (stage.cache + stage.seat + rows * stage.recent_a_row);
        let mut taken = work + stages.iter().map(held).sum::<usize>();
        let fits = |stage: &&Stage| {
            taken += stage.weights;
            taken <= self.usable(self.commitment.row_bits())
        };
        share.start..share.start + stages.iter().take_while(fits).count()
    }
}
