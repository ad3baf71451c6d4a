//! A key's weights and tables on a device.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use sworn_backend::{Algebra, Label, Output, Tensor};
use sworn_math::{Axis, Interval, Shape};
use sworn_program::circuit::{Lengths, TableId};
use sworn_program::{Decay, NodeId, Op, Program};
use sworn_verifier::{Layout, Provable, Statement};

use crate::batch::Batch;
use crate::decoder::Recent;
use crate::generators::GeneratorCache;
use crate::planner::Sizes;
use crate::{Earlier, Interrupt, Key, Planner, Profile, Result};

/// Each temperature has a table of its own, so old ones must go.
const MOST_TABLES: usize = 64;

/// It runs one generation or proof at a time, since a device keeps one record of faults.
pub struct Prover<B: Algebra> {
    pub(crate) backend: Arc<B>,
    pub(crate) key: Arc<Key>,
    /// Those of some stages. The others go to the device each time that they are needed.
    pub(crate) weights: BTreeMap<usize, Vec<Tensor<B>>>,
    /// Whether another prover holds them too, so that to drop one would free nothing.
    pub(crate) shares_weights: bool,
    /// With every row written out.
    tables: Arc<Mutex<HashMap<TableId, Tensor<B>>>>,
    /// The program's, by kind and node. A step that had to upload them could not be recorded.
    constants: Arc<HashMap<(usize, NodeId), Tensor<B>>>,
    pub(crate) recent: Recent<B>,
    /// What was free before any weight was loaded, or the limit that was set.
    pub(crate) memory: usize,
    /// The texts that are being generated together.
    pub(crate) batch: Batch<B>,
    /// The bytes that they hold.
    pub(crate) set_aside: usize,
    sizes: Sizes,
    generators: Arc<GeneratorCache<B>>,
}

fn upload_constants<B: Algebra>(
    backend: &B,
    program: &Program,
) -> Result<HashMap<(usize, NodeId), Tensor<B>>> {
    let mut constants = HashMap::new();
    for (stage, kind) in program.graph().stages.iter().enumerate() {
        for (id, node) in program.stage(stage).nodes.iter().enumerate() {
            let Op::Constant { values, .. } = &node.op else { continue };
            let Entry::Vacant(place) = constants.entry((*kind, id)) else { continue };
            let shape = program.shape(stage, id, Lengths::NONE);
            let bounds = Interval::around(values.iter().map(|value| (*value).into()));
            place.insert(backend.upload(values, &Output { shape, bounds, label: Label::LAST })?);
        }
    }
    Ok(constants)
}

impl<B: Algebra> Prover<B> {
    pub fn load(backend: B, key: Arc<Key>) -> Result<Self> {
        let memory = backend.free_bytes()? as usize;
        let (weights, tables, batch, sizes) = Default::default();
        let prover = Self {
            constants: Arc::new(upload_constants(&backend, key.commitment().program())?),
            backend: Arc::new(backend),
            key,
            weights,
            tables,
            memory,
            generators: Arc::new(GeneratorCache::new()),
            batch,
            sizes,
            recent: Recent::default(),
            set_aside: 0,
            shares_weights: false,
        };
        for table in 0..prover.program().graph().tables.len() {
            prover.table(TableId::Function(table))?;
        }
        Ok(prover)
    }

    /// One on the same device with the same tables and generators, and no weights.
    pub(crate) fn twin(&self) -> Self {
        Self {
            backend: Arc::clone(&self.backend),
            key: Arc::clone(&self.key),
            weights: BTreeMap::new(),
            shares_weights: false,
            tables: Arc::clone(&self.tables),
            constants: Arc::clone(&self.constants),
            recent: Recent::default(),
            memory: self.memory,
            batch: Batch::default(),
            set_aside: 0,
            sizes: Arc::clone(&self.sizes),
            generators: Arc::clone(&self.generators),
        }
    }

    /// One that shares the weights too, and leaves so many bytes to other work.
    pub(crate) fn twin_with_weights(&self, set_aside: usize) -> Self {
        Self { weights: self.weights.clone(), shares_weights: true, set_aside, ..self.twin() }
    }

    pub fn profile(&self) -> Profile {
        Profile {
            name: self.backend.name(),
            has_own_memory: B::HAS_OWN_MEMORY,
            memory: self.memory,
        }
    }

