//! Turns one tensor of a circuit into a call of the back end.

use std::collections::hash_map::Entry;

use rayon::prelude::*;
use sworn_backend::{
    Algebra, Bits, Comparison, Label, NO_SLICE, Output, Reduction, Tensor, Weight,
};
use sworn_math::{Axis, Dim, Interval, Shape};
use sworn_program::circuit::{Circuit, Hint, Recipe, Slices, Source, Wire};
use sworn_program::version1::noise;
use sworn_program::{Chance, PROJECTION_LEN, Program, Rotation, projection_row};

use super::cache::along_earlier;
use super::{Lookback, Pass, SpreadWires, Tensors, bounds, delta_operands, hints, kept, on_host};
use crate::Result;

impl<B: Algebra> Pass<'_, B> {
    pub fn compute(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        wire: Wire,
        tensors: &Tensors<B>,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let (prover, projection) = (self.prover, self.projection);
        let (backend, program, commitment) =
            (prover.backend(), prover.program(), prover.key.commitment());
        let instance = self.instance;
        let definition = &circuit.tensors[wire];
        let at = |wire| kept(tensors, wire);
        let output = output_of(program, stage, circuit, wire, |wire| at(wire).bounds);
        let upload = |values: &[i64]| backend.upload(&values[..output.shape.entries()], &output);
        Ok(match definition.source {
            Source::Input => self.checked(input.expect("a stage comes before"), &output)?,
            Source::Weight(slot) => {
                self.checked(&self.prover.weight(stage, slot, &output.shape)?, &output)?
            }
            Source::Hint(Hint { recipe: Recipe::DeltaRule, .. }) => {
                self.delta_rule(stage, delta_operands(circuit, tensors), output)?
            }
            Source::Hint(Hint { recipe: Recipe::Carry(carry), .. }) => {
                self.carried[carry as usize].take().expect("it comes once, after the result")
            }
            Source::Hint(hint) => hints::compute(prover, hint.recipe, at(hint.of), output)?,
            Source::Private { start } => upload(&self.private[start..])?,
            Source::Public { start } => upload(&instance.public[start..])?,
            Source::Triangle => {
                let [rows, columns] = [0, 1].map(|axis| output.shape.dims[axis].len as u32);
                let ends: Vec<_> = (columns - rows + 1..=columns).collect();
                backend.indicator(Comparison::Below, &ends, &output)?
            }
            Source::View(x) => {
                self.checked(&Tensor { shape: output.shape.clone(), ..at(x).clone() }, &output)?
            }
            Source::Constant(ref values) => match prover.constant(stage, definition.node) {
                Some(constant) => self.checked(constant, &output)?,
                None => self.once(stage, wire, || upload(values))?,
            },
            Source::Rotation(rotation) => self.once(stage, wire, || {
                upload(&rotation_entries(rotation, &instance.ids(Slices::Positions)))
            })?,
            // As a weight, since that is what the fast matrix products take.
            Source::Projection { number } => self.once(stage, wire, || {
                let len = output.shape.entries() / PROJECTION_LEN;
                let mut values = vec![0; output.shape.entries()];
                values.par_chunks_mut(len).enumerate().for_each(|(sum, row)| {
                    let own = projection_row(&projection, number, sum, len);
                    row.iter_mut().zip(own).for_each(|(entry, own)| *entry = own.into());
                });
                backend
                    .upload_weight(&Weight::scaled(values, vec![1; PROJECTION_LEN]), &output.shape)
            })?,
            Source::Secret => backend.upload(&prover.key.secret(instance.rule), &output)?,
            Source::ChanceFactors => {
                let chances = instance.chances(commitment);
                on_host::of_rows(backend, &output, |row| chances[row].factors())?
            }
            Source::ChanceOffsets => {
                upload(&Vec::from_iter(instance.chances(commitment).iter().map(Chance::offset)))?
            }
            Source::Allowed => {
                let (masks, places) = instance.allowed(commitment);
                on_host::of_masks(backend, &output, &masks, &places)?
            }
            Source::Chosen => backend.indicator(Comparison::Equal, &instance.chosen(), &output)?,
            Source::BelowChosen => {
                backend.indicator(Comparison::Below, &instance.chosen(), &output)?
            }
            Source::Best => backend.indicator(Comparison::Equal, &instance.best(), &output)?,
            Source::BelowBest => backend.indicator(Comparison::Below, &instance.best(), &output)?,
            Source::Rows(value) => upload(&instance.row_values(value))?,
            Source::Span => {
                let span = instance.rule.span.expect("only a statement with a span embeds one");
                let mut ids = vec![0; output.shape.entries()];
                ids[span.positions()].copy_from_slice(&instance.whole_text[span.positions()]);
                backend.upload(&ids, &output)?
            }
            Source::Joined(_) => {
                backend.indicator(Comparison::Equal, &instance.ids(Slices::Tokens), &output)?
            }
            Source::NoiseLead { seed } => {
                let (chosen, ids) = (instance.chosen(), output.shape.dims[1].len);
                let first = instance.tokens.len() - chosen.len();
                let leads = |row| noise::leads(seed, first + row, ids, chosen[row]);
                on_host::of_rows(backend, &output, leads)?
            }
            Source::Ids => {
                backend.upload(&Vec::from_iter(0..output.shape.entries() as i128), &output)?
            }
            Source::Linear { ref terms, constant } => {
                let terms: Vec<_> =
                    terms.iter().map(|(factor, term)| (*factor, at(*term))).collect();
                backend.linear(&terms, constant, Bits::default(), &output)?
            }
            Source::Product(selector, table) if is_joined(circuit, selector) => {
                backend.gather(at(table), &instance.ids(Slices::Tokens), &output)?
            }
            Source::Product(left, right) => match SpreadWires::routed_at(circuit, wire) {
                Some((spread, _)) => backend.routed(spread.tensors(at), at(right), &output)?,
                None => backend.einsum(at(left), at(right), &output)?,
            },
            Source::Sum(x) => backend.reduce(Reduction::Sum, at(x), &output)?,
            Source::Earlier { of, horizon, own } => {
                self.earlier((stage, of, horizon), own.map(at))?
            }
            Source::Pick(x, picks) => {
                let picked = instance.positions().picked(picks).into_iter();
                let ids = Vec::from_iter(picked.map(|id| id.map_or(NO_SLICE, |id| id as u32)));
                let gather = |x: &_, output: &_| backend.gather(x, &ids, output);
                in_slices(at(x), picks.operand_axes(), output, gather)?
            }
            Source::Gather(x, slices) => backend.gather(at(x), &instance.ids(slices), &output)?,
        })
    }

    /// A tensor that exists already is copied only if it could be outside its limits.
    pub fn checked(&self, tensor: &Tensor<B>, output: &Output) -> Result<Tensor<B>> {
        if tensor.bounds.is_within(output.bounds) {
            return Ok(tensor.clone());
        }
        Ok(self.prover.backend.linear(&[(1, tensor)], 0, Bits::default(), output)?)
    }

    /// Makes a tensor that is the same in each stage of a kind only once.
    fn once(
        &mut self,
        stage: usize,
        wire: Wire,
        make: impl FnOnce() -> sworn_backend::Result<Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let name = (self.prover.program().graph().stages[stage], wire);
        Ok(match self.public.entry(name) {
            Entry::Occupied(made) => made.get().clone(),
            Entry::Vacant(place) => place.insert(make()?).clone(),
        })
    }

    /// The slices that the pass reads or makes.
    fn earlier(
        &mut self,
        (stage, of, horizon): Lookback,
        own: Option<&Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let (backend, positions) = (self.prover.backend(), self.instance.lengths.positions());
        let Some(cache) = &mut self.cache else {
            return Ok(along_earlier(own.expect("with no past, all slices are the pass's")));
        };
        let name = (stage, of, horizon.cached());
        own.map_or(Ok(()), |own| cache.extend(backend, name, positions.clone(), own))?;
        cache.slices(backend, name, horizon.read_by(positions))
    }
}

