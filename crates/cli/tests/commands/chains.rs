//! `--after`: a chat whose turns are each proved in a new process, after the one before.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use sworn::{Commitment, Device, Error, Expected, Key, Proof, Prover, Request};

use crate::oversized::{from_file_and_pipe, piped, zeros_after};
use crate::support::{Folder, MODEL, ids};

const OPTIONS: &str = "--max-new-tokens 3 --ignore-eos --temperature 1 --seed 5";

type Files = BTreeMap<String, Vec<u8>>;

/// With the chats `1.json` to `3.json` and the proofs `1.proof` to `3.proof`, and what `prove`
/// printed for each.
fn chat() -> (Folder, Vec<Value>) {
    static PROVED: LazyLock<(Files, Vec<Value>)> = LazyLock::new(|| {
        let folder = Folder::with_checkpoint(MODEL);
        let template = "{% for m in messages %}<start>{{ m.content }}{% endfor %}<start>";
        folder.write("model/chat_template.jinja", template);
        folder.run("commit model -o m").succeeds();
        let (mut messages, mut printed) = (vec![], vec![]);
        for (turn, text) in (1..).zip(["the rain", "in the north", "why"]) {
            messages.push(json!({"role": "user", "content": text}));
            folder.write(&format!("{turn}.json"), json!(messages).to_string());
            let after = if turn > 1 { format!("--after {}.proof", turn - 1) } else { "".into() };
            let line = format!("prove m.key --messages {turn}.json {OPTIONS} {after} --json -o");
            let proved = folder.run_with(&line, &[&format!("{turn}.proof")]).json();
            messages.push(json!({"role": "assistant", "content": proved["reply"]}));
            printed.push(proved);
        }
        (folder.files(), printed)
    });
    let folder = Folder::empty();
    PROVED.0.iter().for_each(|(name, bytes)| folder.write(name, bytes));
    (folder, PROVED.1.clone())
}

fn hash(folder: &Folder, name: &str) -> String {
    blake3::hash(&folder.read(name)).to_string()
}

#[test]
fn each_turn_reuses_the_last_and_has_the_tokens_of_a_proof_from_the_start() {
    let (folder, turns) = chat();
    assert!(turns[0]["reused_tokens"] == 0 && turns[0]["earlier_proof_id"].is_null());
    for (turn, [before, proved]) in (2..).zip([[&turns[0], &turns[1]], [&turns[1], &turns[2]]]) {
        let line = format!("prove m.key --messages {turn}.json {OPTIONS} -o whole.proof --json");
        let whole = folder.run(&line).json();
        assert_eq!(whole["prompt_ids"], proved["prompt_ids"]);
        assert_eq!(whole["completion_ids"], proved["completion_ids"]);

        let mut earlier = [ids(&before["prompt_ids"]), ids(&before["completion_ids"])].concat();
        earlier.pop();
        let common =
            earlier.into_iter().zip(ids(&proved["prompt_ids"])).take_while(|(a, b)| a == b);
        let (reused, id) = (common.count(), hash(&folder, &format!("{}.proof", turn - 1)));
        assert!(reused >= ids(&before["prompt_ids"]).len() && before["proof_id"] == id);
        let claim = folder.run(&format!("inspect {turn}.proof --json")).json();
        assert_eq!(claim["proof_id"], proved["proof_id"]);
        for printed in [proved, &claim] {
            assert!(printed["reused_tokens"] == reused && printed["earlier_proof_id"] == id);
        }
    }
}

#[test]
fn a_chain_verifies_in_any_order_and_from_a_pipe() {
    let (folder, turns) = chat();
    let verify = format!("verify m.commitment 3.proof --messages 3.json {OPTIONS}");
    let printed = folder.run(&format!("{verify} --after 1.proof --after 2.proof --json")).json();
    for field in ["completion_ids", "reused_tokens", "earlier_proof_id", "proof_id"] {
        assert_eq!(printed[field], turns[2][field], "{field}");
    }
    let shown =
        piped(&folder, "2.proof", &format!("{verify} --after x --after 1.proof")).succeeds();
    let (count, id) = (&turns[2]["reused_tokens"], hash(&folder, "2.proof"));
    assert!(shown.contains(&format!("\nreused      {count} tokens of the proof {id}\n")));
    let other = format!("verify m.commitment 2.proof --after 1.proof --messages 3.json {OPTIONS}");
    folder.run(&other).rejects("prompt is not the expected one");
}

