//! Proves a statement from a witness that has been edited.

use std::collections::BTreeMap;

use sworn_backend::{Forward, Label, Output, Tensor};
use sworn_math::{Interval, Shape};
use sworn_program::circuit::{Circuit, TableId, Wire};
use sworn_verifier::plan::{Committed, Plan, Segment};
use sworn_verifier::{Instance, Layout, ProofOf, Provable, Rejection, Statement, protocol};

use super::liar::{Liar, Lie, Truth};
use crate::forward::{Pass, Tensors, kept};
use crate::proof::responder::Responder;
use crate::proof::{Rows, Witness};
use crate::randomness::ScalarStream;
use crate::tests::support::{self, Device, SEEDED};
use crate::{Prover, Randomness};

/// What an edit changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Tensor { stage: usize, wire: Wire },
    Counts(TableId),
}

type Edit<'a> = Box<dyn Fn(&mut [i128]) + 'a>;

pub struct Forgery<'a, S = Statement> {
    prover: &'a Prover<Device>,
    pub statement: S,
    pub private: Vec<i64>,
    /// What the witness is computed from, where that is not the statement's text.
    pub witness_tokens: Option<Vec<u32>>,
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

    pub fn circuit(&self, stage: usize) -> Circuit<'a> {
        let Instance { lengths, decoding, .. } = self.statement.instance();
        self.prover.program().lower(stage, lengths, decoding, self.layout.digit_bits as u32)
    }

    pub fn entries(&self, stage: usize, wire: Wire) -> Vec<i128> {
        self.download(&self.run()[stage], wire)
    }

    pub fn proof(&self, lie: &mut impl Lie) -> Vec<u8> {
        let Self { prover, statement, layout, .. } = self;
        let plan =
            Plan { commitment: prover.key.commitment(), instance: statement.instance(), layout };
        let stages = self.run();
        let secrets = |purpose| ScalarStream::new(&self.randomness.seed(purpose).unwrap(), &[]);
        let output = |stage: usize| kept(&stages[stage], self.circuit(stage).output()).clone();
        let outputs: Vec<_> = (0..stages.len() - 1).map(output).collect();
        let tiling = plan.boundary_tiling();
        let tiled: Vec<_> = outputs.iter().map(|tensor| (tensor, &tiling)).collect();
        let blinders = secrets(0).take(tiled.len() * tiling.tiles());
        let rows = Rows { points: prover.commit(&plan, &tiled, &blinders).unwrap(), blinders };
        let mut shared = statement.transcript(layout);
        shared.absorb(rows.points.as_flattened());

        let segments = (0..layout.segments.len()).map(|index| {
            let segment = plan.segment(index);
            let witness = self.witness(&segment, &stages);
            let (transcript, secrets) = (shared.fork(index), secrets(1 + index));
            let honest =
                Responder::new(prover, &segment, &rows, &witness, transcript.clone(), secrets);
            let mut liar = Liar::new(honest, transcript, lie);
            drop(protocol::segment(&segment, &rows.points, &mut liar).unwrap());
            liar.messages
        });
        let segments: Vec<_> = segments.collect();
        let (statement, layout) = (statement.clone(), layout.clone());
        let segments = segments.iter().map(Vec::as_slice).collect();
        ProofOf { statement, layout, boundaries: rows.points.as_flattened(), segments }.to_bytes()
    }

    /// Every tensor of every stage, with no range enforced.
    fn run(&self) -> Vec<Tensors<Device>> {
        let mut instance = self.statement.instance();
        instance.tokens = self.witness_tokens.as_deref().unwrap_or(instance.tokens);
        let mut pass = Pass::of_instance(self.prover, instance, &self.private);
        let mut input = None;
        let run_stage = |stage| {
            let mut circuit = self.circuit(stage);
            circuit.tensors.iter_mut().for_each(|tensor| tensor.limits = Interval::ALL);
            let mut tensors = vec![None; circuit.tensors.len()];
            for wire in 0..tensors.len() {
                let tensor = pass.compute(stage, &circuit, wire, &tensors, input.as_ref()).unwrap();
                let entries = self.prover.backend.download(&tensor).unwrap();
                tensors[wire] =
                    Some(self.edited(Target::Tensor { stage, wire }, entries, tensor.shape));
            }
            input = Some(kept(&tensors, circuit.output()).clone());
            tensors
        };
        let stages = (0..self.prover.program().stages()).map(run_stage).collect();
        self.prover.backend.take_fault().unwrap();
        stages
    }

    fn edited(&self, target: Target, mut entries: Vec<i128>, shape: Shape) -> Tensor<Device> {
        let edits = self.edits.iter().filter(|(edited, _)| *edited == target);
        edits.for_each(|(_, edit)| edit(&mut entries));
        upload(self.prover, &entries, shape)
    }

    fn download(&self, tensors: &Tensors<Device>, wire: Wire) -> Vec<i128> {
        self.prover.backend.download(kept(tensors, wire)).unwrap()
    }

    /// A key that its own table lacks is counted in any other table that has it.
    fn witness(&self, segment: &Segment, stages: &[Tensors<Device>]) -> Witness<Device> {
        let zeros = |table: &TableId| (*table, vec![0; segment.table_shape(*table).entries()]);
        let mut counts: BTreeMap<_, _> = segment.tables.iter().map(zeros).collect();
        let has = |table: TableId, row: i128, y: i128| match table {
            TableId::Range { bits } => row >> bits == 0 && y == 0,
            TableId::Function(table) => {
                let table = &self.prover.program().graph().tables[table];
                row >> table.bits == 0 && y == table.row(row as usize).into()
            }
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
        let mut witness =
            Witness::without_counts(segment, stages.iter().cloned().enumerate().collect());
        witness.committed.extend(counts.into_iter().map(|(table, counts)| {
            let counts = self.edited(Target::Counts(table), counts, segment.table_shape(table));
            (Committed::Counts(table), counts)
        }));
        witness
    }
}

pub fn upload(prover: &Prover<Device>, entries: &[i128], shape: Shape) -> Tensor<Device> {
    let bounds = Interval::around(entries.iter().copied());
    prover.backend.upload(entries, &Output { shape, bounds, label: Label::default() }).unwrap()
}
