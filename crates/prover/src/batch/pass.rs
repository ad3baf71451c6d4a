//! One pass of the model over rows of many texts.
//!
//! The rows lie one after another, and whatever is row by row runs on them all at once. Only pairs
//! tell the texts apart, and [`Group`]s compute those.

use std::collections::HashMap;

use sworn_backend::{Algebra, Ids, Output, Replay, Start, Tensor};
use sworn_program::circuit::{Circuit, Hint, Recipe, Source};
use sworn_program::{Horizon, Picks};

use super::groups::Group;
use super::inputs::{Inputs, StoreLens};
use super::lookbacks::Lookbacks;
use super::part::Part;
use crate::forward::{
    Lookback, Pass, Schedule, Task, Tensors, delta_operands, in_slices, kept, output_of,
};
use crate::{Interrupt, Prover, Result};

/// What later rows read of all texts.
type Stores<B> = HashMap<Lookback, Tensor<B>>;

/// What passes leave on the device.
pub(super) struct Resident<B: Algebra> {
    stores: Stores<B>,
    /// The last step's form, and its recording once a second step has had that form.
    form: Option<Vec<usize>>,
    replay: Option<Replay<B>>,
}

impl<B: Algebra> Default for Resident<B> {
    fn default() -> Self {
        Self { stores: Stores::new(), form: None, replay: None }
    }
}

impl<B: Algebra> Resident<B> {
    /// Adds the parts to the stores, and returns a row of logits for each that ends its text, if any
    /// does. Parts of one row must come first. It does not wait for the device.
    pub fn logits(
        &mut self,
        prover: &Prover<B>,
        parts: &[Part],
        lens: &StoreLens,
    ) -> Result<Option<Tensor<B>>> {
        let (backend, inputs) = (prover.backend(), Inputs::new(prover, parts, lens)?);
        let before = std::mem::replace(&mut self.form, inputs.form());
        let is_repeated = before.is_some() && before == self.form;
        if let Some(replay) = self.replay.as_ref().filter(|_| is_repeated)
            && let Some(logits) = replay(backend, &inputs.tensors())?
        {
            Interrupt::check()?;
            return Ok(Some(logits));
        }
        self.replay = None;
        let mut work = || run(prover, parts, &inputs, &mut self.stores);
        let stream;
        (stream, self.replay) =
            if is_repeated { backend.record(&inputs.tensors(), work)? } else { (work()?, None) };
        Ok((inputs.lengths.replies > 0).then_some(stream))
    }
}

/// What all stages of a kind have in common.
struct Kind<'a, B: Algebra> {
    circuit: Circuit<'a>,
    schedule: Schedule,
    groups: Vec<Group<'a, B>>,
}

struct Walk<'a, B: Algebra> {
    prover: &'a Prover<B>,
    pass: Pass<'a, B>,
    inputs: &'a Inputs<B>,
    stores: &'a mut Stores<B>,
}

/// The last stage's output. With no reply the head is left out.
fn run<B: Algebra>(
    prover: &Prover<B>,
    parts: &[Part],
    inputs: &Inputs<B>,
    stores: &mut Stores<B>,
) -> Result<Tensor<B>> {
    let (program, lengths) = (prover.program(), inputs.lengths);
    let pass = Pass::new(prover, &inputs.tokens, lengths, None);
    let mut walk = Walk { prover, pass, inputs, stores };
    let (mut kinds, mut stream) = (HashMap::new(), None);
    for stage in 0..program.stages() - usize::from(lengths.replies == 0) {
        let kind = kinds.entry(program.graph().stages[stage]).or_insert_with(|| {
            let circuit = program.lower_for_values(stage, lengths, None);
            let schedule = Schedule::keeping(&circuit, [circuit.output()]).chained(&circuit);
            let reaches = inputs.reaches.get(&program.stage(stage).window);
            Kind { groups: Group::all(prover, stage, &circuit, parts, reaches), circuit, schedule }
        });
        walk.pass.check_weights()?;
        let Kind { circuit, schedule, groups } = kind;
        let mut tensors: Tensors<B> = vec![None; circuit.tensors.len()];
        for task in &schedule.early {
            Interrupt::check()?;
            tensors[task.last()] = match Group::<B>::computes(circuit, task.wire) {
                true => walk.in_groups(stage, circuit, task, groups, &tensors)?,
                false => Some(walk.on_rows(stage, circuit, task, &tensors, stream.as_ref())?),
            };
            for &wire in &task.frees {
                tensors[wire] = None;
                groups.iter_mut().for_each(|group| group.free(wire));
            }
        }
        stream = Some(kept(&tensors, circuit.output()).clone());
    }
    Ok(stream.expect("a model has an embedding"))
}