#[test]
fn a_missing_link_is_named_and_a_false_one_is_rejected() {
    let (folder, _) = chat();
    let verify = |links: &str| folder.run(&format!("verify m.commitment 3.proof {links}"));
    for (links, missing) in [
        ("", "2.proof"),
        ("--after 1.proof", "2.proof"),
        ("--after 2.proof", "1.proof"),
        ("--after 3.proof --after 2.proof", "1.proof"),
    ] {
        verify(links).fails(&format!("hash is {} (--after)", hash(&folder, missing)));
    }
    let printed: Value = serde_json::from_str(&verify("--json").stdout).unwrap();
    assert_eq!(printed["rejected"], false);

    let mut changed = folder.read("1.proof");
    *changed.iter_mut().rev().nth(20).unwrap() ^= 1;
    folder.write("1.proof", changed);
    verify("--after 2.proof --after 1.proof").rejects("the earlier proof 1.proof: ");
}

#[test]
fn a_long_file_in_a_chain_is_rejected_at_its_first_bad_section() {
    let (folder, _) = chat();
    let header = sworn_verifier::Proof::from_bytes(&folder.read("2.proof")).unwrap().header;
    zeros_after(&folder, &[header.to_bytes(), (2_u32 << 30).to_le_bytes().into()].concat());
    for files in ["x --after 1.proof", "3.proof --after x --after 1.proof"] {
        let runs = from_file_and_pipe(&folder, &format!("verify m.commitment {files}"));
        runs.into_iter().for_each(|run| run.rejects("after its end"));
    }
}

#[test]
fn prove_keeps_the_earlier_proof_and_refuses_one_that_it_cannot_continue() {
    let (folder, _) = chat();
    std::os::unix::fs::symlink("1.proof", folder.path("link")).unwrap();
    folder.write("other.proof", Folder::proved().0.read("a.proof"));
    folder.write("cut.proof", &folder.read("1.proof")[..1000]);
    let before = folder.files();
    for (options, cause) in [
        ("--after 1.proof -o ./1.proof --force", "is given to --after"),
        ("--after link -o 1.proof", "is given to --after"),
        ("--after other.proof -o a.proof", "was made for model"),
        ("--after cut.proof -o a.proof", "the proof to continue cannot be used"),
        ("--after 1.json -o a.proof", "the proof to continue cannot be used"),
        ("--after m.key -o a.proof", "a proof is needed"),
        ("--after absent -o a.proof", "cannot read absent"),
    ] {
        folder.run(&format!("prove m.key --messages 2.json {options}")).fails(cause);
    }
    assert!(folder.files() == before);

    let unrelated = "prove m.key --prompt-ids 5,6 --max-new-tokens 1 --after 1.proof -o a.proof";
    assert!(folder.run(unrelated).succeeds().contains("\nreused      0 tokens"));
    folder.run("verify m.commitment a.proof").succeeds();
}

#[test]
fn a_verified_answer_stands_for_its_chain_and_no_other_answer_does() {
    let (folder, _) = chat();
    let commitment = Commitment::open(folder.path("m.commitment")).unwrap();
    let verify = |proof: &Proof, after| {
        let mut expected = Expected::default();
        expected.after = after;
        sworn::verify(&commitment, proof, &expected)
    };
    let first = Proof::open_for(folder.path("1.proof"), &commitment).unwrap();
    let is_missing = |error| matches!(error, Error::MissingLink { id, .. } if id == first.id());
    let mut answer = verify(&first, None).unwrap();

    let mut request = Request::new(answer.prompt_ids().to_vec());
    (request.max_new_tokens, request.ignore_eos) = (Some(3), true);
    request.decoding = answer.decoding();
    let mut prover = Prover::new(Key::open(folder.path("m.key")).unwrap(), Device::cpu()).unwrap();
    let unproved = prover.generate(&request, |_| ()).unwrap();
    assert_eq!(unproved, answer);
    let second = Proof::open(folder.path("2.proof")).unwrap();
    assert!(is_missing(verify(&second, Some(unproved)).unwrap_err()));
    assert!(is_missing(Proof::open_for(folder.path("2.proof"), &commitment).unwrap_err()));

    for name in ["2.proof", "3.proof"] {
        let proof = Proof::open_after(folder.path(name), &commitment, &answer).unwrap();
        let earlier = answer.proof_id();
        answer = verify(&proof, Some(answer)).unwrap();
        assert_eq!(answer.past().map(|past| past.proof_id), earlier);
        assert_eq!(answer.past(), proof.claim().unwrap().past);
    }
}
