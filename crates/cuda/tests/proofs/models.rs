//! Language models.

use std::io::Write;
use std::path::PathBuf;

use sworn_backend::Algebra;
use sworn_backend::plain::Plain;
use sworn_cpu::Cpu;
use sworn_models::tensors::Checkpoint;
use sworn_models::{Architecture, Model, Precision, presets};
use sworn_prover::{Error, Parties, Progress, Prover};
use sworn_verifier::{Decoding, Layout, Sampling, Statement};

use crate::{SEEDED, commit, support};

/// Wide enough for the tensor cores, which the tiny models hardly reach.
const ALIGNED_LLAMA: &str = r#"{"model_type": "llama", "vocab_size": 72, "num_hidden_layers": 2,
    "max_position_embeddings": 70, "hidden_size": 32, "intermediate_size": 80,
    "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}"#;

fn answer<B: Algebra>(prover: &mut Prover<B>, decoding: Decoding) -> Statement {
    let prompt = (0..11).map(|at| at * at % 31).collect();
    let request =
        Statement { decoding, ..Statement::request(prover.key().commitment().id(), prompt, 7) };
    prover.generate(request, |_| ()).unwrap()
}

/// The key's file and the proof's. The proof has been verified.
fn files<B: Algebra>(
    backend: B,
    model: &Model,
    layout: &Layout,
    decoding: Decoding,
) -> (Vec<u8>, Vec<u8>) {
    let (file, mut prover) =
        commit(backend, model.program(), |stage, slot| model.weight(stage, slot).unwrap());
    let statement = answer(&mut prover, decoding);
    let proof = prover.prove(&statement, layout, SEEDED).unwrap();
    sworn_verifier::verify(prover.key().commitment(), &proof).unwrap();
    (file, proof)
}

fn assert_same_files(reference: impl Algebra, model: &Model, layout: &Layout) {
    assert_same_files_under(Decoding::Greedy, reference, model, layout);
}

fn assert_same_files_under(
    decoding: Decoding,
    reference: impl Algebra,
    model: &Model,
    layout: &Layout,
) {
    let Some(cuda) = support::gpu() else { return };
    let found = files(cuda, model, layout, decoding);
    let wanted = files(reference, model, layout, decoding);
    assert!(found.0 == wanted.0, "the keys differ");
    assert!(found.1 == wanted.1, "the proofs differ");
}

fn check(config: &str) {
    let model = presets::tiny(config, 5);
    let usual = Layout::plain(vec![1, 3], [7, 9, 6, 20]);
    assert_same_files(Plain::default(), &model, &usual);
    let sampling = Sampling {
        temperature_millionths: 9_000_000,
        seed: 1,
        top_k: Some(5),
        top_p_millionths: Some(900_000),
    };
    assert_same_files_under(Decoding::Sample(sampling), Cpu::new(), &model, &usual);
    let thrifty = Layout {
        short_decays: true,
        least_projected: Some(2),
        exports: true,
        cuts: vec![5, 12],
        ..usual.clone()
    };
    assert_same_files(Cpu::new(), &model, &thrifty);
    // Trees so small that pairs are proved in pieces.
    assert_same_files(Cpu::new(), &model, &Layout { tree_bits: 8, ..usual });
}

#[test]
fn gpt2_has_the_plain_key_and_proof() {
    check(presets::TINY_GPT2);
}

#[test]
fn llama_has_the_plain_key_and_proof() {
    check(presets::TINY_LLAMA);
}

#[test]
fn the_other_families_have_the_plain_keys_and_proofs() {
    presets::TINY_OTHERS.into_iter().for_each(check);
}

#[test]
fn mixtures_have_the_plain_keys_and_proofs() {
    presets::TINY_MIXTURES.into_iter().for_each(check);
}

#[test]
fn linear_attention_has_the_plain_keys_and_proofs() {
    presets::TINY_LINEAR.into_iter().for_each(check);
}

#[test]
fn a_wider_llama_has_the_plain_key_and_proof() {
    check(ALIGNED_LLAMA);
}

