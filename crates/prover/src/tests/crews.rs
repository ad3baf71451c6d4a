//! Several workers make the proof that one prover would, and never use their randomness twice.

use std::collections::HashSet;

use sworn_models::presets;
use sworn_verifier::{Decoding, Proof, Sampling, Statement};

use super::support::{Device, FAMILIES, Model, SEEDED, generate, request, verdict};
use crate::crew::{Crew, Step, Worker, prove_together};
use crate::forward::PROMPT_ROWS;
use crate::{Error, Prover, Randomness, Result};

struct Local {
    workers: Vec<Worker<Device>>,
    /// Each step, worker, order and reply.
    log: Vec<(Step, usize, Vec<u8>, Vec<u8>)>,
    /// How many orders get through.
    lifetime: usize,
}

impl Local {
    fn new(model: &Model, workers: usize, randomness: Randomness) -> Self {
        Self::of((0..workers).map(|_| model.prover()), randomness)
    }

    fn of(provers: impl Iterator<Item = Prover<Device>>, randomness: Randomness) -> Self {
        let workers = provers.map(|prover| Worker::new(prover, randomness)).collect();
        Self { workers, log: vec![], lifetime: usize::MAX }
    }

    fn prove(&mut self, statement: &mut Statement) -> Result<Vec<u8>> {
        let key = self.workers[0].prover.key.clone();
        prove_together(key.commitment(), statement, self)
    }

    fn last(&self, step: Step, worker: usize) -> (Vec<u8>, Vec<u8>) {
        let found = self.log.iter().rfind(|entry| (entry.0, entry.1) == (step, worker));
        found.map(|(.., order, reply)| (order.clone(), reply.clone())).unwrap()
    }
}

impl Crew for Local {
    type Error = Error;

    fn workers(&self) -> usize {
        self.workers.len()
    }

    fn ask(&mut self, step: Step, orders: Vec<(usize, Vec<u8>)>) -> Result<Vec<Vec<u8>>> {
        let obey = |(worker, order): (usize, Vec<u8>)| {
            if self.log.len() >= self.lifetime {
                return Err(sworn_backend::Interrupted.into());
            }
            let reply = self.workers[worker].obey(&order)?;
            self.log.push((step, worker, order, reply.clone()));
            Ok(reply)
        };
        orders.into_iter().map(obey).collect()
    }
}

fn unanswered(statement: &Statement) -> Statement {
    Statement { tokens: statement.prompt().to_vec(), ..statement.clone() }
}

#[track_caller]
fn assert_matches_one_prover(crew: &mut Local, alone: &mut Prover<Device>, text: &Statement) {
    let file = crew.prove(&mut unanswered(text)).unwrap();
    assert_eq!(verdict(alone, &file).as_ref(), Ok(text));
    let layout = Proof::from_bytes(&file).unwrap().header.layout;
    assert!(file == alone.prove(text, &layout, SEEDED).unwrap());
}

#[test]
fn any_number_of_workers_write_the_bytes_of_one_prover_and_load_only_their_own_weights() {
    let sampling = Sampling {
        temperature_millionths: 9_000_000,
        seed: 1,
        top_k: Some(5),
        top_p_millionths: None,
    };
    for (index, config) in FAMILIES.into_iter().enumerate() {
        let (model, workers) = (Model::tiny(config, 1), 1 + (index + 1) % 4);
        let mut alone = model.prover();
        let decoding = if index < 4 { Decoding::Sample(sampling) } else { Decoding::Greedy };
        let text = alone.generate(request(&alone, 5, 4, decoding), |_| ()).unwrap();
        let mut crew = Local::new(&model, workers, SEEDED);
        assert_matches_one_prover(&mut crew, &mut alone, &text);
        let loaded = crew.workers.iter().flat_map(|worker| worker.prover.weights.keys().copied());
        assert!(loaded.eq(0..4));
    }
}

