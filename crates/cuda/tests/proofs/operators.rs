//! Tensor programs.

use sworn_backend::{Algebra, Weight};
use sworn_cpu::Cpu;
use sworn_operators::{BuildError, Builder, Program, Softmax};
use sworn_prover::MatrixPairs;
use sworn_verifier::{Layout, TensorStatement};

use crate::{SEEDED, commit, support};

fn every_operator() -> Result<Program, BuildError> {
    let mut builder = Builder::new();
    let x = builder.private_input("x", &[3, 20, 32], 10)?;
    let w = builder.weight("w", &[32, 32], 10)?;
    let product = builder.matmul(x, w)?;
    let (k, v) = (builder.rescale(product, 4096)?, builder.relu(product, 1000)?);
    let softmax = Softmax::new(65536.0);
    let mixed = builder.causal_attention([x, k, v], &softmax)?;
    let odds = builder.softmax(product, &softmax, 1000)?;
    let best = builder.argmax(mixed)?;
    let squares = builder.lookup(best, 0, &Vec::from_iter((0..33).map(|row| row * row)))?;
    builder.output("odds", odds)?;
    builder.output("squares", squares)?;
    builder.finish()
}

fn verified_proof<B: Algebra>(backend: B) -> Vec<u8> {
    let entries = |len| Vec::from_iter((0..len).map(|at: i64| at * at * 37 % 1021 - 510));
    let program = every_operator().unwrap().loaded().clone();
    let (_, mut prover) = commit(backend, &program, |_, _| Weight::wide(entries(32 * 32)));
    let (model_id, public) = (prover.key().commitment().id(), vec![0; program.public_entries()]);
    let (mut statement, private) =
        (TensorStatement { model_id, public, nonce: None }, entries(3 * 20 * 32));
    prover.write_outputs(&mut statement, &private).unwrap();
    let layout = Layout::plain(vec![1], [7, 9, 6, 20]);
    let proof = prover.prove_with(&statement, &private, &layout, SEEDED).unwrap();
    sworn_verifier::verify_tensors(prover.key().commitment(), &proof).unwrap();
    proof
}

#[test]
fn every_operator_has_the_cpus_proof() {
    let of_cpu = verified_proof(Cpu::new());
    let Some(cuda) = support::gpu() else { return };
    assert!(verified_proof(cuda) == of_cpu);
}

#[test]
fn products_of_any_int32_are_proved() {
    let Some(cuda) = support::gpu() else { return };
    let matrices = |len| {
        vec![Vec::from_iter((0..len).map(|at| i32::MIN.wrapping_add(at * 99_991) ^ -(at & 1))); 3]
    };
    let pairs =
        MatrixPairs { lens: [33, 160, 48], left: matrices(33 * 160), right: matrices(160 * 48) };
    assert!(pairs.prove_products(&cuda).is_ok());
}