impl<B: Algebra> Walk<'_, B> {
    fn on_rows(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        task: &Task,
        tensors: &Tensors<B>,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let (backend, program, inputs) =
            (self.prover.backend(), self.prover.program(), self.inputs);
        let (chain, at) = ((task.wire, &task.links[..]), |wire| kept(tensors, wire));
        let output = || output_of(program, stage, circuit, task.wire, |wire| at(wire).bounds);
        let node = circuit.tensors[task.wire].node;
        let first = match circuit.tensors[task.wire].source {
            Source::Gather(x, slices) => {
                backend.gather_ids(at(x), inputs.ids(slices), &output())?
            }
            Source::Rotation(_) => {
                let matrices = &inputs.rotations[&(program.graph().stages[stage], node)];
                self.pass.checked(matrices, &output())?
            }
            Source::Earlier { of, horizon, own: Some(x) } => {
                self.store((stage, of, horizon), at(x))?
            }
            Source::Pick(store, Picks::Recent { taps }) => {
                let slots = &inputs.lookbacks.recent[&taps];
                in_slices(at(store), 1, output(), |x, output| backend.gather_ids(x, slots, output))?
            }
            Source::Hint(Hint { recipe: Recipe::DeltaRule, .. }) => {
                self.delta_rule(stage, delta_operands(circuit, tensors), output())?
            }
            _ => return self.pass.compute_chain(stage, circuit, chain, tensors, input),
        };
        self.pass.follow(stage, circuit, chain, Start::Tensor(&first), tensors)
    }

    /// Puts the step's new slices in their store, and returns that.
    fn store(&mut self, name @ (.., horizon): Lookback, own: &Tensor<B>) -> Result<Tensor<B>> {
        let slots: &Ids<B> = match horizon {
            Horizon::Text => &self.inputs.slots,
            _ => &self.inputs.lookbacks.made[&horizon],
        };
        let store = self.prover.backend.scatter(self.stores.remove(&name), slots, own)?;
        Ok(self.stores.entry(name).or_insert(store).clone())
    }

    fn delta_rule(
        &mut self,
        stage: usize,
        operands: [&Tensor<B>; 5],
        result: Output,
    ) -> Result<Tensor<B>> {
        let rule = self.prover.program().stage(stage).delta_rule().expect("the stage has one");
        let names = rule.lookbacks().map(|(of, horizon)| (stage, of, horizon));
        let Lookbacks { made, courses, .. } = &self.inputs.lookbacks;
        let states = made.get(&Horizon::State(rule.chunk)).map_or(0, |slots| slots.len());
        let stores = names.map(|name| self.stores.get(&name));
        let (result, carried) =
            self.prover.delta_rule(operands, (&courses[&rule.chunk], states), stores, result)?;
        for (name, own) in names.into_iter().zip(carried) {
            own.map(|own| self.store(name, &own)).transpose()?;
        }
        Ok(result)
    }

    /// None for pairs, which each group keeps.
    fn in_groups(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        task: &Task,
        groups: &mut [Group<B>],
        tensors: &Tensors<B>,
    ) -> Result<Option<Tensor<B>>> {
        // The links of rows read other rows, so they wait until those of all groups are joined.
        let is_own = groups.len() == 1 || circuit.tensors[task.wire].shape.is_pairs();
        let (own, later) = task.links.split_at(if is_own { task.links.len() } else { 0 });
        let mut joined = None;
        for group in groups {
            let rows = group.compute(&mut self.pass, stage, circuit, (task.wire, own), tensors)?;
            joined = match (joined, rows) {
                (Some(before), Some(rows)) => Some(self.prover.backend.append(before, &rows)?),
                (_, rows) => rows,
            };
        }
        let follow = |rows| {
            self.pass.follow(stage, circuit, (task.wire, later), Start::Tensor(&rows), tensors)
        };
        joined.map(follow).transpose()
    }
}
