//! Solves a stage's delta rule. One call of the back end gives its result and all that it carries.

use sworn_backend::{
    Algebra, Carried, Course, DeltaRule, NO_SLICE, Output, Resumption, Solution, Tensor,
};
use sworn_program::circuit::{Circuit, TableId};
use sworn_program::{Carry, Horizon, Remembered};

use super::{Pass, Tensors, kept};
use crate::{Prover, Result};

/// One for each of a rule's [lookbacks](sworn_program::DeltaRule::lookbacks).
pub(crate) type OfLookbacks<T> = [Option<T>; 5];

impl<B: Algebra> Prover<B> {
    /// The result, and the new slices of each lookback, with room for so many states.
    pub(crate) fn delta_rule(
        &self,
        [queries, keys, values, fading, damping]: [&Tensor<B>; 5],
        (course, states): (&Course<B>, usize),
        stores: OfLookbacks<&Tensor<B>>,
        result: Output,
    ) -> Result<(Tensor<B>, OfLookbacks<Tensor<B>>)> {
        let (program, stage) = (self.program(), result.label.stage as usize);
        let rule = program.stage(stage).delta_rule().expect("the stage has one");
        let output = |carry, slices| Output {
            shape: program.shape_of_slices(stage, Remembered::Carry(carry), slices),
            bounds: rule.range_of(carry).interval(),
            label: result.label,
        };
        let rows = result.shape.dims[0].len;
        let outputs = Solution {
            clocks: output(Carry::Clocks, rows),
            stamps: output(Carry::Stamps, rows),
            updates: output(Carry::Updates, rows),
            states: (states > 0).then(|| output(Carry::States, states)),
            result,
        };
        let [earlier_keys, clocks, stamps, updates, states] = stores;
        let call = DeltaRule {
            queries,
            keys,
            values,
            fading,
            damping,
            table: &self.table(TableId::Function(rule.table))?,
            lowest: program.graph().tables[rule.table].lowest.into(),
            key_bits: rule.key_bits,
            weight_bits: rule.weight_bits,
            clock_bits: rule.clock_bits,
            course,
            earlier_keys,
            earlier: Carried { clocks, stamps, updates, states },
        };
        let Solution { result, clocks, stamps, updates, states } =
            self.backend.delta_rule(&call, &outputs)?;
        Ok((result, [Some(keys.clone()), Some(clocks), Some(stamps), Some(updates), states]))
    }
}

pub(crate) fn delta_operands<'t, B: Algebra>(
    circuit: &Circuit,
    tensors: &'t Tensors<B>,
) -> [&'t Tensor<B>; 5] {
    circuit.delta_operands.expect("the stage has a delta rule").map(|wire| kept(tensors, wire))
}

impl<B: Algebra> Pass<'_, B> {
    /// The result. What it carries goes to the cache, and waits here for its own hints.
    pub(super) fn delta_rule(
        &mut self,
        stage: usize,
        operands: [&Tensor<B>; 5],
        result: Output,
    ) -> Result<Tensor<B>> {
        let (backend, positions) = (self.prover.backend(), self.instance.lengths.positions());
        let rule = self.prover.program().stage(stage).delta_rule().expect("the stage has one");
        let names = rule.lookbacks().map(|(of, horizon)| (stage, of, horizon));
        let held = names.map(|name| self.cache.as_ref()?.get(name));
        let slots = |lookback: usize, horizon: Horizon| -> Vec<u32> {
            let first = held[lookback].map_or(0, |own| own.first);
            horizon.held_at(positions.start).map(|slice| (slice - first) as u32).collect()
        };
        // The keys, the stamps and the updates are dropped together, so they have the same slots.
        let [open, clock, state] = [0, 1, 4].map(|lookback| slots(lookback, names[lookback].2));
        let [clock, state] = [clock, state].map(|own| own.first().copied().unwrap_or(NO_SLICE));
        let texts = self.instance.positions().0.into_iter();
        let texts = texts.map(|text| Resumption { rows: text.len(), open: &open, clock, state });
        let stores = held.map(|own| own.map(|own| &own.slices));
        let lens = [0, 1, 4].map(|at| stores[at].map_or(0, |store| store.shape.dims[0].len));
        let course = Course::new(backend, rule.chunk, &Vec::from_iter(texts), lens)?;

        let (result, made) =
            self.prover.delta_rule(operands, (&course, course.endings()), stores, result)?;
        for (name, own) in names.into_iter().zip(&made) {
            if let Some((cache, own)) = self.cache.as_mut().zip(own.as_ref()) {
                cache.extend(backend, name, positions.clone(), own)?;
            }
        }
        let [_, carried @ ..] = made;
        self.carried = carried;
        Ok(result)
    }
}
