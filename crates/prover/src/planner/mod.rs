//! Picks a layout that is cheap and fits in memory, and the weights that stay on the device.

mod costs;
mod memory;
mod shares;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use memory::{LEAF_BYTES, Memory, Stage, Weights};
use sworn_backend::{
    Algebra, COMMITMENT_SCRATCH_BYTES, GENERATORS_SHARES, LEAST_BYTES_A_GENERATOR,
    MOST_GENERATORS_BYTES,
};
use sworn_math::variables_for;
use sworn_program::circuit::{Circuit, Lengths};
use sworn_verifier::plan::Plan;
use sworn_verifier::{Decoding, Instance, Layout, Provable, Statement};

use crate::generate::PROMPT_ROWS;
use crate::prover::with_room_for_pads;
use crate::{Error, Prover, Result};

/// Rounds cost a CPU little, so it keeps its trees small.
const HOST_TREE_BITS: RangeInclusive<usize> = 22..=25;
/// Each round is a round trip to a GPU, so it takes the largest tree that fits.
const DEVICE_TREE_BITS: usize = 29;
/// Where memory is short.
const LEAST_TREE_BITS: usize = 14;
/// For comparing stages before there is a layout.
const USUAL_DIGIT_BITS: usize = 18;

/// The circuit of each kind, and its stages.
type Kinds<'a> = Vec<(Circuit<'a>, Vec<usize>)>;

/// The stages of a run of segments.
pub(crate) fn stages_of(layout: &Layout, segments: &Range<usize>) -> Range<usize> {
    layout.stages(segments.start).start..layout.stages(segments.end - 1).end
}

impl<B: Algebra> Prover<B> {
    /// A layout that fits in the memory at hand.
    pub fn layout(&self, statement: &impl Provable) -> Result<Layout> {
        self.layout_of_shares(statement, &[self.stages()])
    }

    /// A run of stages for each worker. It fails if they would not fit devices like this one.
    pub(crate) fn shares(
        &self,
        statement: &Statement,
        workers: usize,
    ) -> Result<Vec<Range<usize>>> {
        statement.check(self.key.commitment())?;
        let kinds = self.kinds(statement.lengths(), statement.decoding, USUAL_DIGIT_BITS);
        let costs: Vec<_> = Stage::all(self.program(), &kinds).iter().map(Stage::cost).collect();
        let shares = shares::divide(&costs, workers);
        self.layout_of_shares(statement, &shares).map(|_| shares)
    }

    /// A layout for a device like this one for each run of stages.
    pub(crate) fn layout_of_shares(
        &self,
        statement: &impl Provable,
        shares: &[Range<usize>],
    ) -> Result<Layout> {
        let _span = tracing::info_span!("layout").entered();
        statement.check(self.key.commitment())?;
        let instance = statement.instance();
        let with = |weights| -> Result<Layout> {
            // Digits' tables are paid for once a segment, and the segments depend on the digits.
            let first = self.fit(instance, shares, weights, shares.len())?;
            Ok(self.fit(instance, shares, weights, first.segments.len()).unwrap_or(first))
        };
        // Streaming three stages' weights costs about as much as one more segment.
        let streaming_cost = self.program().stages().div_ceil(3);
        match with(Weights::Kept) {
            Ok(kept) if kept.segments.len() <= streaming_cost => Ok(kept),
            kept => {
                let streamed = with(Weights::Streamed)?;
                let most = streamed.segments.len() + streaming_cost;
                Ok(kept.ok().filter(|kept| kept.segments.len() <= most).unwrap_or(streamed))
            }
        }
    }

