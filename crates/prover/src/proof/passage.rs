//! Proves a run of one passage's segments: first the rows that they share, then each of them.

use std::collections::HashMap;
use std::ops::Range;

use sworn_backend::{Algebra, Tensor};
use sworn_math::{Encoding, Scalar, Tiling};
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::{Committed, Plan};
use sworn_verifier::{protocol, span};
use zeroize::Zeroizing;

use super::responder::Responder;
use super::{History, Witness};
use crate::forward::Pass;
use crate::past::Note;
use crate::planner::stages_of;
use crate::randomness::{ScalarStream, SecretScalars};
use crate::{Interrupt, Prover, Randomness, Result};

/// Commitments to what segments share, and the blinders of each tensor.
#[derive(Default)]
pub(crate) struct Shared {
    pub elements: Vec<Encoding>,
    pub blinders: HashMap<Committed, SecretScalars>,
}

/// A run of segments whose stages' outputs and exports are committed.
pub(crate) struct Begun<B: Algebra> {
    segments: Range<usize>,
    pub shared: Shared,
    /// The output of the stage before the run.
    input: Option<Tensor<B>>,
    first_witness: Option<Witness<B>>,
}

/// What is the same for each passage of a proof.
pub(crate) struct Job<'a, B: Algebra> {
    /// Every entry of a tensor program's private inputs.
    pub private: &'a [i64],
    pub history: History<B>,
    pub randomness: Randomness,
}

impl<B: Algebra> Job<'_, B> {
    /// 0 is for a passage's boundaries, and 1 + k for its segment k.
    pub fn secrets(&self, plan: &Plan, purpose: usize) -> Result<ScalarStream> {
        let of_passage = plan.before.len() * (plan.layout.segments.len() + 1);
        Ok(ScalarStream::new(&self.randomness.seed(of_passage + purpose)?, &[]))
    }
}

pub(crate) fn stage_of(shared: Committed) -> usize {
    match shared {
        Committed::Boundary { stage } | Committed::Export { stage, .. } => stage,
        _ => unreachable!("segments share nothing else"),
    }
}

impl Shared {
    /// Draws a blinder for each row of every shared tensor, whoever commits to it.
    pub fn draw(plan: &Plan, notes: &[Note], mut secrets: ScalarStream) -> Self {
        let draw = |(name, tiling): (Committed, Tiling)| match name {
            Committed::Export { passage, stage, node } => {
                (name, notes[passage].blinders(stage, node, tiling.tiles()))
            }
            _ => (name, secrets.take(tiling.tiles())),
        };
        let of_span = plan.instance.rule.span.and_then(|own| {
            Some((Committed::Span, Zeroizing::new(span::blinders(&own.seed?, own.rows.len()))))
        });
        let blinders = plan.shared().into_iter().map(draw).chain(of_span).collect();
        Self { elements: vec![], blinders }
    }

    /// Adds the elements of the next tensors.
    pub fn commit<B: Algebra>(
        &mut self,
        prover: &Prover<B>,
        plan: &Plan,
        tensors: &[(&(Committed, Tiling), &Tensor<B>)],
    ) -> Result<()> {
        let blinders: Vec<_> =
            tensors.iter().map(|((name, _), _)| &self.blinders[name][..]).collect();
        let tiled: Vec<_> = tensors.iter().map(|((_, tiling), tensor)| (*tensor, tiling)).collect();
        let blinders = Zeroizing::new(blinders.concat());
        self.elements.extend(prover.commit(plan.width_bits(), &tiled, &blinders)?);
        Ok(())
    }
}

impl<B: Algebra> Prover<B> {
    pub(crate) fn begin(
        &mut self,
        plan: &Plan,
        segments: Range<usize>,
        input: Option<Tensor<B>>,
        job: &mut Job<B>,
    ) -> Result<Begun<B>> {
        self.keep_weights(self.planner().stages_kept_in_proof(plan, segments.clone()))?;
        // Where there is room, one pass gives the shared tensors and the first segment's witness.
        let has_room = self.planner().has_room_beside_first_witness(
            plan,
            segments.clone(),
            !self.weights.is_empty(),
        );
        let first_witness = (plan.segment(segments.start).filter(|_| has_room))
            .map(|first| {
                Witness::compute(self, &first, job.private, &mut job.history, input.clone())
            })
            .transpose()?;
        let stages = stages_of(plan.layout, &segments);
        let shared = self.commit_shared(plan, stages, &input, first_witness.as_ref(), job)?;
        Ok(Begun { segments, shared, input, first_witness })
    }