/// The matrices of the rows at these positions, end to end.
pub(crate) fn rotation_entries(rotation: &Rotation, positions: &[u32]) -> Vec<i64> {
    let positions = positions.par_iter().with_min_len(16).map(|at| *at as usize);
    positions.flat_map_iter(|at| rotation.entries(at..at + 1)).collect()
}

/// Lets `gather` see one axis in place of those that number the slices, of which x has so many.
pub(crate) fn in_slices<B: Algebra>(
    x: &Tensor<B>,
    axes: usize,
    output: Output,
    gather: impl FnOnce(&Tensor<B>, &Output) -> sworn_backend::Result<Tensor<B>>,
) -> Result<Tensor<B>> {
    let slice = &x.shape.dims[axes..];
    let flat = |shape: &Shape| {
        let leading = &shape.dims[..shape.rank() - slice.len()];
        let first = Dim { axis: Axis::TOKEN, len: leading.iter().map(|dim| dim.len).product() };
        [first].iter().chain(slice).copied().collect()
    };
    let x = Tensor { shape: flat(&x.shape), ..x.clone() };
    let picked = gather(&x, &Output { shape: flat(&output.shape), ..output })?;
    Ok(Tensor { shape: output.shape, ..picked })
}

/// A product with such a tensor picks one slice for each row.
pub(crate) fn is_joined(circuit: &Circuit, wire: Wire) -> bool {
    matches!(circuit.tensors[wire].source, Source::Joined(_))
}

/// `bounds_of` gives those of the tensor's operands.
pub(crate) fn output_of(
    program: &Program,
    stage: usize,
    circuit: &Circuit,
    wire: Wire,
    bounds_of: impl Fn(Wire) -> Interval,
) -> Output {
    let definition = &circuit.tensors[wire];
    Output {
        shape: definition.shape.clone(),
        bounds: bounds::expected(program, circuit, wire, bounds_of),
        label: Label { stage: stage as u32, node: definition.node as u32 },
    }
}
