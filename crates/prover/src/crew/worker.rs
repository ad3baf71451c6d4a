//! Decodes and proves one share of the stages.

use std::ops::Range;
use std::sync::Arc;

use serde_bytes::ByteBuf;
use sworn_backend::{Algebra, Label, Output, Tensor};
use sworn_math::{Interval, field};
use sworn_program::circuit::Lengths;
use sworn_verifier::plan::Plan;
use sworn_verifier::{Decoding, Layout, Provable, Statement};

use super::orders::{Boundaries, Decoded, Order, decode, encode, require};
use crate::generate::Decoder;
use crate::proof::Begun;
use crate::{Error, Prover, Randomness, Result};

pub struct Worker<B: Algebra> {
    pub(crate) prover: Prover<B>,
    randomness: Randomness,
    stages: Range<usize>,
    state: State<B>,
}

enum State<B: Algebra> {
    Idle,
    Decoding(Decoder<B>),
    Committed(Box<(Statement, Layout, Begun<B>)>),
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
                encode(&self.prover.shares(&longest, workers)?)
            }
            (Order::Load { longest, stages }, _) => encode(&self.load(&longest, stages)?),
            (Order::Decode { tokens, input, choose }, State::Decoding(decoder)) => {
                encode(&self.decode(decoder, &tokens, &input, choose)?)
            }
            (Order::Layout { statement, shares }, _) => {
                encode(&self.prover.layout_of_shares(&statement, &shares)?)
            }
            (Order::Commit { statement, layout, input }, state) => {
                drop(state);
                encode(&self.commit(statement, layout, &input)?)
            }
            (Order::Prove(boundaries), State::Committed(committed)) => {
                encode(&self.prove(*committed, boundaries)?)
            }
            _ => return Err(Error::Crew("an order came out of turn")),
        })
    }

    fn load(&mut self, longest: &Statement, stages: Range<usize>) -> Result<()> {
        longest.check(self.prover.key.commitment())?;
        let kept = self.prover.stages_kept_in_decoding(longest.tokens.len(), stages.clone());
        self.prover.keep_weights(kept)?;
        (self.stages, self.state) = (stages, State::Decoding(Decoder::new()));
        Ok(())
    }

    fn decode(
        &mut self,
        mut decoder: Decoder<B>,
        tokens: &[u32],
        input: &[u8],
        choose: Option<Decoding>,
    ) -> Result<Decoded> {
        let (prover, Range { start, end }) = (&self.prover, self.stages.clone());
        let has_head = prover.program().is_head(end - 1);
        let stages = start..end - usize::from(has_head && choose.is_none());
        let output = decoder.run(prover, tokens, stages, self.upload(input, tokens.len())?)?;
        let mut decoded = Decoded::default();
        if !has_head {
            let width = entry_bytes(self.bounds(end - 1));
            for value in prover.backend.download(&output)? {
                decoded.output.extend_from_slice(&value.to_le_bytes()[..width]);
            }
        } else if let Some(decoding) = choose {
            let logits = prover.backend.download(&output)?;
            decoded.token = Some(prover.choose(decoding, &logits, decoder.past)?);
        }
        self.state = State::Decoding(decoder);
        Ok(decoded)
    }

    fn commit(&mut self, statement: Statement, layout: Layout, input: &[u8]) -> Result<Boundaries> {
        let key = Arc::clone(&self.prover.key);
        let plan = Plan::new(key.commitment(), &statement, &layout)?;
        let mut own = (0..layout.segments.len())
            .filter(|index| self.stages.contains(&layout.stages(*index).start));
        let first = own.next().ok_or(Error::Crew("a worker has no segment"))?;
        let segments = first..own.next_back().unwrap_or(first) + 1;
        let input = self.upload(input, plan.lengths().rows)?;
        let begun = self.prover.begin(&plan, segments, &[], input, self.randomness)?;

        let of_output = begun.boundaries.blinders.chunks(plan.boundary_tiling().tiles());
        let of_output = of_output.skip(self.stages.end - 1).take(1).flatten();
        let blinders = of_output.copied().map(field::to_bytes).collect();
        let points = begun.boundaries.points.clone();
        self.state = State::Committed(Box::new((statement, layout, begun)));
        Ok(Boundaries { points, blinders })
    }

    fn prove(
        &self,
        (statement, layout, mut begun): (Statement, Layout, Begun<B>),
        all: Boundaries,
    ) -> Result<Vec<ByteBuf>> {
        let plan = Plan::new(self.prover.key.commitment(), &statement, &layout)?;
        let (rows, tiles) = (&mut begun.boundaries, plan.boundary_tiling().tiles());
        let start = self.stages.start * tiles;
        let of_input = start.saturating_sub(tiles)..start;
        let is_whole =
            all.points.len() == rows.blinders.len() && all.blinders.len() == of_input.len();
        let has_own = is_whole && all.points[start..].starts_with(&rows.points);
        require(has_own, "the boundaries are those of another proof")?;
        for (blinder, bytes) in rows.blinders[of_input].iter_mut().zip(&all.blinders) {
            *blinder = field::from_bytes(bytes).ok_or(Error::Crew("a blinder cannot be read"))?;
        }
        rows.points = all.points;
        let transcript = statement.transcript(&layout);
        let segments = self.prover.finish(&plan, transcript, &[], begun, self.randomness)?;
        Ok(segments.into_iter().map(ByteBuf::from).collect())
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
        let circuit = self.prover.program().lower_for_values(stage, lengths);
        circuit.tensors[circuit.output()].limits
    }
}

/// An entry of the stream is little-endian, in two's complement.
fn entry_bytes(bounds: Interval) -> usize {
    bounds.signed_bits().div_ceil(8).max(1) as usize
}
