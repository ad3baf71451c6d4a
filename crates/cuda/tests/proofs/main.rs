//! Whole keys, texts and proofs on a GPU, against the plain back end's and the CPU's.

mod models;
mod operators;
#[path = "../support/mod.rs"]
mod support;

use std::sync::Arc;

use sworn_backend::{Algebra, Weight};
use sworn_program::Program;
use sworn_prover::{Blinding, Key, KeyWriter, Prover, Randomness};
use sworn_verifier::Description;

const SEEDED: Randomness = Randomness::ForTests(7);

/// The key's file, and its prover. `weight` is given the stage and the slot.
fn commit<B: Algebra>(
    backend: B,
    program: &Program,
    weight: impl Fn(usize, usize) -> Weight,
) -> (Vec<u8>, Prover<B>) {
    let mut file = Vec::new();
    let mut writer =
        KeyWriter::new(&backend, program, Blinding::Hiding(SEEDED), &mut file).unwrap();
    while let Some((stage, slot)) = writer.next_weight() {
        writer.push(&weight(stage, slot)).unwrap();
    }
    writer.finish(&Description::default()).unwrap();
    let key = Arc::new(Key::from_bytes(file.clone().into()).unwrap());
    (file, Prover::load(backend, key).unwrap())
}