    /// How many lookup keys the proof has.
    pub fn keys(&self, statement: &Statement, layout: &Layout) -> u64 {
        costs::keys(&self.kinds(statement.lengths(), statement.decoding, layout.digit_bits)) as u64
    }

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
    ) -> bool {
        let weights = if self.weights.is_empty() { Weights::Streamed } else { Weights::Kept };
        let memory = self.memory_of(plan, &segments, weights);
        let first = &memory.stages[..plan.layout.segments[segments.start]];
        segments.len() == 1 || memory.needed_past(first) <= self.usable(plan.layout.row_bits)
    }

    fn memory_of(&self, plan: &Plan, segments: &Range<usize>, weights: Weights) -> Memory {
        let Plan { instance, layout, .. } = plan;
        let kinds = self.kinds(instance.lengths, instance.decoding, layout.digit_bits);
        let stages = stages_of(layout, segments);
        Memory::new(self.program(), &kinds, layout.row_bits, layout.tile_bits, weights, stages)
    }

    /// The memory that is left beside what commitments to such rows take.
    fn usable(&self, row_bits: usize) -> usize {
        self.memory.saturating_sub(self.commitment_bytes(self.memory / GENERATORS_SHARES, row_bits))
    }

    fn commitment_bytes(&self, share: usize, row_bits: usize) -> usize {
        let row = 1 << row_bits.max(self.key.commitment().row_bits());
        // Short memory means small trees, whose many pads outgrow the first room for them.
        let generators = with_room_for_pads(with_room_for_pads(row));
        let least = generators * LEAST_BYTES_A_GENERATOR + COMMITMENT_SCRATCH_BYTES;
        if B::HAS_OWN_MEMORY { share.min(MOST_GENERATORS_BYTES).max(least) } else { 0 }
    }

    /// The first stages of a share whose weights fit beside the cache and one stage's work, for so
    /// long a text.
    pub(crate) fn stages_kept_in_decoding(
        &self,
        tokens: usize,
        share: Range<usize>,
    ) -> Range<usize> {
        let rows = tokens.min(PROMPT_ROWS);
        let kinds =
            self.kinds(Lengths { past: tokens - rows, rows, replies: 1 }, Decoding::Greedy, 128);
        let stages = &Stage::all(self.program(), &kinds)[share.clone()];
        let work = stages.iter().map(|stage| stage.witness + stage.weights).fold(0, usize::max);
        // A cache that grows has spare room.
        let mut taken = work + stages.iter().map(|stage| 2 * stage.cache).sum::<usize>();
        let fits = |stage: &&Stage| {
            taken += stage.weights;
            taken <= self.usable(self.key.commitment().row_bits())
        };
        share.start..share.start + stages.iter().take_while(fits).count()
    }

    fn fit(
        &self,
        instance: Instance,
        shares: &[Range<usize>],
        weights: Weights,
        segments: usize,
    ) -> Result<Layout> {
        let kinds = |digit_bits| self.kinds(instance.lengths, instance.decoding, digit_bits);
        let digit_cost = |bits: &usize| costs::digit_cost(&kinds(*bits), segments);
        let digit_bits = Layout::DIGIT_BITS.min_by_key(digit_cost).expect("widths exist");
        let kinds = kinds(digit_bits);
        let key_bits = variables_for(costs::keys(&kinds));
        let row_bits = self.key.commitment().row_bits().max(key_bits / 2).min(17);
        let tile_bits = costs::tile_bits(&kinds, !B::HAS_OWN_MEMORY);

        let memory = |share: &Range<usize>| {
            Memory::new(self.program(), &kinds, row_bits, tile_bits, weights, share.clone())
        };
        let memories: Vec<_> = shares.iter().map(memory).collect();
        let usable = self.usable(row_bits);
        let room = memories.iter().map(|memory| memory.room(usable)).min().unwrap_or(0);
        let a_third = variables_for(room / 3 / LEAF_BYTES + 1).saturating_sub(1);
        let on_host =
            key_bits.saturating_sub(2).clamp(*HOST_TREE_BITS.start(), *HOST_TREE_BITS.end());
        let wanted = if B::HAS_OWN_MEMORY { DEVICE_TREE_BITS } else { on_host };
        let mut fitting =
            (LEAST_TREE_BITS..=wanted.min(a_third).max(LEAST_TREE_BITS)).filter_map(|bits| {
                let segments = memories.iter().map(|memory| memory.segments(bits, usable));
                Some((bits, segments.collect::<Option<Vec<_>>>()?.concat()))
            });
        let (tree_bits, segments) = fitting.next_back().ok_or_else(|| {
            let least =
                memories.iter().map(|memory| memory.least(LEAST_TREE_BITS)).fold(0, usize::max);
            let share = least.div_ceil(GENERATORS_SHARES - 1);
            let needed = least + self.commitment_bytes(share, row_bits);
            let (needed, available) = (needed as u64, self.memory as u64);
            Error::TooLittleMemory { device: self.backend.name(), needed, available }
        })?;
        Ok(Layout { segments, row_bits, digit_bits, tile_bits, tree_bits })
    }

    fn kinds(&self, lengths: Lengths, decoding: Decoding, digit_bits: usize) -> Kinds<'_> {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for (stage, kind) in self.program().graph().stages.iter().enumerate() {
            by_kind.entry(kind).or_default().push(stage);
        }
        let lower = |stage| self.program().lower(stage, lengths, decoding, digit_bits as u32);
        by_kind.into_values().map(|stages| (lower(stages[0]), stages)).collect()
    }
}
