//! Picks a layout that is cheap and fits in memory, from a device's profile alone.

mod costs;
mod imports;
mod memory;
mod residence;
mod shares;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

pub(crate) use imports::{IMPORTED_ROWS, imported_rows};
use imports::{Imports, LONGEST_RECURRENT_PASSAGE};
use memory::{LEAF_BYTES, Memory, Stage, Weights};
use sworn_backend::GENERATORS_SHARES;
use sworn_math::variables_for;
use sworn_program::circuit::{Circuit, Lengths};
use sworn_program::{Method, Program, Rule, limits};
use sworn_verifier::plan::{Outline, Passage};
use sworn_verifier::{Commitment, Layout, Provable, Statement, budget};

use crate::past::{self, Earlier};
use crate::{Error, Result, longest};

/// Rounds cost a CPU little, so it keeps its trees small.
const HOST_TREE_BITS: RangeInclusive<usize> = 22..=25;
/// Each round is a round trip to a GPU, so it takes large trees.
const DEVICE_TREE_BITS: usize = 30;
/// Where memory is short.
const LEAST_TREE_BITS: usize = 14;
/// Each passage pays for a pass over the weights, so none is made shorter than this.
const LEAST_PASSAGE: usize = 64;
/// With those that a past can have, they stay within the format's limit.
const MOST_PASSAGES: usize = 512;
/// A shorter row of quotients is not worth a sumcheck.
const LEAST_PROJECTED: u32 = 256;
/// For comparing stages before there is a layout.
const USUAL_METHOD: Method = Method::plain(18);

/// The circuit of each kind, and its stages.
type Kinds<'a> = Vec<(Circuit<'a>, Vec<usize>)>;

/// The stages of a run of segments.
pub(crate) fn stages_of(layout: &Layout, segments: &Range<usize>) -> Range<usize> {
    layout.stages(segments.start).start..layout.stages(segments.end - 1).end
}

/// What a layout is to be found for: the costliest passage of a proof.
#[derive(Clone, Copy)]
struct Demand<'a> {
    lengths: Lengths,
    rule: Rule<'a>,
    imports: Imports,
    /// A device like this one proves each of these runs of stages.
    shares: &'a [Range<usize>],
}

/// All that the planner knows of a device.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    /// Whether it is apart from the host.
    pub has_own_memory: bool,
    /// The bytes that may be used, the weights included.
    pub memory: usize,
}

/// It needs no device, and so may run on any thread.
#[derive(Clone)]
pub struct Planner<'a> {
    commitment: &'a Commitment,
    profile: Profile,
    /// The bytes that other work holds.
    set_aside: usize,
    pub(crate) sizes: Sizes,
}

/// Estimates for decoding, which are made once.
pub(crate) type Sizes = Arc<OnceLock<residence::DecodingBytes>>;

pub(crate) struct Planned {
    pub layout: Layout,
    /// Whether all weights stay on the device.
    pub keeps_weights: bool,
}

struct Fitted {
    layout: Layout,
    /// What its segments and trees cost, as [`costs::of_cuts`] counts it.
    overhead: usize,
}

impl<'a> Planner<'a> {
    pub fn new(commitment: &'a Commitment, profile: Profile) -> Self {
        Self { commitment, profile, set_aside: 0, sizes: Sizes::default() }
    }

    /// With so many bytes held by other work.
    pub fn beside(&self, set_aside: usize) -> Self {
        Self { set_aside, ..self.clone() }
    }

    /// Fails if no verifier would accept the proof of some answer to this request. A device with
    /// more memory may be needed to make it.
    pub fn check_provable(&self, request: &Statement) -> Result<()> {
        match self.check_fits(request) {
            Err(Error::TooLittleMemory { .. }) => Ok(()),
            outcome => outcome,
        }
    }

    /// Fails too if this device could not make it, with no other work beside it.
    pub fn check_fits(&self, request: &Statement) -> Result<()> {
        request.check_request(self.commitment)?;
        // A short answer has the fewest bytes to pay for a long past with.
        let max_new_tokens = request.max_new_tokens.min(1);
        let shortest = request.past.map(|_| Statement { max_new_tokens, ..request.clone() });
        // A constraint costs no more once each of its states has come, and a longer answer pays more.
        let states = request.constraint.as_ref().map(|own| own.states().len());
        let dearest = states.filter(|states| *states < request.max_new_tokens);
        let dearest = dearest.map(|max_new_tokens| Statement { max_new_tokens, ..request.clone() });
        let alone = self.beside(0);
        shortest
            .iter()
            .chain(&dearest)
            .chain([request])
            .try_for_each(|own| alone.layout(&longest(own)).map(drop))
    }

