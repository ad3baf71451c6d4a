//! The tensors that a segment's proof reads.

use std::collections::{BTreeMap, HashMap};

use sworn_backend::{Algebra, Label, Output, Tensor};
use sworn_math::Interval;
use sworn_program::Remembered;
use sworn_program::circuit::{TableId, Wire};
use sworn_verifier::plan::{Committed, Segment, Stack};

use super::History;
use crate::forward::{Pass, Schedule, Tensors, kept};
use crate::{Prover, Result};

pub(crate) struct Witness<B: Algebra> {
    stages: BTreeMap<usize, Tensors<B>>,
    pub committed: HashMap<Committed, Tensor<B>>,
    /// Whether it has the late tensors and the counts.
    pub is_complete: bool,
}

impl<B: Algebra> Witness<B> {
    /// All that does not depend on the projection. `stream` is the output of the stage before.
    pub fn compute(
        prover: &Prover<B>,
        segment: &Segment,
        private: &[i64],
        history: &mut History<B>,
        mut stream: Option<Tensor<B>>,
    ) -> Result<Self> {
        let _span = tracing::info_span!("witness").entered();
        let schedules = schedules(segment);
        let mut in_order = BTreeMap::new();
        for (stack, schedule) in segment.stacks.iter().zip(&schedules) {
            in_order.extend(stack.stages.iter().map(|stage| (*stage, (&stack.circuit, schedule))));
        }

        let mut pass = Pass::of_instance(prover, segment.plan.instance, private, history.cache());
        let mut stages = BTreeMap::new();
        for (stage, (circuit, schedule)) in in_order {
            let tensors = pass.run(stage, circuit, schedule, stream.as_ref())?;
            stream = Some(kept(&tensors, circuit.output()).clone());
            stages.insert(stage, tensors);
        }
        pass.finish()?;
        let past = segment.plan.lengths().past;
        Self::of_stages(segment, stages, |passage, stage| {
            history.exports(prover, passage, stage, past)
        })
    }

    /// `exports` gives what is imported of an earlier passage for a stage.
    pub fn of_stages(
        segment: &Segment,
        stages: BTreeMap<usize, Tensors<B>>,
        exports: impl Fn(usize, usize) -> Result<Vec<(Remembered, Tensor<B>)>>,
    ) -> Result<Self> {
        let mut committed = HashMap::new();
        for passage in 0..segment.plan.before.len() {
            for &stage in segment.stacks.iter().flat_map(|stack| &stack.stages) {
                for (node, import) in exports(passage, stage)? {
                    committed.insert(Committed::Export { passage, stage, node }, import);
                }
            }
        }
        let mut witness = Self { stages, committed, is_complete: false };
        witness.name_committed(segment);
        Ok(witness)
    }

    /// Adds the late tensors and the counts.
    pub fn complete(
        &mut self,
        prover: &Prover<B>,
        segment: &Segment,
        projection: [u8; 32],
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_complete, true) {
            return Ok(());
        }
        let _span = tracing::info_span!("witness").entered();
        let mut pass = Pass::of_instance(prover, segment.plan.instance, &[], None);
        pass.projection = projection;
        for (stack, schedule) in segment.stacks.iter().zip(schedules(segment)) {
            for stage in &stack.stages {
                let tensors = self.stages.get_mut(stage).expect("each stage has run");
                pass.run_tasks(*stage, &stack.circuit, &schedule.late, tensors, None)?;
            }
        }
        self.name_committed(segment);
        for &table in &segment.tables {
            let counts = self.count(prover, segment, table)?;
            self.committed.insert(Committed::Counts(table), counts);
        }
        pass.finish()
    }

    fn name_committed(&mut self, segment: &Segment) {
        for stack in &segment.stacks {
            for &stage in &stack.stages {
                let tensors = self.stages[&stage].iter().enumerate();
                self.committed.extend(tensors.filter_map(|(wire, tensor)| {
                    Some((segment.committed(stack, stage, wire)?, tensor.clone()?))
                }));
            }
        }
    }

    pub fn committed(&self, name: Committed) -> &Tensor<B> {
        &self.committed[&name]
    }

    /// A stage's output, if the segment makes or reads it.
    pub fn output(&self, stage: usize) -> Option<&Tensor<B>> {
        self.committed.get(&Committed::Boundary { stage })
    }

    pub fn tensor(&self, stage: usize, wire: Wire) -> &Tensor<B> {
        kept(&self.stages[&stage], wire)
    }

    /// A tensor in each of the stack's stages.
    pub fn stacked(&self, stack: &Stack, wire: Wire) -> Vec<&Tensor<B>> {
        stack.stages.iter().map(|stage| self.tensor(*stage, wire)).collect()
    }

    fn count(&self, prover: &Prover<B>, segment: &Segment, table: TableId) -> Result<Tensor<B>> {
        let mut columns = Vec::new();
        for stack in &segment.stacks {
            for lookup in stack.circuit.lookups.iter().filter(|lookup| lookup.table == table) {
                columns
                    .extend(self.stacked(stack, lookup.x).into_iter().map(|x| (x, lookup.lowest)));
            }
        }
        let keys: usize = columns.iter().map(|(keys, _)| keys.shape.entries()).sum();
        let bounds = Interval::new(0, keys as i128);
        let output = Output { shape: segment.table_shape(table), bounds, label: Label::default() };
        Ok(prover.backend.count(&columns, &output)?)
    }
}

fn schedules(segment: &Segment) -> Vec<Schedule> {
    segment.stacks.iter().map(|stack| Schedule::for_proof(&stack.circuit)).collect()
}
