//! Proves a statement by running the verifier's protocol and answering each of its requests.

#[cfg(test)]
mod cheating;
mod inner_product;
mod opening;
mod pads;
mod products;
mod responder;
mod sums;
mod witness;

use std::ops::Range;
use std::sync::Arc;

use sworn_backend::{Algebra, Tensor};
use sworn_math::{Encoding, Scalar, Tiling};
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::Plan;
use sworn_verifier::{Layout, ProofOf, Provable, Statement, protocol};

use self::responder::Responder;
use self::witness::Witness;
use crate::forward::Pass;
use crate::planner::stages_of;
use crate::randomness::{ScalarStream, SecretScalars};
use crate::{Prover, Randomness, Result};

/// Commitments to tiles, and their blinders.
pub(crate) struct Rows {
    pub points: Vec<Encoding>,
    pub blinders: SecretScalars,
}

/// A run of segments whose stages' outputs are committed.
pub(crate) struct Begun<B: Algebra> {
    segments: Range<usize>,
    /// The points of those outputs, and a blinder for each row of every boundary.
    pub boundaries: Rows,
    /// The output of the stage before the run.
    input: Option<Tensor<B>>,
    first_witness: Option<Witness<B>>,
}

impl<B: Algebra> Prover<B> {
    /// The proof's file. It verifies if the statement is what [`generate`](Self::generate) gave.
    pub fn prove(
        &mut self,
        statement: &Statement,
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        self.prove_with(statement, &[], layout, randomness)
    }

    /// Proves any statement. `private` has every entry of a tensor program's private inputs.
    pub fn prove_with(
        &mut self,
        statement: &impl Provable,
        private: &[i64],
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        let key = Arc::clone(&self.key);
        let plan = Plan::new(key.commitment(), statement, layout)?;
        let begun = self.begin(&plan, 0..layout.segments.len(), private, None, randomness)?;
        let boundaries = begun.boundaries.points.concat();
        let segments =
            self.finish(&plan, statement.transcript(layout), private, begun, randomness)?;
        let proof = ProofOf {
            statement: statement.clone(),
            layout: layout.clone(),
            boundaries: &boundaries,
            segments: segments.iter().map(Vec::as_slice).collect(),
        };
        Ok(proof.to_bytes())
    }

    pub(crate) fn begin(
        &mut self,
        plan: &Plan,
        segments: Range<usize>,
        private: &[i64],
        input: Option<Tensor<B>>,
        randomness: Randomness,
    ) -> Result<Begun<B>> {
        self.keep_weights(self.stages_kept_in_proof(plan, segments.clone()))?;
        // Where there is room, one pass gives the boundaries and the first segment's witness.
        let first_witness = (self.has_room_beside_first_witness(plan, segments.clone()))
            .then(|| Witness::compute(self, &plan.segment(segments.start), private, input.clone()))
            .transpose()?;
        let stages = stages_of(plan.layout, &segments);
        let boundaries =
            self.commit_boundaries(plan, stages, &input, first_witness.as_ref(), randomness)?;
        Ok(Begun { segments, boundaries, input, first_witness })
    }

    /// Each segment's messages. The run must by now have the points of every boundary, and the
    /// blinders of its input. `shared` has taken the header.
    pub(crate) fn finish(
        &self,
        plan: &Plan,
        mut shared: Transcript,
        private: &[i64],
        Begun { segments, boundaries, mut input, mut first_witness }: Begun<B>,
        randomness: Randomness,
    ) -> Result<Vec<Vec<u8>>> {
        shared.absorb(boundaries.points.as_flattened());
        let mut messages = Vec::new();
        for index in segments {
            let segment = plan.segment(index);
            let witness = match first_witness.take() {
                Some(witness) => witness,
                None => Witness::compute(self, &segment, private, input)?,
            };
            input = witness.output(plan.layout.stages(index).end - 1).cloned();
            let secrets = ScalarStream::new(&randomness.seed(1 + index)?, &[]);
            let mut responder =
                Responder::new(self, &segment, &boundaries, &witness, shared.fork(index), secrets);
            let _unchecked = protocol::segment(&segment, &boundaries.points, &mut responder)?;
            messages.push(responder.into_messages());
        }
        self.key.check_unchanged().map(|()| messages)
    }

    /// Commits to the output of each of these stages but the head. None is kept: each segment
    /// makes the next one's input again.
    fn commit_boundaries(
        &self,
        plan: &Plan,
        stages: Range<usize>,
        input: &Option<Tensor<B>>,
        first_witness: Option<&Witness<B>>,
        randomness: Randomness,
    ) -> Result<Rows> {
        let (tiling, head) = (plan.boundary_tiling(), plan.program().stages() - 1);
        let (stages, tiles) = (stages.start..stages.end.min(head), tiling.tiles());
        let blinders = ScalarStream::new(&randomness.seed(0)?, &[]).take(head * tiles);
        let known =
            stages.clone().map_while(|stage| Some((first_witness?.output(stage)?, &tiling)));
        let known: Vec<_> = known.collect();
        let (of_known, of_rest) = blinders[stages.start * tiles..].split_at(known.len() * tiles);
        let mut points = self.commit(plan, &known, of_known)?;

        let _span = tracing::info_span!("witness").entered();
        let mut pass = Pass::of_instance(self, plan.instance, &[]);
        let mut stream = known.last().map(|(tensor, _)| *tensor).or(input.as_ref()).cloned();
        for (stage, blinders) in stages.skip(known.len()).zip(of_rest.chunks(tiles)) {
            let output = pass.output(stage, stream.as_ref())?;
            points.extend(self.commit(plan, &[(&output, &tiling)], blinders)?);
            stream = Some(output);
        }
        pass.finish().map(|()| Rows { points, blinders })
    }

    fn commit(
        &self,
        plan: &Plan,
        tensors: &[(&Tensor<B>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        if tensors.is_empty() {
            return Ok(vec![]);
        }
        let generators = self.generators(1 << plan.width_bits())?;
        let _span = tracing::info_span!("commitments").entered();
        Ok(self.backend.commit_tiles(&generators, tensors, blinders)?)
    }
}
