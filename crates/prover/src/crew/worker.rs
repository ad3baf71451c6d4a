//! Decodes and proves one share of the stages.

use std::ops::Range;
use std::sync::Arc;

use serde_bytes::ByteBuf;
use sworn_backend::{Algebra, Label, Output, Tensor};
use sworn_math::{Interval, field};
use sworn_program::circuit::Lengths;
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::{Committed, Outline, Plan};
use sworn_verifier::{Header, Provable, Statement};

use super::orders::{Boundaries, Decoded, Order, decode, encode, require};
use crate::decoder::Decoder;
use crate::proof::{Begun, History, Job, stage_of};
use crate::{Error, Prover, Randomness, Result};

pub struct Worker<B: Algebra> {
    pub(crate) prover: Prover<B>,
    randomness: Randomness,
    stages: Range<usize>,
    state: State<B>,
}

enum State<B: Algebra> {
    Idle,
    /// With the request that it decodes for.
    Decoding(Box<(Statement, Decoder<B>)>),
    Committed(Box<(Header<Statement>, Begun<B>)>),
}

impl<B: Algebra> Worker<B> {
    pub fn new(prover: Prover<B>, randomness: Randomness) -> Self {
        Self { prover, randomness, stages: 0..0, state: State::Idle }
    }

    /// Returns the reply to an order of [`prove_together`](super::prove_together).
    pub fn obey(&mut self, order: &[u8]) -> Result<Vec<u8>> {
        // Whatever comes of this order, no other can continue from the same state.
        let state = std::mem::replace(&mut self.state, State::Idle);
        Ok(match (decode(order)?, state) {
            (Order::Memory, _) => encode(&self.prover.memory),
            (Order::Divide { longest, workers }, _) => {
                encode(&self.prover.planner().shares(&longest, workers)?)
            }
            (Order::Load { longest, stages }, _) => encode(&self.load(longest, stages)?),
            (Order::Decode { tokens, input, choose }, State::Decoding(decoding)) => {
                encode(&self.decode(decoding, &tokens, &input, choose)?)
            }
            (Order::Layout { statement, shares }, _) => {
                let layout = self.prover.planner().layout_of_shares(&statement, &shares)?;
                let (header, _) =
                    self.prover.key.header(&statement, &layout, vec![], self.randomness)?;
                encode(&(layout, header.memo))
            }
            (Order::Commit { header, input }, state) => {
                drop(state);
                encode(&self.commit(header, &input)?)
            }
            (Order::Prove(boundaries), State::Committed(committed)) => {
                encode(&self.prove(*committed, boundaries)?)
            }
            _ => return Err(Error::Crew("an order came out of turn")),
        })
    }

    fn load(&mut self, longest: Statement, stages: Range<usize>) -> Result<()> {
        longest.check_sizes(self.prover.key.commitment())?;
        self.prover.key.admit(longest.rule())?;
        let kept =
            self.prover.planner().stages_kept_in_decoding(longest.tokens.len(), stages.clone());
        self.prover.keep_weights(kept)?;
        (self.stages, self.state) = (stages, State::Decoding(Box::new((longest, Decoder::new()))));
        Ok(())
    }

    fn decode(
        &mut self,
        mut decoding: Box<(Statement, Decoder<B>)>,
        tokens: &[u32],
        input: &[u8],
        choose: bool,
    ) -> Result<Decoded> {
        let (prover, Range { start, end }) = (&self.prover, self.stages.clone());
        let (request, decoder) = &mut *decoding;
        let has_head = prover.program().is_head(end - 1);
        let stages = start..end - usize::from(has_head && !choose);
        let output = decoder.run(prover, tokens, stages, self.upload(input, tokens.len())?)?;
        let mut decoded = Decoded::default();
        if !has_head {
            let width = entry_bytes(self.bounds(end - 1));
            for value in prover.backend.download(&output)? {
                decoded.output.extend_from_slice(&value.to_le_bytes()[..width]);
            }
        } else if choose {
            let logits = prover.backend.download(&output)?;
            decoded.token = Some(prover.key.choose(request.rule(), &decoder.tokens, &logits)?);
        }
        self.state = State::Decoding(decoding);
        Ok(decoded)
    }

