//! Tiny committed models, and short ways to generate and prove with them.

use std::sync::Arc;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use sworn_backend::Weight;
use sworn_models::presets::{self, TINY_GPT2, TINY_LLAMA, TINY_OTHERS};
use sworn_program::{Program, interpreter};
use sworn_verifier::{
    Constraint, Decoding, Description, Layout, Listing, Pack, Rejection, Sampling, Spelling, State,
    Statement, span,
};

use crate::{Blinding, Earlier, Key, KeyWriter, Prover, Randomness};

pub type Device = sworn_cpu::Cpu;

pub const FAMILIES: [&str; 10] = {
    let [opt, gpt_neox, mistral, qwen2, qwen3, gemma2, gemma4, olmo2] = TINY_OTHERS;
    [TINY_GPT2, TINY_LLAMA, opt, gpt_neox, mistral, qwen2, qwen3, gemma2, gemma4, olmo2]
};
/// For the slowest tests. The rest only put the same operations in other places.
pub const MAIN_FAMILIES: &[&str] = FAMILIES.split_at(8).0;

/// For the tests that a choice of experts or a recurrence bears on.
pub fn every_form() -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().chain(presets::TINY_MIXTURES).chain(presets::TINY_LINEAR)
}

pub const SEEDED: Randomness = Randomness::ForTests(7);

/// A program with its weights, not yet committed.
#[derive(Clone)]
pub struct Model {
    pub program: Program,
    pub weights: Vec<Vec<Weight>>,
    pub end_tokens: Vec<u32>,
}

impl Model {
    pub fn tiny(config: &str, seed: u32) -> Self {
        let model = presets::tiny(config, seed);
        Self::new(model.program().clone(), |stage, slot, _| model.weight(stage, slot).unwrap())
    }

    pub fn with_small_weights(program: Program, random: &mut ChaCha8Rng) -> Self {
        Self::new(program, |_, _, entries| {
            Weight::wide((0..entries).map(|_| random.random_range(-4..=4)).collect())
        })
    }

    /// `weight` is given the stage, the slot and the number of entries.
    pub fn new(program: Program, mut weight: impl FnMut(usize, usize, usize) -> Weight) -> Self {
        let weights = (0..program.stages()).map(|stage| {
            let shapes = program.weight_shapes(stage).into_iter().enumerate();
            shapes.map(|(slot, shape)| weight(stage, slot, shape.entries())).collect()
        });
        Self { weights: weights.collect(), program, end_tokens: vec![] }
    }

    pub fn key_file(&self, blinding: Blinding) -> Vec<u8> {
        let (mut file, device) = (Vec::new(), Device::new());
        let mut writer = KeyWriter::new(&device, &self.program, blinding, &mut file).unwrap();
        self.weights.iter().flatten().for_each(|weight| writer.push(weight).unwrap());
        let end_tokens = self.end_tokens.clone();
        writer.finish(&Description { end_tokens, ..Description::default() }).unwrap();
        file
    }

    pub fn key(&self, blinding: Blinding) -> Arc<Key> {
        let key = Key::from_bytes(self.key_file(blinding).into()).unwrap();
        key.commitment().spell_with(Arc::new(Letters));
        Arc::new(key)
    }

    pub fn prover(&self) -> Prover<Device> {
        Prover::load(Device::new(), self.key(Blinding::Hiding(SEEDED))).unwrap()
    }

    /// The value of each node of each stage.
    pub fn interpret(
        &self,
        tokens: &[u32],
        replies: usize,
    ) -> Result<Vec<Vec<interpreter::Values>>, interpreter::OutOfRange> {
        let entries = |weights: &Vec<Weight>| weights.iter().map(Weight::entries).collect();
        let weights: Vec<_> = self.weights.iter().map(entries).collect();
        interpreter::run(&self.program, &weights, tokens, replies)
    }
}

/// Ids that every tiny vocabulary has.
pub fn prompt(len: usize) -> Vec<u32> {
    (0..len as u32).map(|at| (at * at * 7 + at + 3) % 5).collect()
}

pub fn try_generate(
    prover: &mut Prover<Device>,
    prompt_len: usize,
    max_new_tokens: usize,
) -> crate::Result<Statement> {
    prover.generate(request(prover, prompt_len, max_new_tokens, Decoding::Greedy), |_| ())
}

/// A statement with no completion yet.
pub fn request(
    prover: &Prover<Device>,
    prompt_len: usize,
    max_new_tokens: usize,
    decoding: Decoding,
) -> Statement {
    let model_id = prover.key().commitment().id();
    Statement { decoding, ..Statement::request(model_id, prompt(prompt_len), max_new_tokens) }
}

