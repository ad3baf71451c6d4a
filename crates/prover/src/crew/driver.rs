//! Tells the workers what to do, and joins their parts into an ordinary proof.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use sworn_verifier::{Commitment, Header, Proof, Sections, Statement};

use super::orders::{Boundaries, Decoded, Order, Stream, decode, encode, require};
use crate::Error;
use crate::forward::PROMPT_ROWS;
use crate::planner::longest;

/// What a round of orders is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Load,
    Generate,
    Commit,
    Prove,
}

/// Carries bytes to [`Worker::obey`](super::Worker::obey) and back.
pub trait Crew {
    type Error: From<Error>;

    fn workers(&self) -> usize;

    /// Has the workers with these numbers obey at once, and returns their replies in order.
    fn ask(
        &mut self,
        step: Step,
        orders: Vec<(usize, Vec<u8>)>,
    ) -> Result<Vec<Vec<u8>>, Self::Error>;
}

/// Generates the rest of the statement's text, and returns the proof's file, not yet verified.
///
/// After a failure the statement keeps its tokens, so another call, with any crew, goes on there.
pub fn prove_together<C: Crew>(
    commitment: &Commitment,
    statement: &mut Statement,
    crew: &mut C,
) -> Result<Vec<u8>, C::Error> {
    let (workers, longest) = (crew.workers(), longest(statement));
    require((1..=commitment.program().stages()).contains(&workers), "a worker has no stage")?;
    require(statement.past.is_none(), "a crew proves a text from its start")?;
    let is_plain = statement.rule().span.is_none() && statement.scored_from.is_none();
    require(is_plain, "a crew proves no hidden tokens and no scores")?;
    let mut driver = Driver(crew);
    let memories: Vec<usize> = driver.ask_all(Step::Load, |_| Order::Memory)?;
    // What fits there fits everywhere.
    let planner = (0..workers).min_by_key(|worker| memories[*worker]).expect("there is a worker");
    let divide = Order::Divide { longest: longest.clone(), workers };
    let shares: Vec<Range<usize>> = driver.ask_one(Step::Load, planner, divide)?;
    let load = |at: usize| Order::Load { longest: longest.clone(), stages: shares[at].clone() };
    driver.ask_all::<()>(Step::Load, load)?;

    let inputs = driver.generate(commitment, statement)?;
    let plan = Order::Layout { statement: statement.clone(), shares };
    let (layout, memo) = driver.ask_one(Step::Commit, planner, plan)?;
    driver.prove(Header { statement: statement.clone(), layout, memo }, inputs)
}

struct Driver<'a, C>(&'a mut C);

impl<C: Crew> Driver<'_, C> {
    /// Returns each share's input, for all rows.
    fn generate(
        &mut self,
        commitment: &Commitment,
        statement: &mut Statement,
    ) -> Result<Vec<Stream>, C::Error> {
        // A finished text has to pass through these workers too.
        if statement.stop(commitment).is_some() {
            statement.tokens.pop();
        }
        let (mut inputs, mut past) = (vec![Stream::new(); self.0.workers()], 0);
        while statement.stop(commitment).is_none() {
            let end = statement.tokens.len().min(past + PROMPT_ROWS);
            let choose = end == statement.tokens.len();
            let mut decoded = Decoded::default();
            for (worker, input) in inputs.iter_mut().enumerate() {
                input.extend_from_slice(&decoded.output);
                let tokens = statement.tokens[past..end].to_vec();
                let order = Order::Decode { tokens, input: decoded.output, choose };
                decoded = self.ask_one(Step::Generate, worker, order)?;
            }
            statement.tokens.extend(decoded.token);
            past = end;
        }
        Ok(inputs)
    }

    fn prove(
        &mut self,
        header: Header<Statement>,
        mut inputs: Vec<Stream>,
    ) -> Result<Vec<u8>, C::Error> {
        let parts: Vec<Boundaries> = self.ask_all(Step::Commit, |worker| Order::Commit {
            header: header.clone(),
            input: std::mem::take(&mut inputs[worker]),
        })?;
        let elements: Vec<_> = parts.iter().flat_map(|part| &part.elements).copied().collect();
        let segments: Vec<Vec<ByteBuf>> = self.ask_all(Step::Prove, |worker| {
            let blinders = parts[..worker].last().map_or(vec![], |before| before.blinders.clone());
            Order::Prove(Boundaries { elements: elements.clone(), blinders })
        })?;
        let segments = segments.iter().flatten().map(|messages| &messages[..]).collect();
        let passages = vec![Sections { shared: elements.as_flattened(), segments }];
        Ok(Proof { header, passages }.to_bytes())
    }

    fn ask_one<T: DeserializeOwned>(
        &mut self,
        step: Step,
        worker: usize,
        order: Order,
    ) -> Result<T, C::Error> {
        Ok(decode(&self.0.ask(step, vec![(worker, encode(&order))])?[0])?)
    }

    fn ask_all<T: DeserializeOwned>(
        &mut self,
        step: Step,
        mut order: impl FnMut(usize) -> Order,
    ) -> Result<Vec<T>, C::Error> {
        let orders = (0..self.0.workers()).map(|worker| (worker, encode(&order(worker))));
        let replies = self.0.ask(step, orders.collect())?;
        replies.iter().map(|reply| Ok(decode(reply)?)).collect()
    }
}
