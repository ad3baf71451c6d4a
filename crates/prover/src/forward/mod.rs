//! Computes a circuit's tensors. Generation and the witness share this code, so they agree.

pub(crate) mod bounds;
mod cache;
mod candidates;
mod delta_rule;
mod hints;
mod links;
mod on_host;
mod operations;
mod routing;
mod schedule;

use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use cache::{Cache, Lookback};
pub(crate) use delta_rule::delta_operands;
pub(crate) use operations::{in_slices, is_joined, output_of, rotation_entries};
pub(crate) use routing::SpreadWires;
pub(crate) use schedule::{Schedule, Task, read_by};
use sworn_backend::{Algebra, Label, Tensor};
use sworn_program::Rule;
use sworn_program::circuit::{Circuit, Lengths, Wire};
use sworn_verifier::Instance;

use crate::{Error, Interrupt, Prover, Result};

/// A prompt goes through in runs of this many tokens, which bounds the memory that pairs take.
pub(crate) const PROMPT_ROWS: usize = 512;

/// A stage's tensors. Those that the schedule does not keep are `None`.
pub(crate) type Tensors<B> = Vec<Option<Tensor<B>>>;

/// A circuit for values alone, its schedule, and the tensors that are wanted of it.
type Lowered<'a> = (Circuit<'a>, Schedule, Vec<Wire>);

/// Runs stages on the same rows.
pub(crate) struct Pass<'a, B: Algebra> {
    prover: &'a Prover<B>,
    instance: Instance<'a>,
    private: &'a [i64],
    cache: Option<&'a mut Cache<B>>,
    /// The seed that late tensors are made from.
    pub projection: [u8; 32],
    /// For each kind and wire: public tensors are the same in each stage of a kind.
    public: HashMap<(usize, usize), Tensor<B>>,
    /// For each kind, what [`output`](Self::output) runs.
    outputs: HashMap<usize, Rc<Lowered<'a>>>,
    /// Each [`Carry`](sworn_program::Carry) of the last delta rule.
    carried: [Option<Tensor<B>>; 4],
}

impl<'a, B: Algebra> Pass<'a, B> {
    /// `tokens` start where the text does.
    pub fn new(
        prover: &'a Prover<B>,
        tokens: &'a [u32],
        lengths: Lengths,
        cache: Option<&'a mut Cache<B>>,
    ) -> Self {
        Self::of_instance(prover, Instance::new(tokens, lengths, Rule::GREEDY), &[], cache)
    }

    pub fn of_instance(
        prover: &'a Prover<B>,
        instance: Instance<'a>,
        private: &'a [i64],
        cache: Option<&'a mut Cache<B>>,
    ) -> Self {
        let (public, outputs, carried) = Default::default();
        Self { prover, instance, private, cache, projection: [0; 32], public, outputs, carried }
    }

    /// Leaves the late tensors out.
    pub fn run(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        schedule: &Schedule,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensors<B>> {
        let mut tensors = vec![None; circuit.tensors.len()];
        self.run_tasks(stage, circuit, &schedule.early, &mut tensors, input).map(|()| tensors)
    }

    pub fn run_tasks(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        tasks: &[Task],
        tensors: &mut Tensors<B>,
        input: Option<&Tensor<B>>,
    ) -> Result<()> {
        self.check_weights()?;
        for task in tasks {
            Interrupt::check()?;
            let chain = (task.wire, &task.links[..]);
            tensors[task.last()] = Some(self.compute_chain(stage, circuit, chain, tensors, input)?);
            task.frees.iter().for_each(|wire| tensors[*wire] = None);
        }
        Ok(())
    }

    /// Reading the map of a file that has been cut short would end the process.
    pub fn check_weights(&self) -> Result<()> {
        if B::HAS_OWN_MEMORY { Ok(()) } else { self.prover.key.check_unchanged() }
    }

    /// A stage's output, with nothing that only a proof needs.
    pub fn output(&mut self, stage: usize, input: Option<&Tensor<B>>) -> Result<Tensor<B>> {
        Ok(self.output_and_remembered(stage, input)?.swap_remove(0))
    }

    /// The last stage's output, after all the others.
    pub fn logits(&mut self) -> Result<Tensor<B>> {
        let embedded = self.output(0, None)?;
        self.prover.stages().skip(1).try_fold(embedded, |x, stage| self.output(stage, Some(&x)))
    }

    /// A stage's output, and then the tensors that later tokens read.
    pub fn output_and_remembered(
        &mut self,
        stage: usize,
        input: Option<&Tensor<B>>,
    ) -> Result<Vec<Tensor<B>>> {
        let program = self.prover.program();
        let lowered = self.outputs.entry(program.graph().stages[stage]).or_insert_with(|| {
            let (lengths, packing) = (self.instance.lengths, self.instance.rule.packing);
            let circuit = program.lower_for_values(stage, lengths, packing);
            let remembered = circuit.remembered.values().copied();
            let wires: Vec<_> = [circuit.output()].into_iter().chain(remembered).collect();
            let schedule = Schedule::keeping(&circuit, wires.iter().copied()).chained(&circuit);
            Rc::new((circuit, schedule, wires))
        });
        let (circuit, schedule, wires) = &*Rc::clone(lowered);
        let tensors = self.run(stage, circuit, schedule, input)?;
        Ok(wires.iter().map(|wire| kept(&tensors, *wire).clone()).collect())
    }

    pub fn finish(self) -> Result<()> {
        self.prover.check_ranges()
    }
}

impl<B: Algebra> Prover<B> {
    /// Waits for the device, and reports the first tensor that left its range.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let fault = self.backend.take_fault()?;
        self.key.check_unchanged()?;
        let Some(Label { stage, node }) = fault else { return Ok(()) };
        let program = self.program();
        let nodes = &program.stage(stage as usize).nodes;
        let tensor = nodes[node as usize].name.clone();
        Err(Error::OutOfRange { stage: program.stage_name(stage as usize), tensor })
    }
}

/// A tensor that the schedule has kept.
pub(crate) fn kept<B: Algebra>(tensors: &Tensors<B>, wire: Wire) -> &Tensor<B> {
    tensors[wire].as_ref().expect("the schedule keeps a tensor while it is needed")
}