/// A statement that generates nothing, and is to score the tokens from this position on.
pub fn to_score(prover: &Prover<Device>, tokens: Vec<u32>, first: usize) -> Statement {
    let request = Statement::request(prover.key().commitment().id(), tokens, 0);
    Statement { scored_from: Some(first), ..request }
}

/// The request with its prompt hidden.
pub fn hiding(prover: &Prover<Device>, request: Statement, salt: u8) -> Statement {
    let start = request.prefix_len();
    let ids = &request.tokens[start..request.asked_len()];
    let hidden_prompt = Some(span::commit(prover.key().commitment(), start, ids, &[salt; 16]));
    Statement { hidden_prompt, ..request }
}

/// The statement of a prefix of these ids.
pub fn prefix(prover: &Prover<Device>, ids: &[u32]) -> Statement {
    prover.key().prefix_with_salt(ids, &[9; 32])
}

/// The request with its prompt after a prefix, which it takes as its past.
pub fn after_prefix(earlier: &Earlier, request: Statement) -> Statement {
    let (span, ids) = earlier.prefix().unwrap();
    let (tokens, prompt_len) = ([ids, &request.tokens].concat(), ids.len() + request.prompt_len);
    let (past, prefix) = (earlier.past_of(&tokens), Some(span.clone()));
    let scored_from = request.scored_from.map(|first| first + ids.len());
    Statement { tokens, prompt_len, past, prefix, scored_from, ..request }
}

/// The only pack of its list.
pub fn pack(texts: Vec<Statement>) -> Pack {
    let listing = Listing { list: [1; 32], count: texts.len(), places: (0..texts.len()).collect() };
    Pack::new(listing, texts)
}

/// For scores, whose table would fill thousands of short rows.
pub fn wide_layout(program: &Program) -> Layout {
    Layout { row_bits: 11, tile_bits: 8, ..layout(program) }
}

pub fn sampling(temperature: f64, seed: u64) -> Sampling {
    let temperature_millionths = (temperature * 1e6).round() as u32;
    Sampling { temperature_millionths, seed, top_k: None, top_p_millionths: None }
}

/// A prover on the key that the first release stored.
pub fn first_release() -> Prover<Device> {
    let file = include_bytes!("../../../verifier/fixtures/toy.key").to_vec();
    Prover::load(Device::new(), Key::from_bytes(file.into()).unwrap().into()).unwrap()
}

/// Id 0 is spelt with no byte, and each other with a letter of `abc`, twice for an even id.
pub struct Letters;

impl Spelling for Letters {
    fn bytes(&self, id: u32) -> &[u8] {
        let len = if id == 0 { 0 } else { 2 - id as usize % 2 };
        &[b"aa", b"bb", b"cc"][id as usize % 3][..len]
    }
}

/// Texts of `a` and `b` with no `bbb`, which may end after an `a`.
pub fn constraint() -> Constraint {
    let classes =
        (0..=255).map(|byte| [b'a', b'b'].iter().position(|own| *own == byte).unwrap_or(2) as u8);
    let state = |accepts, after_b| State { accepts, next: vec![Some(1), after_b, None] };
    let states = vec![
        state(false, Some(2)),
        state(true, Some(2)),
        state(false, Some(3)),
        state(false, None),
    ];
    Constraint::new(classes.collect(), states)
}

pub fn generate(prover: &mut Prover<Device>, prompt_len: usize, new: usize) -> Statement {
    try_generate(prover, prompt_len, new).unwrap()
}

/// One segment, with digits and tiles so small that tiny tensors are cut up as large ones are.
pub fn layout(program: &Program) -> Layout {
    let segments = vec![program.stages()];
    Layout { exports: program.can_continue(), ..Layout::plain(segments, [6, 10, 5, 20]) }
}

/// The same with each way of lowering that the other lacks.
pub fn thrifty_layout(program: &Program) -> Layout {
    Layout { short_decays: true, least_projected: Some(2), ..layout(program) }
}

pub fn prove(prover: &mut Prover<Device>, statement: &Statement) -> Vec<u8> {
    prover.prove(statement, &layout(prover.program()), SEEDED).unwrap()
}

pub fn verdict(prover: &Prover<Device>, proof: &[u8]) -> Result<Statement, Rejection> {
    sworn_verifier::verify(prover.key().commitment(), proof)
}

/// The first id with the largest logit.
pub fn greedy(logits: &[i128]) -> u32 {
    logits.iter().position(|logit| Some(logit) == logits.iter().max()).unwrap() as u32
}