#[test]
fn a_prompt_in_pieces_and_an_early_end_token_are_proved() {
    let config =
        r#"{"model_type": "gpt2", "vocab_size": 7, "n_layer": 1, "n_embd": 6, "n_head": 1}"#;
    let mut model = Model::tiny(config, 1);
    model.end_tokens = (0..7).collect();
    let mut alone = model.prover();
    let text = generate(&mut alone, PROMPT_ROWS + 2, 9);
    assert_eq!(text.completion().len(), 1);
    let file = Local::new(&model, 3, SEEDED).prove(&mut unanswered(&text)).unwrap();
    assert_eq!(verdict(&alone, &file), Ok(text));
}

#[test]
fn the_layout_fits_the_worker_with_the_least_memory() {
    let model = Model::tiny(&presets::with_blocks(FAMILIES[0], 4), 1);
    let mut alone = model.prover();
    let text = generate(&mut alone, 60, 10);
    let within = |bytes| {
        let provers = [u64::MAX, bytes].into_iter().map(|bytes| {
            let mut prover = model.prover();
            prover.limit_memory(bytes);
            prover
        });
        Local::of(provers, SEEDED)
    };
    let mut crew = within(1000);
    let Err(Error::TooLittleMemory { needed, .. }) = crew.prove(&mut unanswered(&text)) else {
        panic!("nothing fits in a kilobyte");
    };
    assert!(crew.log.iter().all(|(step, ..)| *step == Step::Load));

    let mut crew = within(needed);
    assert_matches_one_prover(&mut crew, &mut alone, &text);
    // A reply starts with its number of segments.
    assert!((0..2).all(|worker| crew.last(Step::Prove, worker).1[0] > 1));
}

#[test]
fn after_a_failure_at_any_step_a_second_attempt_finishes_and_repeats_no_message() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut alone = model.prover();
    let text = generate(&mut alone, 3, 2);
    let mut crew = Local::new(&model, 2, Randomness::System);
    crew.prove(&mut unanswered(&text)).unwrap();
    let orders = crew.log.len();
    // In the second token, between the commitments, and between the segments.
    for lifetime in [orders - 6, orders - 3, orders - 1] {
        let mut statement = unanswered(&text);
        (crew.log, crew.lifetime) = (vec![], lifetime);
        assert!(crew.prove(&mut statement).is_err() && !statement.completion().is_empty());
        let replies =
            std::mem::take(&mut crew.log).into_iter().filter(|(step, ..)| *step != Step::Load);
        let replies: Vec<_> = replies.map(|(.., reply)| reply).collect();
        let sent: HashSet<_> = replies.iter().flat_map(|reply| reply.windows(32)).collect();

        crew.lifetime = usize::MAX;
        let file = crew.prove(&mut statement).unwrap();
        assert_eq!(verdict(&alone, &file).as_ref(), Ok(&text));
        assert!(file.windows(32).all(|word| !sent.contains(word)));
    }
}

#[test]
fn a_worker_proves_once_for_each_commitment_and_only_over_its_own_boundaries() {
    let model = Model::tiny(FAMILIES[0], 1);
    let text = generate(&mut model.prover(), 3, 1);
    let mut crew = Local::new(&model, 2, Randomness::System);
    crew.prove(&mut unanswered(&text)).unwrap();
    let ((commit, committed), (prove, _)) = (crew.last(Step::Commit, 0), crew.last(Step::Prove, 0));
    let worker = &mut crew.workers[0];
    assert!(matches!(worker.obey(&prove), Err(Error::Crew("an order came out of turn"))));
    assert!(worker.obey(&commit).unwrap() != committed);
    let stale = worker.obey(&prove);
    assert!(matches!(stale, Err(Error::Crew("the boundaries are those of another proof"))));
    assert!(matches!(worker.obey(&prove), Err(Error::Crew("an order came out of turn"))));
}

#[test]
fn workers_refuse_another_models_statement() {
    let [model, other] = [1, 2].map(|seed| Model::tiny(FAMILIES[0], seed));
    let text = generate(&mut model.prover(), 3, 1);
    let mut crew = Local::of([model.prover(), other.prover()].into_iter(), SEEDED);
    assert!(matches!(crew.prove(&mut unanswered(&text)), Err(Error::NotAllowed(_))));
}
