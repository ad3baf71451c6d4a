//! The pairs of a step. A stretch of a prompt has ordinary pairs of its own, and all texts with one
//! row have [flat](Reaches) ones together.

use std::ops::Range;

use sworn_backend::{Action, Algebra, Bits, Link, Output, Reaches, Reduction, Start, Tensor};
use sworn_math::{Axis, Dim};
use sworn_program::circuit::{Circuit, Hint, Lengths, Recipe, Source, Wire};

use super::part::Part;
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
    Flat(&'a Reaches<B>),
}

impl<'a, B: Algebra> Group<'a, B> {
    /// `whole` is the stage's circuit for all of the step's rows.
    pub fn all(
        prover: &'a Prover<B>,
        stage: usize,
        whole: &Circuit,
        parts: &[Part<'a>],
        reaches: Option<&'a Reaches<B>>,
    ) -> Vec<Self> {
        let (program, wires) = (prover.program(), 0..whole.tensors.len());
        if !wires.clone().any(|wire| is_pairs(whole, wire)) {
            return vec![];
        }
        let group = |first: u32, past: usize, rows: usize, earlier| Self {
            prover,
            rows: first..first + rows as u32,
            earlier,
            circuit: program.lower_for_values(stage, Lengths { past, rows, replies: 0 }, None),
            pairs: vec![None; whole.tensors.len()],
        };

        // No back end sums a product of two flat pairs.
        let sums_two_pairs = |wire: Wire| {
            matches!(whole.tensors[wire].source, Source::Product(left, right)
                if is_pairs(whole, left) && is_pairs(whole, right) && !is_pairs(whole, wire))
        };
        let reaches = reaches.filter(|_| !wires.clone().any(sums_two_pairs));
        let others = &parts[reaches.map_or(0, Reaches::row_count)..];
        let mut groups = Vec::new();
        if let Some(reaches) = reaches {
            let pairs = Dim { axis: Axis::TOKEN, len: reaches.rows.len() };
            let mut flat = group(0, 0, reaches.row_count(), Earlier::Flat(reaches));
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
        groups
    }

    /// Whether a tensor is pairs, or is made of them.
    pub fn computes(whole: &Circuit, wire: Wire) -> bool {
        is_pairs(whole, wire) || read_by(whole, wire).into_iter().any(|read| is_pairs(whole, read))
    }

    /// Keeps pairs, and returns rows. `shared` has the step's other tensors. Rows can have links
    /// only in a group of all of the step's rows.
    pub fn compute(
        &mut self,
        pass: &mut Pass<B>,
        stage: usize,
        whole: &Circuit,
        (wire, links): (Wire, &[Wire]),
        shared: &Tensors<B>,
    ) -> Result<Option<Tensor<B>>> {
        if !is_pairs(whole, wire) {
            let Some((start, mut all)) = self.along_runs(stage, whole, wire, shared) else {
                let rows = self.as_usual(pass, stage, whole, (wire, &[]), shared)?;
                return pass
                    .follow(stage, whole, (wire, links), Start::Tensor(&rows), shared)
                    .map(Some);
            };
            let bounds = all.last().map_or(start.bounds(), |link| link.output.bounds);
            all.extend(pass.links(stage, whole, (wire, bounds), links, shared)?);
            return Ok(Some(self.prover.backend.chain(start, &all)?));
        }
        let mut chain = Some((wire, links));
        if let (Earlier::Flat(reaches), Source::Product(left, right)) =
            (&self.earlier, &whole.tensors[wire].source)
            && is_store(whole, *right)
            && !is_pairs(whole, *left)
        {
            let operands = [&self.own_rows(kept(shared, *left))?, kept(shared, *right)];
            let output = self.output(stage, whole, wire, shared);
            self.pairs[wire] =
                Some(self.prover.backend.products_with_store(operands, reaches, &output)?);
            chain = links.split_first().map(|(first, rest)| (*first, rest));
        }
        if let Some(chain @ (first, rest)) = chain {
            let pairs = self.as_usual(pass, stage, whole, chain, shared)?;
            self.pairs[rest.last().copied().unwrap_or(first)] = Some(pairs);
        }
        Ok(None)
    }

    /// A chain that needs to know nothing of runs.
    fn as_usual(
        &mut self,
        pass: &mut Pass<B>,
        stage: usize,
        whole: &Circuit,
        chain @ (wire, links): (Wire, &[Wire]),
        shared: &Tensors<B>,
    ) -> Result<Tensor<B>> {
        let read = links.iter().chain([&wire]).flat_map(|own| read_by(whole, *own));
        let others: Vec<_> = read.filter(|read| !is_pairs(whole, *read)).collect();
        for &other in &others {
            self.pairs[other] = Some(self.beside_pairs(kept(shared, other))?);
        }
        let result = pass.compute_chain(stage, &self.circuit, chain, &self.pairs, None);
        others.into_iter().for_each(|other| self.free(other));
        result
    }

    pub fn free(&mut self, wire: Wire) {
        self.pairs[wire] = None;
    }

    /// A tensor of the whole step, as an operand beside this group's pairs.
    fn beside_pairs(&self, tensor: &Tensor<B>) -> Result<Tensor<B>> {
        let backend = self.prover.backend();
        Ok(match (tensor.shape.dims[0].axis, &self.earlier) {
            (Axis::TOKEN, Earlier::Text(_)) => self.own_rows(tensor)?,
            (Axis::EARLIER, Earlier::Text(slots)) => tensor.slices(backend, slots)?,
            (Axis::TOKEN, Earlier::Flat(reaches)) => tensor.slices_at(backend, &reaches.rows)?,
            (Axis::EARLIER, Earlier::Flat(reaches)) => {
                let mut flat = tensor.slices_at(backend, &reaches.slots)?;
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
        Ok(tensor.slices(self.prover.backend(), &Vec::from_iter(self.rows.clone()))?)
    }

    fn tensor<'t>(&'t self, whole: &Circuit, wire: Wire, shared: &'t Tensors<B>) -> &'t Tensor<B> {
        kept(if is_pairs(whole, wire) { &self.pairs } else { shared }, wire)
    }

    fn output(&self, stage: usize, whole: &Circuit, wire: Wire, shared: &Tensors<B>) -> Output {
        let bounds_of = |wire| self.tensor(whole, wire, shared).bounds;
        let shape = self.circuit.tensors[wire].shape.clone();
        Output { shape, ..output_of(self.prover.program(), stage, whole, wire, bounds_of) }
    }

    /// The chain that makes rows of each one's run of flat pairs, or `None` for any other tensor.
    fn along_runs<'t>(
        &'t self,
        stage: usize,
        whole: &Circuit,
        wire: Wire,
        shared: &'t Tensors<B>,
    ) -> Option<(Start<'t, B>, Vec<Link<B>>)> {
        let Earlier::Flat(reaches) = self.earlier else { return None };
        let (at, output) =
            (|x| self.tensor(whole, x, shared), self.output(stage, whole, wire, shared));
        let start = match whole.tensors[wire].source {
            Source::Product(left, right) if is_store(whole, right) => {
                Start::SumsOfStore([at(left), at(right)], reaches, output)
            }
            Source::Sum(x) => Start::ReduceRuns(Reduction::Sum, at(x), reaches, output),
            Source::Hint(Hint { of, recipe: Recipe::Max }) => {
                Start::ReduceRuns(Reduction::Max, at(of), reaches, output)
            }
            Source::Hint(Hint { of, recipe: Recipe::Top { offset, shift } }) => {
                let within = Output { bounds: at(of).bounds, ..output.clone() };
                let top =
                    Link { action: Action::bits(offset, Bits { shift, width: None }), output };
                return Some((
                    Start::ReduceRuns(Reduction::Max, at(of), reaches, within),
                    vec![top],
                ));
            }
            _ => return None,
        };
        Some((start, vec![]))
    }
}

fn is_store(circuit: &Circuit, wire: Wire) -> bool {
    matches!(circuit.tensors[wire].source, Source::Earlier { .. })
}

fn is_pairs(circuit: &Circuit, wire: Wire) -> bool {
    circuit.tensors[wire].shape.is_pairs()
}
