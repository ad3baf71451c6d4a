//! Searches for a layout: its passages, where the weights stay, its method, and then its trees and
//! segments. Each choice is made for the one before it.

use std::ops::{Range, RangeInclusive};

use sworn_backend::GENERATORS_SHARES;
use sworn_math::variables_for;
use sworn_program::circuit::Lengths;
use sworn_program::{Method, Rule, limits};
use sworn_verifier::plan::{Outline, Passage};
use sworn_verifier::{Layout, Provable, budget};

use super::memory::{Imports, LEAF_BYTES, Memory, Weights};
use super::{Planned, Planner, USUAL_METHOD, costs};
use crate::imports::{IMPORTED_ROWS, LONGEST_RECURRENT_PASSAGE, imported_rows};
use crate::{Error, Result};

/// Rounds cost a CPU little, so it keeps its trees small.
const HOST_TREE_BITS: RangeInclusive<usize> = 22..=25;
/// Each round is a round trip to a GPU, so it takes large trees.
const DEVICE_TREE_BITS: usize = 30;
/// Where memory is short.
const LEAST_TREE_BITS: usize = 14;
/// Each passage pays for a pass over the weights, so none is made shorter than this.
const LEAST_PASSAGE: usize = 64;
/// A shorter row of quotients is not worth a sumcheck.
const LEAST_PROJECTED: u32 = 256;

/// What a layout is to be found for: the costliest passage of a proof.
#[derive(Clone, Copy)]
struct Demand<'a> {
    lengths: Lengths,
    rule: Rule<'a>,
    imports: Imports,
    /// A device like this one proves each of these runs of stages.
    shares: &'a [Range<usize>],
}

struct Fitted {
    layout: Layout,
    /// What its segments and trees cost, as [`costs::of_cuts`] counts it.
    overhead: usize,
}

/// How a passage's keys are divided into trees, and its stages into segments.
struct Division {
    tree_bits: usize,
    segments: Vec<usize>,
    /// As in [`Fitted`].
    overhead: usize,
}

