//! The prover behind trait objects, so that the public types name no back end.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use sworn_backend::{Algebra, Weight};
use sworn_program::Program;
use sworn_prover::crew::Worker;
use sworn_prover::{
    Blinding, Earlier, Key, KeyWriter, MatrixPairs, Progress, Prover, Randomness, Result, Scores,
};
use sworn_verifier::{Description, Layout, Statement, TensorStatement, Verified};

#[derive(Debug, thiserror::Error)]
pub(super) enum CommitError {
    #[error(transparent)]
    Model(#[from] sworn_models::Error),
    #[error(transparent)]
    Prover(#[from] sworn_prover::Error),
}

pub(super) type Committed = std::result::Result<Vec<u8>, CommitError>;

/// The weight of a stage and a slot.
type Weights<'a> = &'a dyn Fn(usize, usize) -> std::result::Result<Weight, sworn_models::Error>;

/// A worker of a crew, from an order to its reply.
pub(super) type Obey = Box<dyn FnMut(&[u8]) -> Result<Vec<u8>> + Send>;

pub(super) trait Backend: std::any::Any + Send + Sync {
    fn name(&self) -> String;

    fn free_bytes(&self) -> Result<u64>;

    /// Writes the key, and returns the commitment's file. It holds one weight at a time.
    fn commit(
        &self,
        program: &Program,
        description: &Description,
        weight: Weights,
        blinding: Blinding,
        key: &mut dyn Write,
    ) -> Committed;

    fn load(self: Box<Self>, key: Arc<Key>) -> Result<Box<dyn Engine>>;

    fn prove_products(&self, pairs: &MatrixPairs) -> Result<Duration>;
}

pub(super) trait Engine: Send {
    fn peak_bytes(&self) -> Option<u64>;
    fn limit_memory(&mut self, bytes: u64);
    fn prepare(&mut self, statement: &Statement) -> Result<()>;
    fn make_room(&mut self, statement: &Statement, earlier: Option<&Earlier>) -> Result<Layout>;
    fn keys(&self, statement: &Statement, layout: &Layout) -> Result<u64>;
    fn generate(
        &mut self,
        statement: Statement,
        on_token: &mut dyn FnMut(u32),
    ) -> Result<Statement>;
    fn check_provable(&mut self, request: &Statement) -> Result<()>;
    fn check_fits(&mut self, request: &Statement) -> Result<()>;
    fn join(&mut self, ticket: u64, request: Statement);
    fn leave(&mut self, ticket: u64);
    fn step(&mut self) -> Vec<(u64, Progress)>;
    fn prove(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
        layout: &Layout,
    ) -> Result<Vec<u8>>;
    fn vouch_for(&mut self, earlier: &Earlier, statement: &Statement) -> Result<Verified>;
    /// Fills in the outputs, and proves them.
    fn prove_tensors(
        &mut self,
        statement: &mut TensorStatement,
        private: &[i64],
    ) -> Result<Vec<u8>>;
    fn score(&mut self, windows: &[&[u32]]) -> Result<Scores>;
    fn into_worker(self: Box<Self>) -> Obey;
}

trait Profiled: Algebra<Generators: Send + Sync> + 'static {
    /// Logs the time that each kernel took since the last call, if the user asked for that.
    fn log_profile(&self) {}
}

impl Profiled for sworn_cpu::Cpu {}

#[cfg(feature = "cuda")]
impl Profiled for sworn_cuda::Cuda {
    fn log_profile(&self) {
        if let Ok(Some(table)) = self.take_profile() {
            table.lines().for_each(|line| tracing::info!("{line}"));
        }
    }
}

impl<B: Profiled> Backend for B {
    fn name(&self) -> String {
        sworn_backend::Forward::name(self)
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(sworn_backend::Forward::free_bytes(self)?)
    }

    fn commit(
        &self,
        program: &Program,
        description: &Description,
        weight: Weights,
        blinding: Blinding,
        key: &mut dyn Write,
    ) -> Committed {
        let _span = tracing::info_span!("commit").entered();
        let mut writer = KeyWriter::new(self, program, blinding, key)?;
        while let Some((stage, slot)) = writer.next_weight() {
            tracing::info!(done = stage, total = program.stages());
            writer.push(&weight(stage, slot)?)?;
        }
        self.log_profile();
        Ok(writer.finish(description)?)
    }

    fn load(self: Box<Self>, key: Arc<Key>) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Prover::load(*self, key)?))
    }

    fn prove_products(&self, pairs: &MatrixPairs) -> Result<Duration> {
        pairs.prove_products(self)
    }
}

impl<B: Profiled> Engine for Prover<B> {
    fn peak_bytes(&self) -> Option<u64> {
        self.backend().peak_bytes()
    }

    fn limit_memory(&mut self, bytes: u64) {
        Prover::limit_memory(self, bytes);
    }

    fn prepare(&mut self, statement: &Statement) -> Result<()> {
        Prover::prepare(self, statement)
    }

    fn make_room(&mut self, statement: &Statement, earlier: Option<&Earlier>) -> Result<Layout> {
        Prover::make_room(self, statement, earlier)
    }

    fn keys(&self, statement: &Statement, layout: &Layout) -> Result<u64> {
        Prover::keys(self, statement, layout)
    }

    fn generate(
        &mut self,
        statement: Statement,
        on_token: &mut dyn FnMut(u32),
    ) -> Result<Statement> {
        Prover::generate(self, statement, on_token).inspect(|_| self.backend().log_profile())
    }

    fn check_provable(&mut self, request: &Statement) -> Result<()> {
        Prover::check_provable(self, request)
    }

    fn check_fits(&mut self, request: &Statement) -> Result<()> {
        Prover::check_fits(self, request)
    }

    fn join(&mut self, ticket: u64, request: Statement) {
        Prover::join(self, ticket, request);
    }

    fn leave(&mut self, ticket: u64) {
        Prover::leave(self, ticket);
    }

    fn step(&mut self) -> Vec<(u64, Progress)> {
        let progress = Prover::step(self);
        if self.is_idle() {
            self.backend().log_profile();
        }
        progress
    }

    fn score(&mut self, windows: &[&[u32]]) -> Result<Scores> {
        Prover::score(self, windows)
    }

    fn vouch_for(&mut self, earlier: &Earlier, statement: &Statement) -> Result<Verified> {
        Prover::vouch_for(self, earlier, statement)
    }

    fn into_worker(self: Box<Self>) -> Obey {
        let mut worker = Worker::new(*self, Randomness::System);
        Box::new(move |order| worker.obey(order))
    }

    fn prove(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
        layout: &Layout,
    ) -> Result<Vec<u8>> {
        self.prove_after(statement, earlier, layout, Randomness::System)
            .inspect(|_| self.backend().log_profile())
    }

    fn prove_tensors(
        &mut self,
        statement: &mut TensorStatement,
        private: &[i64],
    ) -> Result<Vec<u8>> {
        let layout = Prover::layout(self, statement)?;
        self.write_outputs(statement, private)?;
        self.prove_with(statement, private, &layout, Randomness::System)
            .inspect(|_| self.backend().log_profile())
    }
}
