//! A key on a device. The methods are [`Prover`]'s.

use std::any::Any;

use sworn_prover::crew::Worker;
use sworn_prover::{
    Earlier, Measurements, Parties, Planner, Profile, Progress, Prover, Randomness, Result, Text,
};
use sworn_verifier::{Layout, Pack, Statement, TensorStatement, Verified};

use crate::Profiled;

/// A worker of a crew, from an order to its reply.
pub type Obey = Box<dyn FnMut(&[u8]) -> Result<Vec<u8>> + Send>;

pub trait Engine: Any + Send {
    fn peak_bytes(&self) -> Option<u64>;
    fn limit_memory(&mut self, bytes: u64);
    fn prepare(&mut self, statement: &Statement) -> Result<()>;
    fn make_room(&mut self, statement: &Statement, earlier: Option<&Earlier>) -> Result<Layout>;
    fn profile(&self) -> Profile;
    fn planner(&self) -> Planner<'_>;
    fn generate(
        &mut self,
        statement: Statement,
        on_token: &mut dyn FnMut(u32),
    ) -> Result<Statement>;
    fn lend(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<(Box<dyn Engine>, Layout)>;
    fn take_back(&mut self, lent: Box<dyn Engine>);
    fn can_step(&self) -> bool;
    fn join(&mut self, ticket: u64, request: Statement, parties: Parties);
    fn leave(&mut self, ticket: u64);
    fn step(&mut self) -> Vec<(u64, Progress)>;
    fn prove(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
        layout: &Layout,
    ) -> Result<Vec<u8>>;
    fn prove_all(&mut self, texts: &[Text]) -> Vec<Result<Vec<u8>>>;
    fn vouch_for(&mut self, earlier: &Earlier, statement: &Statement) -> Result<Verified>;
    /// Fills in the outputs, and proves them.
    fn prove_tensors(
        &mut self,
        statement: &mut TensorStatement,
        private: &[i64],
    ) -> Result<Vec<u8>>;
    fn score(&mut self, text: Statement) -> Result<Statement>;
    fn score_pack(&mut self, pack: Pack) -> Result<Pack>;
    fn prove_pack(&mut self, pack: &Pack, layout: &Layout) -> Result<Vec<u8>>;
    fn measure(&mut self, windows: &[&[u32]]) -> Result<Measurements>;
    fn into_worker(self: Box<Self>) -> Obey;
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

    fn profile(&self) -> Profile {
        Prover::profile(self)
    }

    fn planner(&self) -> Planner<'_> {
        Prover::planner(self)
    }

    fn generate(
        &mut self,
        statement: Statement,
        on_token: &mut dyn FnMut(u32),
    ) -> Result<Statement> {
        Prover::generate(self, statement, on_token).inspect(|_| self.backend().log_profile())
    }

    fn lend(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<(Box<dyn Engine>, Layout)> {
        let (lent, layout) = Prover::lend(self, statement, earlier)?;
        Ok((Box::new(lent), layout))
    }

    fn take_back(&mut self, lent: Box<dyn Engine>) {
        Prover::take_back(self, *(lent as Box<dyn Any>).downcast().expect("this engine lent it"));
    }

    fn can_step(&self) -> bool {
        Prover::can_step(self)
    }

    fn join(&mut self, ticket: u64, request: Statement, parties: Parties) {
        Prover::join(self, ticket, request, parties);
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

    fn measure(&mut self, windows: &[&[u32]]) -> Result<Measurements> {
        Prover::measure(self, windows)
    }

    fn score(&mut self, text: Statement) -> Result<Statement> {
        Prover::score(self, text)
    }

    fn score_pack(&mut self, pack: Pack) -> Result<Pack> {
        Prover::score_pack(self, pack)
    }

    fn prove_pack(&mut self, pack: &Pack, layout: &Layout) -> Result<Vec<u8>> {
        self.prove_with(pack, &[], layout, Randomness::System)
            .inspect(|_| self.backend().log_profile())
    }

    fn vouch_for(&mut self, earlier: &Earlier, statement: &Statement) -> Result<Verified> {
        Prover::vouch_for(self, earlier, statement)
    }

    fn prove_all(&mut self, texts: &[Text]) -> Vec<Result<Vec<u8>>> {
        let proofs = Prover::prove_all(self, texts, Randomness::System);
        self.backend().log_profile();
        proofs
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