    fn program(&self) -> &'a Program {
        self.commitment.program()
    }

    fn stages(&self) -> Range<usize> {
        0..self.program().stages()
    }

    /// A layout that fits in the memory at hand, and in the verifier's budget.
    pub fn layout(&self, statement: &impl Provable) -> Result<Layout> {
        statement.check_sizes(self.commitment)?;
        let past = self.in_one_passage(statement);
        Ok(self.search(statement, &past, &[self.stages()], MOST_PASSAGES)?.layout)
    }

    /// The same, with the passages of the past known.
    pub(crate) fn plan_after(
        &self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<Planned> {
        statement.check_sizes(self.commitment)?;
        let past = past::passages(&Earlier::notes_of(earlier, statement)?);
        self.search(statement, &past, &[self.stages()], MOST_PASSAGES)
    }

    /// A run of stages for each worker. It fails if they would not fit devices like this one.
    pub(crate) fn shares(
        &self,
        statement: &Statement,
        workers: usize,
    ) -> Result<Vec<Range<usize>>> {
        statement.check_sizes(self.commitment)?;
        let kinds = self.kinds(statement.lengths(), statement.rule(), USUAL_METHOD);
        let costs: Vec<_> = Stage::all(self.program(), &kinds).iter().map(Stage::cost).collect();
        let shares = shares::divide(&costs, workers);
        self.layout_of_shares(statement, &shares).map(|_| shares)
    }

    /// A layout of one passage, for a device like this one for each run of stages.
    pub(crate) fn layout_of_shares(
        &self,
        statement: &Statement,
        shares: &[Range<usize>],
    ) -> Result<Layout> {
        statement.check_sizes(self.commitment)?;
        Ok(self.search(statement, &[], shares, 1)?.layout)
    }

    /// How many lookup keys the proof has.
    pub fn keys(&self, statement: &Statement, layout: &Layout) -> Result<u64> {
        statement.check_sizes(self.commitment)?;
        let past = self.in_one_passage(statement);
        let outline = Outline::new(self.commitment, statement, layout, &past)?;
        let kinds = outline
            .plans()
            .map(|plan| self.kinds(plan.lengths(), plan.instance.rule, layout.method()));
        Ok(kinds.map(|kinds| costs::keys(&kinds) as u64).sum())
    }

    /// Stands in for a past whose passages are not known.
    fn in_one_passage(&self, statement: &impl Provable) -> Vec<Passage> {
        let (len, row_bits) = (statement.instance().lengths.past, self.commitment.row_bits());
        Passage::before(&[Passage { start: 0, len, kept: len, row_bits }], len)
    }

    /// With the fewest passages that fit.
    fn search(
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
            costs::of_method(self.program(), &kinds, segments, !self.profile.has_own_memory)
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
        let tile_bits = costs::tile_bits(self.program(), &kinds, !self.profile.has_own_memory);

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
        let most_tree_bits = if self.profile.has_own_memory {
            DEVICE_TREE_BITS
        } else {
            let room = memories.iter().map(|memory| memory.room(usable)).min().unwrap_or(0);
            let a_third = variables_for(room / 3 / LEAF_BYTES + 1).saturating_sub(1);
            let wanted = variables_for(keys).saturating_sub(2);
            wanted.clamp(*HOST_TREE_BITS.start(), *HOST_TREE_BITS.end()).min(a_third)
        };
        let fitting = (LEAST_TREE_BITS..=most_tree_bits.max(LEAST_TREE_BITS)).rev();
        let mut fitting = fitting.filter_map(|bits| {
            let segments = memories.iter().map(|memory| memory.segments(bits, usable));
            let segments = segments.collect::<Option<Vec<_>>>()?.concat();
            let trees = if self.profile.has_own_memory { keys >> bits } else { 0 };
            Some((costs::of_cuts(segments.len(), trees), bits, segments))
        });
        let best = match self.profile.has_own_memory {
            true => fitting.min_by_key(|(overhead, ..)| *overhead),
            false => fitting.next(),
        };
        let (overhead, tree_bits, segments) = best.ok_or_else(|| {
            let least =
                memories.iter().map(|memory| memory.least(LEAST_TREE_BITS)).fold(0, usize::max);
            (least + self.commitment_bytes(least.div_ceil(GENERATORS_SHARES - 1), row_bits)) as u64
        })?;
        let Method { digit_bits, short_decays, least_projected } = method;
        let plain = Layout::plain(segments, [row_bits, digit_bits as usize, tile_bits, tree_bits]);
        Ok(Fitted { layout: Layout { short_decays, least_projected, ..plain }, overhead })
    }

    /// A head with no reply has none.
    fn kinds(&self, lengths: Lengths, rule: Rule, method: Method) -> Kinds<'_> {
        let (program, mut by_kind) = (self.program(), BTreeMap::<_, Vec<_>>::new());
        let is_idle =
            |stage| program.graph().is_model() && program.is_head(stage) && lengths.replies == 0;
        for (stage, kind) in
            program.graph().stages.iter().enumerate().filter(|(stage, _)| !is_idle(*stage))
        {
            by_kind.entry(kind).or_default().push(stage);
        }
        let lower = |stage| program.lower(stage, lengths, rule, method);
        by_kind.into_values().map(|stages| (lower(stages[0]), stages)).collect()
    }
}
