//! The pairs of a step. A stretch of a prompt has ordinary pairs of its own, and all texts with one
//! row have [flat](Reaches) ones together.

use std::ops::Range;

use sworn_backend::{Algebra, Bits, Output, Reaches, Reduction, Tensor};
use sworn_math::{Axis, Dim};
use sworn_program::circuit::{Circuit, Hint, Lengths, Recipe, Source, Wire};

use super::pass::Part;
use crate::forward::{Pass, Tensors, kept, output_of, read_by};
use crate::{Prover, Result};

pub(super) struct Group<'a, B: Algebra> {
    prover: &'a Prover<B>,
    /// Among the step's.
    rows: Range<u32>,
    earlier: Earlier<'a, B>,
    /// With this group's shapes.
    circuit: Circuit<'a>,
    pairs: Tensors<B>,
}

enum Earlier<'a, B: Algebra> {
    /// The slots of one text.
    Text(&'a [u32]),
    Flat(Box<Reaches<B>>),
}

impl<'a, B: Algebra> Group<'a, B> {
    /// `whole` is the stage's circuit for all of the step's rows.
    pub fn all(
        prover: &'a Prover<B>,
        stage: usize,
        whole: &Circuit,
        parts: &[Part<'a>],
    ) -> Result<Vec<Self>> {
        let (program, wires) = (prover.program(), 0..whole.tensors.len());
        if !wires.clone().any(|wire| is_pairs(whole, wire)) {
            return Ok(vec![]);
        }
        let group = |first: u32, past: usize, rows: usize, earlier| Self {
            prover,
            rows: first..first + rows as u32,
            earlier,
            circuit: program.lower_for_values(stage, Lengths { past, rows, replies: 0 }),
            pairs: vec![None; whole.tensors.len()],
        };

        // No back end sums a product of two flat pairs.
        let sums_two_pairs = |wire: Wire| {
            matches!(whole.tensors[wire].source, Source::Product(left, right)
                if is_pairs(whole, left) && is_pairs(whole, right) && !is_pairs(whole, wire))
        };
        let can_be_flat = !wires.clone().any(sums_two_pairs);
        let (single, others) =
            parts.split_at(parts.partition_point(|part| can_be_flat && part.tokens.len() == 1));
        let mut groups = Vec::new();
        if !single.is_empty() {
            let window = program.stage(stage).window.unwrap_or(usize::MAX);
            let reached =
                single.iter().map(|part| &part.slots[part.slots.len().saturating_sub(window)..]);
            let reaches = Reaches::new(&prover.backend, reached)?;
            let pairs = Dim { axis: Axis::TOKEN, len: reaches.rows().len() };
            let mut flat = group(0, 0, single.len(), Earlier::Flat(Box::new(reaches)));
            for tensor in flat.circuit.tensors.iter_mut().filter(|tensor| tensor.shape.is_pairs()) {
                let fixed = &tensor.shape.dims[..tensor.shape.rank() - 2];
                tensor.shape = [pairs].iter().chain(fixed).copied().collect();
            }
            groups.push(flat);
        }
        for part in others {
            let first = groups.last().map_or(0, |last: &Self| last.rows.end);
            groups.push(group(first, part.past(), part.tokens.len(), Earlier::Text(part.slots)));
        }
        Ok(groups)
    }

    /// Whether a tensor is pairs, or is made of them.
    pub fn computes(whole: &Circuit, wire: Wire) -> bool {
        is_pairs(whole, wire)
            || read_by(&whole.tensors[wire].source).into_iter().any(|read| is_pairs(whole, read))
    }

    /// Keeps pairs, and returns rows. `shared` has the step's other tensors.
    pub fn compute(
        &mut self,
        pass: &mut Pass<B>,
        stage: usize,
        whole: &Circuit,
        wire: Wire,
        shared: &Tensors<B>,
    ) -> Result<Option<Tensor<B>>> {
        let result = match self.along_runs(stage, whole, wire, shared)? {
            Some(result) => result,
            None => {
                let mut others = read_by(&whole.tensors[wire].source);
                others.retain(|read| !is_pairs(whole, *read));
                for &other in &others {
                    self.pairs[other] = Some(self.beside_pairs(kept(shared, other))?);
                }
                let result = pass.compute(stage, &self.circuit, wire, &self.pairs, None)?;
                others.into_iter().for_each(|other| self.free(other));
                result
            }
        };
        if !is_pairs(whole, wire) {
            return Ok(Some(result));
        }
        self.pairs[wire] = Some(result);
        Ok(None)
    }

    pub fn free(&mut self, wire: Wire) {
        self.pairs[wire] = None;
    }

    /// A tensor of the whole step, as an operand beside this group's pairs.
    fn beside_pairs(&self, tensor: &Tensor<B>) -> Result<Tensor<B>> {
        let backend = &self.prover.backend;
        Ok(match (tensor.shape.dims[0].axis, &self.earlier) {
            (Axis::TOKEN, Earlier::Text(_)) => self.own_rows(tensor)?,
            (Axis::EARLIER, Earlier::Text(slots)) => tensor.slices(backend, slots)?,
            (Axis::TOKEN, Earlier::Flat(reaches)) => tensor.slices(backend, reaches.rows())?,
            (Axis::EARLIER, Earlier::Flat(reaches)) => {
                let mut flat = tensor.slices(backend, reaches.slots())?;
                flat.shape.dims[0].axis = Axis::TOKEN;
                flat
            }
            _ => tensor.clone(),
        })
    }

    fn own_rows(&self, tensor: &Tensor<B>) -> Result<Tensor<B>> {
        if tensor.shape.dims[0].len == self.rows.len() {
            return Ok(tensor.clone());
        }
        Ok(tensor.slices(&self.prover.backend, &Vec::from_iter(self.rows.clone()))?)
    }

    /// The operations on flat pairs that must know each row's run, or `None` for any other.
    fn along_runs(
        &self,
        stage: usize,
        whole: &Circuit,
        wire: Wire,
        shared: &Tensors<B>,
    ) -> Result<Option<Tensor<B>>> {
        let Earlier::Flat(reaches) = &self.earlier else { return Ok(None) };
        let backend = &self.prover.backend;
        let at = |wire| kept(if is_pairs(whole, wire) { &self.pairs } else { shared }, wire);
        let output = || Output {
            shape: self.circuit.tensors[wire].shape.clone(),
            ..output_of(self.prover.program(), stage, whole, wire, |wire| at(wire).bounds)
        };
        let is_store = |wire: Wire| matches!(whole.tensors[wire].source, Source::Earlier(_));
        Ok(Some(match whole.tensors[wire].source {
            Source::Product(left, right) if is_store(right) && !is_pairs(whole, left) => backend
                .products_with_store([&self.own_rows(at(left))?, at(right)], reaches, &output())?,
            Source::Product(left, right) if is_store(right) && !is_pairs(whole, wire) => {
                backend.sums_of_store([at(left), at(right)], reaches, &output())?
            }
            Source::Sum(x) => backend.reduce_runs(Reduction::Sum, at(x), reaches, &output())?,
            Source::Hint(Hint { of, recipe: Recipe::Max }) => {
                backend.reduce_runs(Reduction::Max, at(of), reaches, &output())?
            }
            Source::Hint(Hint { of, recipe: Recipe::Top { offset, shift } }) => {
                let within = Output { bounds: at(of).bounds, ..output() };
                let max = backend.reduce_runs(Reduction::Max, at(of), reaches, &within)?;
                backend.linear(&[(1, &max)], offset, Bits { shift, width: None }, &output())?
            }
            _ => return Ok(None),
        }))
    }
}

fn is_pairs(circuit: &Circuit, wire: Wire) -> bool {
    circuit.tensors[wire].shape.is_pairs()
}