#[test]
fn proofs_that_overlap_are_those_that_are_made_alone() {
    let Some(cuda) = support::gpu() else { return };
    let model = presets::tiny(ALIGNED_LLAMA, 5);
    let (_, mut prover) =
        commit(cuda, model.program(), |stage, slot| model.weight(stage, slot).unwrap());
    let id = prover.key().commitment().id();
    let answer = |len| prover.generate(Statement::request(id, vec![len; len as usize], 3), |_| ());
    let statements: Vec<_> = (1..10).map(answer).map(Result::unwrap).collect();
    let texts = Vec::from_iter(statements.iter().map(|statement| (statement, None)));
    for (text, proof) in texts.iter().zip(prover.prove_all(&texts, SEEDED)) {
        assert!(proof.unwrap() == prover.prove_all(&[*text], SEEDED).remove(0).unwrap());
    }
}

#[test]
fn texts_in_a_batch_have_the_tokens_that_the_cpu_gives_each_alone() {
    let configs = [presets::TINY_GPT2, presets::TINY_LLAMA, ALIGNED_LLAMA];
    let configs = configs.into_iter().chain(presets::TINY_LINEAR).chain(presets::TINY_OTHERS);
    for config in configs.chain(presets::TINY_MIXTURES) {
        let (Some(cuda), model) = (support::gpu(), presets::tiny(config, 5)) else { return };
        let weight = |stage, slot| model.weight(stage, slot).unwrap();
        let (mut gpu, mut cpu) = (
            commit(cuda, model.program(), weight).1,
            commit(Cpu::new(), model.program(), weight).1,
        );
        let ask = |number: u32| {
            let prompt = (0..=number * 7 % 23).map(|at| (at * at + number) % 31).collect();
            let sampling = Sampling {
                temperature_millionths: 9_000_000,
                seed: 1,
                top_k: (number == 3).then_some(4),
                top_p_millionths: (number > 1).then_some(800_000),
            };
            let decoding = if number.is_multiple_of(2) {
                Decoding::Greedy
            } else {
                Decoding::Sample(sampling)
            };
            Statement { decoding, ..Statement::request(cpu.key().commitment().id(), prompt, 40) }
        };
        let requests: Vec<_> = (0..7).map(ask).collect();
        let mut answers = Vec::new();
        for step in 0..50 {
            requests
                .get(step)
                .into_iter()
                .for_each(|request| gpu.join(step as u64, request.clone(), Parties::default()));
            for (_, progress) in gpu.step() {
                if let Progress::Done(answer) = progress {
                    answers.push(*answer.unwrap());
                }
            }
        }
        let alone = requests.into_iter().map(|request| cpu.generate(request, |_| ()).unwrap());
        assert_eq!(answers, alone.collect::<Vec<_>>());
    }
}

/// So small a model's generators take far more than their share.
#[test]
fn the_memory_that_a_refusal_asks_for_is_enough() {
    let model = presets::tiny(presets::TINY_LLAMA, 5);
    let load = |cuda| commit(cuda, model.program(), |at, slot| model.weight(at, slot).unwrap()).1;
    let (Some(first), Some(second)) = (support::gpu(), support::gpu()) else { return };
    let (mut starved, mut prover) = (load(first), load(second));
    let statement = answer(&mut starved, Decoding::Greedy);
    starved.limit_memory(1000);
    let Err(Error::TooLittleMemory { needed, .. }) = starved.layout(&statement) else {
        panic!("nothing fits in a kilobyte");
    };
    prover.limit_memory(needed);
    let layout = prover.layout(&statement).unwrap();
    let proof = prover.prove(&statement, &layout, SEEDED).unwrap();
    sworn_verifier::verify(prover.key().commitment(), &proof).unwrap();
}

#[test]
fn a_real_checkpoint_has_the_cpus_key_and_proof() {
    let Some(folder) = std::env::var_os("SWORN_TEST_CHECKPOINT").map(PathBuf::from) else {
        let notice = "skipping a real checkpoint on a GPU: SWORN_TEST_CHECKPOINT names no folder";
        return writeln!(std::io::stderr(), "{notice}").unwrap();
    };
    let config = std::fs::read_to_string(folder.join("config.json")).unwrap();
    let architecture = Architecture::compile(&config, None, Precision::STANDARD).unwrap();
    let model = architecture.with_tensors(Checkpoint::open(&folder).unwrap()).unwrap();
    let segments = vec![model.program().stages()];
    let layout = Layout::plain(segments, [13, 16, 12, 22]);
    assert_same_files(Cpu::new(), &model, &layout);
}