    /// For the memory that the batch leaves.
    pub fn planner(&self) -> Planner<'_> {
        let mut planner = Planner::new(self.key.commitment(), self.profile());
        planner.sizes = Arc::clone(&self.sizes);
        planner.beside(self.set_aside)
    }

    /// A layout that fits in the memory at hand, and in the verifier's budget.
    pub fn layout(&self, statement: &impl Provable) -> Result<Layout> {
        self.planner().layout(statement)
    }

    /// The same, with the passages of the past known.
    pub(crate) fn layout_after(
        &self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<Layout> {
        Ok(self.planner().plan_after(statement, earlier)?.layout)
    }

    /// Keeps later work within so many bytes of the device, the weights included.
    pub fn limit_memory(&mut self, bytes: u64) {
        self.memory = self.memory.min(bytes as usize);
        self.backend.limit_memory(self.memory as u64);
        self.batch.forget_plan();
    }

    /// Loads the weights and generators that the proof of such a statement would otherwise load.
    pub fn prepare(&mut self, statement: &Statement) -> Result<()> {
        self.key.admit(statement.rule())?;
        let layout = self.layout(statement)?;
        self.load_generators(layout.row_bits)?;
        self.keep_weights_to_decode(statement.tokens.len())
    }

    pub fn backend(&self) -> &B {
        &self.backend
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    pub(crate) fn program(&self) -> &Program {
        self.key.commitment().program()
    }

    pub(crate) fn stages(&self) -> Range<usize> {
        0..self.program().stages()
    }

    /// Leaves the weights of exactly these stages on the device. All work starts with this.
    pub(crate) fn keep_weights(&mut self, stages: Range<usize>) -> Result<()> {
        self.key.check_unchanged()?;
        // Work that ended in another error may have left a fault.
        self.backend.take_fault()?;
        self.weights.retain(|stage, _| self.shares_weights || stages.contains(stage));
        for stage in stages {
            if !self.weights.contains_key(&stage) {
                Interrupt::check()?;
                let shapes = self.program().weight_shapes(stage).into_iter().enumerate();
                let weights = shapes.map(|(slot, shape)| self.weight(stage, slot, &shape));
                self.weights.insert(stage, weights.collect::<Result<_>>()?);
            }
        }
        Ok(())
    }

    /// Keeps those that fit beside the cache of so long a text.
    pub(crate) fn keep_weights_to_decode(&mut self, tokens: usize) -> Result<()> {
        self.keep_weights(self.planner().stages_kept_in_decoding(tokens, self.stages()))
    }

    pub(crate) fn weight(&self, stage: usize, slot: usize, shape: &Shape) -> Result<Tensor<B>> {
        if let Some(weights) = self.weights.get(&stage) {
            return Ok(weights[slot].clone());
        }
        self.key.check_unchanged()?;
        let _span = tracing::info_span!("load").entered();
        Ok(self.backend.upload_weight(&self.key.weights(stage)[slot], shape)?)
    }

    /// The values of a table that has any.
    pub(crate) fn table(&self, id: TableId) -> Result<Tensor<B>> {
        let mut tables = self.tables.lock().expect("no thread panicked with the tables");
        if let Some(rows) = tables.get(&id) {
            return Ok(rows.clone());
        }
        if tables.len() >= MOST_TABLES {
            tables.retain(|id, _| matches!(id, TableId::Function(_)));
        }
        let table = self.program().table(id).expect("only a range has no values");
        let rows: Vec<_> =
            (0..1 << table.bits).into_par_iter().map(|row| table.row(row) as i32).collect();
        let (shape, last) = (Shape::new([(Axis(2), rows.len())]), rows[rows.len() - 1]);
        let bounds = Interval::around(table.values.iter().chain([&last]).map(|row| (*row).into()));
        let rows =
            self.backend.upload(&rows, &Output { shape, bounds, label: Label::default() })?;
        Ok(tables.entry(id).or_insert(rows).clone())
    }

    /// None for a node that is no constant.
    pub(crate) fn constant(&self, stage: usize, node: NodeId) -> Option<&Tensor<B>> {
        self.constants.get(&(self.program().graph().stages[stage], node))
    }

    /// A decay's rows up to a quarter of zeros.
    pub(crate) fn short_table(&self, decay: Decay) -> Result<Tensor<B>> {
        self.table(TableId::Decay { decay, bits: decay.short_bits() })
    }

    /// At least `count` generators.
    pub(crate) fn generators(&self, count: usize) -> Result<Arc<B::Generators>> {
        self.generators.at_least(self.backend(), count)
    }

    /// Makes ready the generators for the weights' rows, and for rows of so many bits.
    pub(crate) fn load_generators(&self, row_bits: usize) -> Result<()> {
        self.generators(1 << row_bits.max(self.key.commitment().row_bits())).map(drop)
    }
}
