//! Tokens against those of transformers in float32, which `scripts/make_fixtures.py` recorded.

use std::io::Write;

use serde::Deserialize;

use crate::support::{Folder, Run, fixture, id_list, ids};

/// Under this lead of the best logit, rounding may pick another token.
const CLEAR_LEAD: f64 = 0.05;

#[derive(Deserialize)]
struct Case {
    model: String,
    prompt: String,
    prompt_ids: Vec<u32>,
    completion_ids: Vec<u32>,
    leads: Vec<f64>,
}

fn cases(file: &str, model: &str) -> Vec<Case> {
    let lines = std::fs::read_to_string(fixture(file)).unwrap();
    let all = lines.lines().map(|line| serde_json::from_str::<Case>(line).unwrap());
    let cases: Vec<_> = all.filter(|case| case.model == model).collect();
    assert!(!cases.is_empty());
    cases
}

/// After a near tie that went the other way, it goes on from the reference's text.
fn follows(folder: &Folder, case: &Case) {
    let mut agreed = 0;
    while agreed < case.completion_ids.len() {
        let (before, expected) = case.completion_ids.split_at(agreed);
        let so_far = [&case.prompt_ids, before].concat();
        let list = id_list(&so_far);
        let prompt = if agreed == 0 { ["--prompt", &case.prompt] } else { ["--prompt-ids", &list] };
        let line =
            format!("generate m.key --json --ignore-eos --max-new-tokens {}", expected.len());
        let answer = folder.run_with(&line, &prompt).json();
        assert_eq!(ids(&answer["prompt_ids"]), so_far, "{:?}", case.prompt);

        let generated = ids(&answer["completion_ids"]);
        assert_eq!(generated.len(), expected.len());
        agreed += generated.iter().zip(expected).take_while(|(got, wanted)| got == wanted).count();
        if let Some(&lead) = case.leads.get(agreed) {
            assert!(lead < CLEAR_LEAD, "{}, {:?}: token {agreed} differs", case.model, case.prompt);
            agreed += 1;
        }
    }
}

/// The checkpoint in `model` answers as the named tiny one does in transformers.
pub fn answers_as(folder: &Folder, name: &str) {
    folder.run("commit model -o m").succeeds();
    cases("tiny.jsonl", name).iter().for_each(|case| follows(folder, case));
}

#[test]
fn tiny_checkpoints_in_each_type_and_with_each_option_follow_transformers() {
    for name in ["gpt2-f32", "gpt2-untied-f16", "llama-biased-f16", "llama-sharded-bf16"] {
        answers_as(&Folder::with_checkpoint(name), name);
    }
}

#[test]
fn the_other_families_follow_transformers_and_their_proofs_verify() {
    for name in ["opt", "gpt_neox", "mistral", "qwen2", "qwen3", "qwen3_5_text"] {
        let folder = Folder::with_checkpoint(name);
        answers_as(&folder, name);
        let line = "prove m.key --prompt in --max-new-tokens 8 --ignore-eos --no-check -o a.proof";
        let proved = folder.run_with(line, &["--json"]).json();
        let verified =
            folder.run("verify m.commitment a.proof --prompt in --ignore-eos --json").json();
        assert_eq!(ids(&verified["completion_ids"]), ids(&proved["completion_ids"]));
    }
}

/// A window's tables of positions grow with the context, and the verifier reads them whole.
#[test]
fn a_short_text_is_proved_in_a_window_of_the_longest_context() {
    let folder = Folder::with_checkpoint("mistral");
    folder.edit_json("model/config.json", |all| all["max_position_embeddings"] = 262_144.into());
    folder.run("commit model -o m --context 262144").succeeds();
    folder.run("prove m.key --prompt-ids 5 --max-new-tokens 1 --no-check -o a.proof").succeeds();
    folder.run("verify m.commitment a.proof").succeeds();
}

/// None if the model cannot be downloaded, which only CI counts as a failure.
fn with_hub(folder: &Folder, line: &str) -> Option<String> {
    let mut command = folder.command(line);
    if std::env::var_os("HF_HUB_OFFLINE").is_none() {
        command.env_remove("HF_HUB_OFFLINE");
    }
    let run = Run::of(&mut command);
    if run.stderr.contains("from the Hugging Face Hub") && std::env::var_os("CI").is_none() {
        // Not `eprintln`, whose output the test harness hides.
        let notice = format!("skipped `sworn {line}`: {}", run.stderr);
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    }
    Some(run.succeeds())
}

fn real_model_follows_transformers(id: &str) -> Option<Folder> {
    let folder = Folder::empty();
    with_hub(&folder, &format!("commit {id} -o m"))?;
    cases("real.jsonl", id).iter().for_each(|case| follows(&folder, case));
    Some(folder)
}

#[test]
fn gpt2_follows_transformers_and_its_proof_verifies() {
    if let Some(folder) = real_model_follows_transformers("openai-community/gpt2") {
        let prompt = ["--prompt", "The capital of France is"];
        folder.run_with("prove m.key --max-new-tokens 3 --no-check -o a.proof", &prompt).succeeds();
        let answer = folder.run_with("verify m.commitment a.proof --json", &prompt).json();
        assert_eq!(answer["completion"], " the capital of");
    }
}

#[test]
#[ignore = "GPT-2 covers its family, and each real model takes up to a minute"]
fn distilgpt2_follows_transformers() {
    real_model_follows_transformers("distilbert/distilgpt2");
}

#[test]
fn pythia_follows_transformers() {
    real_model_follows_transformers("EleutherAI/pythia-70m");
}

#[test]
fn smollm2_follows_transformers_and_its_proof_verifies() {
    if let Some(folder) = real_model_follows_transformers("HuggingFaceTB/SmolLM2-135M-Instruct") {
        crate::chats::follow_transformers(&folder, "HuggingFaceTB/SmolLM2-135M-Instruct");
        let prompt = ["--prompt", "The capital of France is"];
        folder.run_with("prove m.key --max-new-tokens 1 --no-check -o a.proof", &prompt).succeeds();
        let answer = folder.run_with("verify m.commitment a.proof --json", &prompt).json();
        assert_eq!(answer["completion"], " Paris");
    }
}
