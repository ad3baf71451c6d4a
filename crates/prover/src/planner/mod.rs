//! Picks a layout that is cheap and fits in memory, from a device's profile alone.

mod costs;
mod memory;
mod residence;
mod search;
mod shares;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memory::Stage;
use sworn_program::circuit::{Circuit, Lengths};
use sworn_program::{Method, Program, Rule};
use sworn_verifier::plan::{Outline, Passage};
use sworn_verifier::{Commitment, Layout, Provable, Statement};

use crate::past::{self, Earlier};
use crate::{Error, Result};

/// With those that a past can have, they stay within the format's limit.
const MOST_PASSAGES: usize = 512;
/// For comparing stages before there is a layout.
const USUAL_METHOD: Method = Method::plain(18);

/// The circuit of each kind, and its stages.
type Kinds<'a> = Vec<(Circuit<'a>, Vec<usize>)>;

/// A stand-in for the longest answer that a statement's request can have, to plan for.
pub fn longest(statement: &Statement) -> Statement {
    let mut longest = statement.clone();
    longest.tokens.resize(longest.prompt_len + longest.max_new_tokens, 0);
    longest
}

/// The stages of a run of segments.
pub(crate) fn stages_of(layout: &Layout, segments: &Range<usize>) -> Range<usize> {
    layout.stages(segments.start).start..layout.stages(segments.end - 1).end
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

impl<'a> Planner<'a> {
    pub fn new(commitment: &'a Commitment, profile: Profile) -> Self {
        Self { commitment, profile, set_aside: 0, sizes: Sizes::default() }
    }

    /// With so many bytes held by other work.
    pub(crate) fn beside(&self, set_aside: usize) -> Self {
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

    /// Lowers each kind of stage. A head with no reply is left out.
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
