//! Proves a statement from a witness that has been edited.

use std::collections::{BTreeMap, HashMap};

use sworn_backend::{Forward, Label, Output, Tensor};
use sworn_math::{Interval, Shape};
use sworn_program::circuit::{Circuit, Source, TableId, Wire};
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::{Committed, Outline, Plan, Segment};
use sworn_verifier::{Layout, ProofOf, Provable, Rejection, Sections, Statement, protocol};

use super::liar::{Liar, Lie, Truth};
use crate::decoder::Decoder;
use crate::forward::{Pass, Tensors, kept};
use crate::past::{self, Note};
use crate::proof::responder::Responder;
use crate::proof::{History, Job, Shared, Witness};
use crate::tests::support::{self, Device, SEEDED};
use crate::{Prover, Randomness};

/// What an edit changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Tensor { stage: usize, wire: Wire },
    Counts(TableId),
}

type Edit<'a> = Box<dyn Fn(&mut [i128]) + 'a>;
type Exports = HashMap<Committed, Tensor<Device>>;

/// Edits apply to its last passage.
pub struct Forgery<'a, S = Statement> {
    prover: &'a Prover<Device>,
    pub statement: S,
    pub private: Vec<i64>,
    /// What the witness is computed from, where that is not the statement's text.
    pub witness_tokens: Option<Vec<u32>>,
    /// The passages of the statement's past.
    pub past: Vec<Note>,
    pub layout: Layout,
    pub randomness: Randomness,
    edits: Vec<(Target, Edit<'a>)>,
}

impl Forgery<'_> {
    /// Ends the text as the edited witness would, so that only the edit itself is false.
    pub fn with_its_own_last_token(mut self) -> Self {
        let head = self.prover.program().stages() - 1;
        let logits = self.entries(head, self.circuit(head).output());
        let last_row = logits.rchunks(self.prover.program().graph().vocabulary).next().unwrap();
        *self.statement.tokens.last_mut().unwrap() = support::greedy(last_row);
        self
    }

    pub fn verdict(&self) -> Result<(), Rejection> {
        self.verdict_with(&mut Truth)
    }

    pub fn verdict_with(&self, lie: &mut impl Lie) -> Result<(), Rejection> {
        support::verdict(self.prover, &self.proof(lie)).map(drop)
    }
}

impl<'a, S: Provable> Forgery<'a, S> {
    pub fn new(prover: &'a Prover<Device>, statement: &S) -> Self {
        Self {
            prover,
            statement: statement.clone(),
            private: vec![],
            witness_tokens: None,
            past: vec![],
            layout: support::layout(prover.program()),
            randomness: SEEDED,
            edits: vec![],
        }
    }

    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    pub fn edit(mut self, target: Target, edit: impl Fn(&mut [i128]) + 'a) -> Self {
        self.edits.push((target, Box::new(edit)));
        self
    }