    fn commit(&mut self, header: Header<Statement>, input: &[u8]) -> Result<Boundaries> {
        let (key, layout) = (Arc::clone(&self.prover.key), &header.layout);
        header.statement.check(key.commitment())?;
        let outline = Outline::new(key.commitment(), &header.statement, layout, &[])?;
        let plan = only_plan(&outline)?;
        let mut own = (0..layout.segments.len())
            .filter(|index| self.stages.contains(&layout.stages(*index).start));
        let first = own.next().ok_or(Error::Crew("a worker has no segment"))?;
        let segments = first..own.next_back().unwrap_or(first) + 1;
        let input = self.upload(input, plan.lengths().rows)?;
        let begun = self.prover.begin(&plan, segments, input, &mut self.job(&header)?)?;

        let of_output =
            begun.shared.blinders.get(&Committed::Boundary { stage: self.stages.end - 1 });
        let blinders =
            of_output.into_iter().flat_map(|all| all.iter().copied().map(field::to_bytes));
        let committed =
            Boundaries { elements: begun.shared.elements.clone(), blinders: blinders.collect() };
        self.state = State::Committed(Box::new((header, begun)));
        Ok(committed)
    }

    fn prove(
        &self,
        (header, mut begun): (Header<Statement>, Begun<B>),
        all: Boundaries,
    ) -> Result<Vec<ByteBuf>> {
        let outline =
            Outline::new(self.prover.key.commitment(), &header.statement, &header.layout, &[])?;
        let plan = only_plan(&outline)?;
        let rows_before = |end| {
            let before = plan.shared().into_iter().filter(|(name, _)| stage_of(*name) < end);
            before.map(|(_, tiling)| tiling.tiles()).sum()
        };
        let input = self.stages.start.checked_sub(1).map(|stage| Committed::Boundary { stage });
        let of_input = input.and_then(|input| begun.shared.blinders.get_mut(&input));
        let of_input = of_input.map_or(&mut [][..], |blinders| blinders);
        let is_whole =
            all.elements.len() == rows_before(usize::MAX) && all.blinders.len() == of_input.len();
        let has_own = is_whole
            && all.elements[rows_before(self.stages.start)..].starts_with(&begun.shared.elements);
        require(has_own, "the boundaries are those of another proof")?;
        for (blinder, bytes) in of_input.iter_mut().zip(&all.blinders) {
            *blinder = field::from_bytes(bytes).ok_or(Error::Crew("a blinder cannot be read"))?;
        }
        let mut transcript = Transcript::new(&header.to_bytes());
        transcript.absorb(all.elements.as_flattened());
        let segments = self.prover.finish(&plan, &transcript, begun, &mut self.job(&header)?)?;
        Ok(segments.into_iter().map(ByteBuf::from).collect())
    }

    fn job(&self, header: &Header<Statement>) -> Result<Job<'static, B>> {
        let history = History::alone(self.prover.key.open_memo(header)?.0);
        Ok(Job { private: &[], history, randomness: self.randomness })
    }

    /// The first share has no input.
    fn upload(&self, input: &[u8], rows: usize) -> Result<Option<Tensor<B>>> {
        let Some(before) = self.stages.start.checked_sub(1) else { return Ok(None) };
        let (shape, bounds) = (self.prover.program().boundary_shape(rows), self.bounds(before));
        let width = entry_bytes(bounds);
        require(input.len() == shape.entries() * width, "an input has the wrong length")?;
        let values = input.chunks(width).map(|entry| {
            let mut bytes = [0; 16];
            bytes[16 - width..].copy_from_slice(entry);
            i128::from_le_bytes(bytes) >> (8 * (16 - width))
        });
        let output = Output { shape, bounds, label: Label { stage: before as u32, node: 0 } };
        Ok(Some(self.prover.backend.upload(&values.collect::<Vec<_>>(), &output)?))
    }

    /// Those of a stage's output, which ends in a shift with a stated range.
    fn bounds(&self, stage: usize) -> Interval {
        let lengths = Lengths { past: 0, rows: 1, replies: 1 };
        let circuit = self.prover.program().lower_for_values(stage, lengths, None);
        circuit.tensors[circuit.output()].limits
    }
}

fn only_plan<'a>(outline: &'a Outline) -> Result<Plan<'a>> {
    require(outline.passages.len() == 1, "a crew proves one passage")?;
    Ok(outline.plans().next().expect("a proof has a passage"))
}

/// An entry of the stream is little-endian, in two's complement.
fn entry_bytes(bounds: Interval) -> usize {
    bounds.signed_bits().div_ceil(8).max(1) as usize
}
