//! Turns one tensor of a circuit into a call of the back end.

use rayon::prelude::*;
use sworn_backend::{Algebra, Bits, Comparison, Function, Label, Output, Reduction, Tensor};
use sworn_program::circuit::{Circuit, Hint, Lengths, Recipe, Source, Wire};

use super::{Pass, Tensors, bounds, kept, sampling};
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
        let (backend, program) = (&self.prover.backend, self.prover.program());
        let (instance, Lengths { past, rows, .. }) = (self.instance, self.instance.lengths);
        let definition = &circuit.tensors[wire];
        let at = |wire| kept(tensors, wire);
        let output = Output {
            shape: definition.shape.clone(),
            bounds: bounds::expected(program, circuit, wire, |wire| at(wire).bounds),
            label: Label { stage: stage as u32, node: definition.node as u32 },
        };
        let upload = |values: &[i64]| backend.upload(&values[..output.shape.entries()], &output);
        Ok(match definition.source {
            Source::Input => self.checked(input.expect("a stage comes before"), &output)?,
            Source::Weight(slot) => {
                self.checked(&self.prover.weight(stage, slot, &output.shape)?, &output)?
            }
            Source::Hint(hint) => self.hint(hint, at(hint.of), output)?,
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
            Source::Constant(values) => self.public(&output, || values.to_vec())?,
            Source::Rotation(rotation) => self.public(&output, || {
                let positions = (past..past + rows).into_par_iter().with_min_len(16);
                positions.flat_map_iter(|row| rotation.entries(row..row + 1)).collect()
            })?,
            Source::Chosen => backend.indicator(Comparison::Equal, instance.chosen(), &output)?,
            Source::BelowChosen => {
                backend.indicator(Comparison::Below, instance.chosen(), &output)?
            }
            Source::NoiseLead { seed } => {
                sampling::noise_lead(backend, seed, instance.tokens, &output)?
            }
            Source::Ids => {
                backend.upload(&Vec::from_iter(0..output.shape.entries() as i128), &output)?
            }
            Source::Linear { ref terms, constant } => {
                let terms: Vec<_> =
                    terms.iter().map(|(factor, term)| (*factor, at(*term))).collect();
                backend.linear(&terms, constant, Bits::default(), &output)?
            }
            Source::Product(left, right) => backend.einsum(at(left), at(right), &output)?,
            Source::Sum(x) => backend.reduce(Reduction::Sum, at(x), &output)?,
            Source::Earlier(x) => {
                let mut rows = at(x).clone();
                rows.shape.dims[0].axis = output.shape.dims[0].axis;
                if let Some(cache) = &mut self.cache {
                    if let Some(before) = cache.remove(&(stage, wire)) {
                        rows = backend.append(before, &rows)?;
                    }
                    cache.insert((stage, wire), rows.clone());
                }
                rows
            }
            Source::Gather(x, slices) => {
                backend.gather(at(x), &slices.ids(instance.tokens, instance.lengths), &output)?
            }
        })
    }

    /// A tensor that exists already is copied only if it could be outside its limits.
    fn checked(&self, tensor: &Tensor<B>, output: &Output) -> Result<Tensor<B>> {
        if tensor.bounds.is_within(output.bounds) {
            return Ok(tensor.clone());
        }
        Ok(self.prover.backend.linear(&[(1, tensor)], 0, Bits::default(), output)?)
    }

    fn public(&mut self, output: &Output, values: impl FnOnce() -> Vec<i64>) -> Result<Tensor<B>> {
        let kind = self.prover.program().graph().stages[output.label.stage as usize];
        let name = (kind, output.label.node as usize);
        if !self.public.contains_key(&name) {
            self.public.insert(name, self.prover.backend.upload(&values(), output)?);
        }
        Ok(self.public[&name].clone())
    }

    fn hint(&self, hint: Hint, x: &Tensor<B>, mut output: Output) -> Result<Tensor<B>> {
        let backend = &self.prover.backend;
        Ok(match hint.recipe {
            Recipe::Bits { offset, shift, width } => {
                backend.linear(&[(1, x)], offset, Bits { shift, width }, &output)
            }
            Recipe::Divide { divisor } => backend.map(Function::Divide { divisor }, x, &output),
            Recipe::Reciprocal { numerator } => {
                backend.map(Function::Reciprocal { numerator }, x, &output)
            }
            Recipe::InverseRoot { numerator } => {
                backend.map(Function::InverseRoot { numerator }, x, &output)
            }
            Recipe::Table(table) => {
                let rows = &self.prover.tables[table];
                output.bounds = output.bounds.intersect(rows.bounds);
                let lowest = self.prover.program().graph().tables[table].lowest;
                backend.look_up(rows, lowest.into(), x, &output)
            }
            Recipe::Max => backend.reduce(Reduction::Max, x, &output),
            Recipe::Largest { rank } => sampling::largest(backend, x, rank, &output),
            Recipe::FirstZero => backend.first_zero(x, &output),
        }?)
    }
}