    /// In the last passage.
    pub fn circuit(&self, stage: usize) -> Circuit<'a> {
        let outline = self.outline();
        let Plan { instance, .. } = outline.plans().last().unwrap();
        self.prover.program().lower(stage, instance.lengths, instance.rule, self.layout.method())
    }

    /// In the last passage, under a projection of zeros.
    pub fn entries(&self, stage: usize, wire: Wire) -> Vec<i128> {
        self.all_entries(stage).swap_remove(wire)
    }

    pub fn all_entries(&self, stage: usize) -> Vec<Vec<i128>> {
        let (outline, mut exports) = (self.outline(), self.inherited_exports());
        let runs = outline.plans().map(|plan| self.run(&plan, &mut exports, [0; 32]));
        let tensors = runs.reduce(|_, later| later).unwrap().swap_remove(stage);
        (0..tensors.len()).map(|wire| self.download(&tensors, wire)).collect()
    }

    pub fn proof(&self, lie: &mut impl Lie) -> Vec<u8> {
        let (Self { prover, statement, layout, randomness, .. }, key) = (self, &self.prover.key);
        let (header, notes) =
            key.header(statement, layout, self.past.clone(), *randomness).unwrap();
        let history = History::<Device>::alone(notes);
        let job = Job { private: &[], history, randomness: *randomness };
        let (notes, mut exports) = (&job.history.notes, self.inherited_exports());
        let (mut transcript, mut messages) = (Transcript::new(&header.to_bytes()), Vec::new());
        for plan in self.outline().plans() {
            let stages = self.run(&plan, &mut exports, [0; 32]);
            let wanted = plan.shared();
            let tensors = wanted.iter().map(|item| match item.0 {
                Committed::Boundary { stage } => {
                    (item, kept(&stages[stage], plan.circuit(stage).output()))
                }
                export => (item, &exports[&export]),
            });
            let mut shared = Shared::draw(&plan, notes, job.secrets(&plan, 0).unwrap());
            shared.commit(prover, &plan, &Vec::from_iter(tensors)).unwrap();
            transcript.absorb(shared.elements.as_flattened());

            let segments = (0..layout.segments.len()).map(|index| {
                let Some(segment) = plan.segment(index) else { return vec![] };
                let (fork, secrets) =
                    (transcript.fork(index), job.secrets(&plan, 1 + index).unwrap());
                let witness = self.witness(&segment, &stages, &exports);
                let honest = Responder::new(
                    prover,
                    &segment,
                    &shared,
                    notes,
                    witness,
                    fork.clone(),
                    secrets,
                );
                let projected = |projection| {
                    self.witness(
                        &segment,
                        &self.run(&plan, &mut exports.clone(), projection),
                        &exports,
                    )
                };
                let mut liar = Liar::new(honest, fork, lie, &projected);
                drop(protocol::segment(&segment, &mut liar).unwrap());
                liar.messages
            });
            messages.push((shared.elements.concat(), segments.collect::<Vec<_>>()));
        }
        let passages = messages.iter().map(|(shared, segments)| Sections {
            shared,
            segments: segments.iter().map(Vec::as_slice).collect(),
        });
        ProofOf { header, passages: passages.collect() }.to_bytes()
    }

    fn outline(&self) -> Outline<'_> {
        let commitment = self.prover.key.commitment();
        Outline::new(commitment, &self.statement, &self.layout, &past::passages(&self.past))
            .unwrap()
    }

    /// Those that the statement's own passages import.
    fn inherited_exports(&self) -> Exports {
        let (instance, mut prover) = (self.statement.instance(), self.prover.twin());
        let (text, past) =
            (self.witness_tokens.as_deref().unwrap_or(instance.tokens), instance.lengths.past);
        let history = History::new(&mut prover, self.past.clone(), text, past).unwrap();
        let mut exports = Exports::new();
        for (passage, stage) in
            (0..self.past.len()).flat_map(|at| prover.stages().map(move |stage| (at, stage)))
        {
            for (node, tensor) in history.exports(&prover, passage, stage, past).unwrap() {
                exports.insert(Committed::Export { passage, stage, node }, tensor);
            }
        }
        exports
    }

    /// Every tensor of every stage of a passage, with no range enforced. It adds its exports.
    fn run(
        &self,
        plan: &Plan,
        exports: &mut Exports,
        projection: [u8; 32],
    ) -> Vec<Tensors<Device>> {
        let (mut instance, backend) = (plan.instance, &*self.prover.backend);
        instance.tokens =
            &self.witness_tokens.as_deref().unwrap_or(instance.tokens)[..instance.tokens.len()];
        let (past, mut decoder) = (instance.lengths.past, Decoder::new());
        decoder.remember(self.prover, &instance.tokens[..past]).unwrap();
        let earlier = decoder.cache.before(past);
        let cache = (past > 0).then_some(&mut decoder.cache);
        let mut pass = Pass::of_instance(self.prover, instance, &self.private, cache);
        pass.projection = projection;
        let mut input = None;
        let run_stage = |stage| {
            let mut circuit = plan.circuit(stage);
            circuit.tensors.iter_mut().for_each(|tensor| tensor.limits = Interval::ALL);
            let mut tensors = vec![None; circuit.tensors.len()];
            for (wire, definition) in circuit.tensors.iter().enumerate() {
                let parts = match definition.source {
                    // The cache would not have the edits.
                    Source::Earlier { of, horizon, own } => {
                        let held = Some(horizon.held_at(past)).filter(|held| !held.is_empty());
                        let held = held.map(|held| {
                            earlier.slices(backend, (stage, of, horizon.cached()), held)
                        });
                        [held.map(Result::unwrap), own.map(|own| kept(&tensors, own).clone())]
                    }
                    _ => [
                        Some(
                            pass.compute(stage, &circuit, wire, &tensors, input.as_ref()).unwrap(),
                        ),
                        None,
                    ],
                };
                let entries = parts
                    .iter()
                    .flatten()
                    .flat_map(|part| backend.download(part).unwrap())
                    .collect();
                let target = Target::Tensor { stage, wire };
                tensors[wire] = Some(self.edited(plan, target, entries, definition.shape.clone()));
            }
            for (node, _) in plan.exported(stage) {
                let name = Committed::Export { passage: plan.before.len(), stage, node };
                exports.insert(name, kept(&tensors, circuit.remembered[&node]).clone());
            }
            input = Some(kept(&tensors, circuit.output()).clone());
            tensors
        };
        let stages = (0..plan.stages(self.layout.segments.len() - 1).end).map(run_stage).collect();
        backend.take_fault().unwrap();
        stages
    }

    fn edited(
        &self,
        plan: &Plan,
        target: Target,
        mut entries: Vec<i128>,
        shape: Shape,
    ) -> Tensor<Device> {
        let is_last = plan.instance.tokens.len() == self.statement.instance().tokens.len();
        let edits = self.edits.iter().filter(|(edited, _)| is_last && *edited == target);
        edits.for_each(|(_, edit)| edit(&mut entries));
        upload(self.prover, &entries, shape)
    }

    fn download(&self, tensors: &Tensors<Device>, wire: Wire) -> Vec<i128> {
        self.prover.backend.download(kept(tensors, wire)).unwrap()
    }

    /// A key that its own table lacks is counted in any other table that has it.
    fn witness(
        &self,
        segment: &Segment,
        stages: &[Tensors<Device>],
        exports: &Exports,
    ) -> Witness<Device> {
        let program = self.prover.program();
        let zeros = |table: &TableId| (*table, vec![0; segment.table_shape(*table).entries()]);
        let mut counts: BTreeMap<_, _> = segment.tables.iter().map(zeros).collect();
        let values: BTreeMap<_, _> =
            segment.tables.iter().map(|id| (*id, program.table(*id))).collect();
        let has = |table: TableId, row: i128, y: i128| {
            let value = || values[&table].as_ref().map_or(0, |values| values.row(row as usize));
            row >> program.table_bits(table) == 0 && y == value().into()
        };
        for stack in &segment.stacks {
            for (stage, lookup) in stack
                .stages
                .iter()
                .flat_map(|stage| stack.circuit.lookups.iter().map(move |lookup| (*stage, lookup)))
            {
                let ys = lookup.y.map(|y| self.download(&stages[stage], y));
                for (at, x) in self.download(&stages[stage], lookup.x).into_iter().enumerate() {
                    let row = x.saturating_sub(lookup.lowest.into());
                    let y = ys.as_ref().map_or(0, |ys| ys[at]);
                    let mut tables = [&lookup.table].into_iter().chain(&segment.tables);
                    if let Some(table) = tables.find(|table| has(**table, row, y)) {
                        counts.get_mut(table).unwrap()[row as usize] += 1;
                    }
                }
            }
        }
        let of_stage = |passage, stage| {
            let import = |node| {
                Some((node, exports.get(&Committed::Export { passage, stage, node })?.clone()))
            };
            Ok(program.remembered(stage).into_iter().filter_map(import).collect())
        };
        let mut witness =
            Witness::of_stages(segment, stages.iter().cloned().enumerate().collect(), of_stage)
                .unwrap();
        witness.committed.extend(counts.into_iter().map(|(table, counts)| {
            let counts = self.edited(
                &segment.plan,
                Target::Counts(table),
                counts,
                segment.table_shape(table),
            );
            (Committed::Counts(table), counts)
        }));
        witness.is_complete = true;
        witness
    }
}

pub fn upload(prover: &Prover<Device>, entries: &[i128], shape: Shape) -> Tensor<Device> {
    let bounds = Interval::around(entries.iter().copied());
    prover.backend.upload(entries, &Output { shape, bounds, label: Label::default() }).unwrap()
}