    /// Each segment's messages. The run must by now have the blinders of its input, and the
    /// transcript the passage's shared rows.
    pub(crate) fn finish(
        &self,
        plan: &Plan,
        transcript: &Transcript,
        Begun { segments, shared, mut input, mut first_witness }: Begun<B>,
        job: &mut Job<B>,
    ) -> Result<Vec<Vec<u8>>> {
        let mut messages = Vec::new();
        for index in segments {
            let Some(segment) = plan.segment(index) else {
                messages.push(vec![]);
                continue;
            };
            let witness = match first_witness.take() {
                Some(witness) => witness,
                None => Witness::compute(self, &segment, job.private, &mut job.history, input)?,
            };
            input = witness.output(plan.stages(index).end - 1).cloned();
            let (fork, secrets) = (transcript.fork(index), job.secrets(plan, 1 + index)?);
            let mut responder =
                Responder::new(self, &segment, &shared, &job.history.notes, witness, fork, secrets);
            let _unchecked = protocol::segment(&segment, &mut responder)?;
            messages.push(responder.into_messages());
        }
        self.key.check_unchanged().map(|()| messages)
    }

    /// Commits to what these stages share. No output is kept: each segment makes the next one's
    /// input again.
    fn commit_shared(
        &self,
        plan: &Plan,
        stages: Range<usize>,
        input: &Option<Tensor<B>>,
        first_witness: Option<&Witness<B>>,
        job: &mut Job<B>,
    ) -> Result<Shared> {
        let mut shared = Shared::draw(plan, &job.history.notes, job.secrets(plan, 0)?);
        let mut wanted = plan.shared();
        wanted.retain(|(name, _)| stages.contains(&stage_of(*name)));
        let known =
            wanted.iter().map_while(|item| Some((item, first_witness?.committed.get(&item.0)?)));
        let known: Vec<_> = known.collect();
        shared.commit(self, plan, &known)?;

        let _span = tracing::info_span!("witness").entered();
        let last_known = known.last().zip(first_witness);
        let stream = last_known.and_then(|(((name, _), _), first)| first.output(stage_of(*name)));
        let mut stream = stream.or(input.as_ref()).cloned();
        let mut pass = Pass::of_instance(self, plan.instance, &[], job.history.cache());
        for of_stage in wanted[known.len()..].chunk_by(|a, b| stage_of(a.0) == stage_of(b.0)) {
            let tensors = pass.output_and_remembered(stage_of(of_stage[0].0), stream.as_ref())?;
            shared.commit(self, plan, &Vec::from_iter(of_stage.iter().zip(&tensors)))?;
            stream = tensors.into_iter().next();
        }
        pass.finish().map(|()| shared)
    }

    pub(crate) fn commit(
        &self,
        width_bits: usize,
        tensors: &[(&Tensor<B>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        if tensors.is_empty() {
            return Ok(vec![]);
        }
        let generators = self.generators(1 << width_bits)?;
        let _span = tracing::info_span!("commitments").entered();
        // Each call is short, so that an interrupt or a batch's step never waits long.
        let most_entries = if B::HAS_OWN_MEMORY { 1 << 29 } else { 1 << 24 };
        let (mut elements, mut rest) = (Vec::new(), tensors);
        while !rest.is_empty() {
            Interrupt::check()?;
            let mut entries = 0;
            let fits = |(tensor, _): &&(&Tensor<B>, _)| {
                entries += tensor.shape.entries();
                entries <= most_entries
            };
            let some;
            (some, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let rows: usize = some.iter().map(|(_, tiling)| tiling.tiles()).sum();
            let blinders = &blinders[elements.len()..][..rows];
            elements.extend(self.backend.commit_tiles(&generators, some, blinders)?);
        }
        Ok(elements)
    }
}
