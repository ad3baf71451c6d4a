//! Proofs that fill one another's waits.
//!
//! A short proof leaves a GPU idle for half of its time, while the host answers a round. So each of a
//! few threads proves one text after another, with the same weights and in its own part of the memory.
//!
//! They share the device's record of faults. So a proof that fails is made again alone, where the
//! error is its own; one that misses its fault is not of the model's text, and fails its check.

use std::sync::Mutex;

use sworn_backend::Algebra;
use sworn_verifier::{Layout, Statement};

use crate::planner::Planned;
use crate::{Earlier, Interrupt, Planner, Prover, Randomness, Result};

/// More would only wait for the device.
const MOST_THREADS: usize = 4;

/// A statement, and the proof that it names as its past.
pub type Text<'a> = (&'a Statement, Option<&'a Earlier>);

impl<B: Algebra> Prover<B>
where
    Self: Send,
{
    /// A proof of each text, in order.
    pub fn prove_all(&mut self, texts: &[Text], randomness: Randomness) -> Vec<Result<Vec<u8>>> {
        // One proof keeps all of a CPU busy.
        self.prove_on_threads(texts, if B::HAS_OWN_MEMORY { MOST_THREADS } else { 1 }, randomness)
    }

    pub(crate) fn prove_on_threads(
        &mut self,
        texts: &[Text],
        most_threads: usize,
        randomness: Randomness,
    ) -> Vec<Result<Vec<u8>>> {
        let mut proofs = vec![None; texts.len()];
        let mut untried = Vec::from_iter(0..texts.len());
        for threads in (2..=most_threads.min(texts.len())).rev() {
            let planner = self.planner().one_of(threads);
            let plan = |&place: &usize| Some((place, in_one_piece(&planner, texts[place])?));
            let fitting = Vec::from_iter(untried.iter().filter_map(plan));
            let set_aside = planner.set_aside();
            if fitting.len() < threads {
                continue;
            }
            untried.retain(|place| fitting.binary_search_by_key(place, |(own, _)| *own).is_err());
            if self.load_for(&fitting).is_err() {
                continue;
            }
            let provers = (0..threads).map(|_| self.twin_with_weights(set_aside)).collect();
            for (place, proof) in overlap(provers, texts, &fitting, randomness) {
                proofs[place] = Some(proof);
            }
        }
        let finish = |(proof, &(statement, earlier)): (Option<_>, &Text)| match proof {
            Some(proof) => Ok(proof),
            None => {
                let layout = self.make_room(statement, earlier)?;
                self.prove_after(statement, earlier, &layout, randomness)
            }
        };
        proofs.into_iter().zip(texts).map(finish).collect()
    }

    /// Loads what the threads share: the generators and all weights.
    fn load_for(&mut self, layouts: &[(usize, Layout)]) -> Result<()> {
        self.load_generators(
            layouts.iter().map(|(_, layout)| layout.row_bits).fold(0, usize::max),
        )?;
        self.keep_weights(self.stages())
    }
}

/// A layout of one segment and one passage that keeps the weights. A second piece would cost more
/// than the overlap gains.
fn in_one_piece(planner: &Planner, (statement, earlier): Text) -> Option<Layout> {
    let Planned { layout, keeps_weights } = planner.plan_after(statement, earlier).ok()?;
    (keeps_weights && layout.segments.len() == 1 && layout.cuts.is_empty()).then_some(layout)
}

/// The proofs that were made, with their texts' places.
fn overlap<B: Algebra>(
    provers: Vec<Prover<B>>,
    texts: &[Text],
    layouts: &[(usize, Layout)],
    randomness: Randomness,
) -> Vec<(usize, Vec<u8>)>
where
    Prover<B>: Send,
{
    let (queue, interrupt) = (Mutex::new(layouts.iter()), Interrupt::watched());
    let next = || queue.lock().expect("no thread panics with the queue").next();
    let drain = |mut prover: Prover<B>| {
        interrupt.clone().watch();
        let prove = |(place, layout): &(usize, Layout)| {
            let (statement, earlier) = texts[*place];
            Some((*place, prover.prove_after(statement, earlier, layout, randomness).ok()?))
        };
        Vec::from_iter(std::iter::from_fn(next).filter_map(prove))
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(provers.into_iter().map(|own| scope.spawn(|| drain(own))));
        let ended = threads.into_iter().map(|thread| thread.join());
        ended
            .flat_map(|made| made.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
