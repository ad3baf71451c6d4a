//! Computes a circuit's tensors. Generation and the witness share this code, so they agree.

pub(crate) mod bounds;
mod operations;
mod sampling;
mod schedule;

use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use schedule::Schedule;
use sworn_backend::{Algebra, Label, Tensor};
use sworn_program::Decoding;
use sworn_program::circuit::{Circuit, Lengths, Wire};
use sworn_verifier::Instance;

use crate::{Error, Interrupt, Prover, Result};

/// A stage's tensors. Those that the schedule does not keep are `None`.
pub(crate) type Tensors<B> = Vec<Option<Tensor<B>>>;

/// For each stage and `Earlier` tensor, its rows so far.
pub(crate) type Cache<B> = HashMap<(usize, Wire), Tensor<B>>;

/// Runs stages on the same rows.
pub(crate) struct Pass<'a, B: Algebra> {
    prover: &'a Prover<B>,
    instance: Instance<'a>,
    private: &'a [i64],
    cache: Option<&'a mut Cache<B>>,
    /// For each kind and node: public tensors are the same in each stage of a kind.
    public: HashMap<(usize, usize), Tensor<B>>,
    /// For each kind, what [`output`](Self::output) runs.
    outputs: HashMap<usize, Rc<(Circuit<'a>, Schedule)>>,
}

impl<'a, B: Algebra> Pass<'a, B> {
    /// `tokens` are those of the rows.
    pub fn new(
        prover: &'a Prover<B>,
        tokens: &'a [u32],
        lengths: Lengths,
        cache: Option<&'a mut Cache<B>>,
    ) -> Self {
        let instance = Instance { tokens, lengths, decoding: Decoding::Greedy, public: &[] };
        Self { cache, ..Self::of_instance(prover, instance, &[]) }
    }

    pub fn of_instance(prover: &'a Prover<B>, instance: Instance<'a>, private: &'a [i64]) -> Self {
        let (public, outputs) = Default::default();
        Self { prover, instance, private, cache: None, public, outputs }
    }

    pub fn run(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        schedule: &Schedule,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensors<B>> {
        let mut tensors = vec![None; circuit.tensors.len()];
        if !B::HAS_OWN_MEMORY {
            // Reading the map of a file that has been cut short would end the process.
            self.prover.key.check_unchanged()?;
        }
        for step in &schedule.steps {
            Interrupt::check()?;
            tensors[step.wire] = Some(self.compute(stage, circuit, step.wire, &tensors, input)?);
            step.frees.iter().for_each(|wire| tensors[*wire] = None);
        }
        Ok(tensors)
    }

    /// A stage's output, with nothing that only a proof needs.
    pub fn output(&mut self, stage: usize, input: Option<&Tensor<B>>) -> Result<Tensor<B>> {
        let program = self.prover.program();
        let lowered = self.outputs.entry(program.graph().stages[stage]).or_insert_with(|| {
            let circuit = program.lower_for_values(stage, self.instance.lengths);
            let schedule = Schedule::for_output(&circuit);
            Rc::new((circuit, schedule))
        });
        let (circuit, schedule) = &*Rc::clone(lowered);
        Ok(kept(&self.run(stage, circuit, schedule, input)?, circuit.output()).clone())
    }

    /// Waits for the device, and reports the first tensor that left its range.
    pub fn finish(self) -> Result<()> {
        let fault = self.prover.backend.take_fault()?;
        self.prover.key.check_unchanged()?;
        let Some(Label { stage, node }) = fault else { return Ok(()) };
        let program = self.prover.program();
        let nodes = &program.stage(stage as usize).nodes;
        let tensor = nodes[node as usize].name.clone();
        Err(Error::OutOfRange { stage: program.stage_name(stage as usize), tensor })
    }
}

/// A tensor that the schedule has kept.
pub(crate) fn kept<B: Algebra>(tensors: &Tensors<B>, wire: Wire) -> &Tensor<B> {
    tensors[wire].as_ref().expect("the schedule keeps a tensor while it is needed")
}