impl Planner<'_> {
    /// With the fewest passages that fit.
    pub(super) fn search(
        &self,
        statement: &impl Provable,
        past: &[Passage],
        shares: &[Range<usize>],
        most_passages: usize,
    ) -> Result<Planned> {
        let _span = tracing::info_span!("layout").entered();
        let instance = statement.instance();
        let exports = self.program().can_continue() && instance.rule.packing.is_none();
        let Lengths { past: start, rows, replies } = instance.lengths;
        let most = if exports { (rows / LEAST_PASSAGE).clamp(1, most_passages) } else { 1 };
        let mut least = u64::MAX;
        let horizons = self.program().short_horizons();
        let fewest = if horizons.is_empty() { 1 } else { rows.div_ceil(LONGEST_RECURRENT_PASSAGE) };
        let of_past = imported_rows(&horizons, past, start).min(IMPORTED_ROWS);
        for passages in (variables_for(fewest).min(most.ilog2() as usize)..=most.ilog2() as usize)
            .map(|bits| 1 << bits)
        {
            let len = rows.div_ceil(passages);
            let lengths =
                Lengths { past: start + rows - len, rows: len, replies: replies.min(len) };
            let of_own = if passages > 1 { len + 2 * limits::CHUNK } else { 0 };
            let imports =
                Imports { passages: past.len() + passages - 1, rows: of_past.max(of_own) };
            let demand = Demand { lengths, rule: instance.rule, imports, shares };
            // A whole table of a decay can take more memory than all else.
            for only_short in [false, true] {
                match self.place_weights(demand, only_short) {
                    Err(needed) => least = least.min(needed),
                    Ok(Planned { layout: fitting, keeps_weights }) => {
                        let cuts = (1..passages).map(|at| start + at * rows / passages).collect();
                        let layout = Layout { exports, cuts, ..fitting };
                        let outline = Outline::new(self.commitment, statement, &layout, past)?;
                        budget::check_ahead(&outline)?;
                        return Ok(Planned { layout, keeps_weights });
                    }
                }
            }
        }
        Err(Error::TooLittleMemory {
            device: self.profile.name.clone(),
            needed: least,
            available: self.profile.memory as u64,
        })
    }

    /// The better of keeping and of streaming the weights, or else the bytes that are needed.
    fn place_weights(&self, demand: Demand, only_short: bool) -> std::result::Result<Planned, u64> {
        let with = |weights| -> std::result::Result<Fitted, u64> {
            // Tables are paid for once a segment, and the segments depend on the method.
            let fit =
                |segments| self.fit(demand, self.method(demand, segments, only_short), weights);
            let first = fit(demand.shares.len())?;
            let segments = first.layout.segments.len();
            Ok(if segments == demand.shares.len() { first } else { fit(segments).unwrap_or(first) })
        };
        let streaming = costs::of_streaming(self.program().stages());
        let keeping = |kept: Fitted| Planned { layout: kept.layout, keeps_weights: true };
        match with(Weights::Kept) {
            Ok(kept) if kept.overhead <= streaming => Ok(keeping(kept)),
            kept => {
                let Fitted { layout, overhead } = with(Weights::Streamed)?;
                let kept = kept.ok().filter(|kept| kept.overhead <= overhead + streaming);
                Ok(kept.map_or(Planned { layout, keeps_weights: false }, keeping))
            }
        }
    }

    fn method(&self, demand: Demand, segments: usize, only_short: bool) -> Method {
        let cost = |method: &Method| {
            let kinds = self.kinds(demand.lengths, demand.rule, *method);
            costs::of_method(self.program(), &kinds, segments, &self.profile)
        };
        let tables = [true, only_short].map(|short_decays| Method { short_decays, ..USUAL_METHOD });
        let usual = tables.into_iter().min_by_key(cost).expect("there are two");
        let methods = [None, Some(LEAST_PROJECTED)].into_iter().flat_map(|least_projected| {
            Layout::DIGIT_BITS.map(move |bits| Method {
                digit_bits: bits as u32,
                least_projected,
                ..usual
            })
        });
        methods.min_by_key(cost).expect("widths exist")
    }

    /// With the trees and segments that cost least, or else the bytes that are needed.
    fn fit(
        &self,
        demand: Demand,
        method: Method,
        weights: Weights,
    ) -> std::result::Result<Fitted, u64> {
        let kinds = self.kinds(demand.lengths, demand.rule, method);
        let keys = costs::keys(&kinds);
        let row_bits = costs::row_bits(keys, self.commitment.row_bits(), &self.profile);
        let tile_bits = costs::tile_bits(self.program(), &kinds, &self.profile);

        let memory = |share: &Range<usize>| {
            Memory::new(
                self.program(),
                &kinds,
                [row_bits, tile_bits],
                demand.imports,
                weights,
                share.clone(),
            )
        };
        let memories: Vec<_> = demand.shares.iter().map(memory).collect();
        let usable = self.usable(row_bits);
        let best = match self.profile.has_own_memory {
            true => divide_for_device(&memories, usable, keys),
            false => divide_for_host(&memories, usable, keys),
        };
        let Division { tree_bits, segments, overhead } = best.ok_or_else(|| {
            let least =
                memories.iter().map(|memory| memory.least(LEAST_TREE_BITS)).fold(0, usize::max);
            (least + self.commitment_bytes(least.div_ceil(GENERATORS_SHARES - 1), row_bits)) as u64
        })?;
        let Method { digit_bits, short_decays, least_projected } = method;
        let plain = Layout::plain(segments, [row_bits, digit_bits as usize, tile_bits, tree_bits]);
        Ok(Fitted { layout: Layout { short_decays, least_projected, ..plain }, overhead })
    }
}

/// The cheapest that fits, where each tree costs round trips.
fn divide_for_device(memories: &[Memory], usable: usize, keys: usize) -> Option<Division> {
    let sizes = (LEAST_TREE_BITS..=DEVICE_TREE_BITS).rev();
    let fitting = sizes.filter_map(|bits| divide(memories, usable, bits, keys >> bits));
    fitting.min_by_key(|division| division.overhead)
}

/// The one with the largest trees that fits. They cost nothing, but get at most a third of the room.
fn divide_for_host(memories: &[Memory], usable: usize, keys: usize) -> Option<Division> {
    let room = memories.iter().map(|memory| memory.room(usable)).min().unwrap_or(0);
    let a_third = variables_for(room / 3 / LEAF_BYTES + 1).saturating_sub(1);
    let wanted = variables_for(keys).saturating_sub(2);
    let most = wanted.clamp(*HOST_TREE_BITS.start(), *HOST_TREE_BITS.end()).min(a_third);
    let mut sizes = (LEAST_TREE_BITS..=most.max(LEAST_TREE_BITS)).rev();
    sizes.find_map(|bits| divide(memories, usable, bits, 0))
}

/// With the fewest segments that fit, and so many trees to pay for.
fn divide(memories: &[Memory], usable: usize, tree_bits: usize, trees: usize) -> Option<Division> {
    let segments = memories.iter().map(|memory| memory.segments(tree_bits, usable));
    let segments = segments.collect::<Option<Vec<_>>>()?.concat();
    Some(Division { tree_bits, overhead: costs::of_cuts(segments.len(), trees), segments })
}
