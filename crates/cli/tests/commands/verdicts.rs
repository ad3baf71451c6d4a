//! What `verify` accepts and rejects.

use serde_json::Value;
use sworn_verifier::{Proof, Statement};

use crate::support::{Folder, MODEL, NONCE, PROMPT, fixture, id_list, ids};

const VERIFY: &str = "verify m.commitment a.proof";

#[test]
fn generate_prove_and_verify_print_one_statement() {
    let (folder, proved) = Folder::proved();
    let line = "generate m.key --max-new-tokens 9 --json --prompt";
    let generated = folder.run_with(line, &[PROMPT]).json();
    std::fs::remove_file(folder.path("m.key")).unwrap();
    let verified = folder.run_with(VERIFY, &["--json"]).json();
    let fields =
        "model_id prompt prompt_ids completion completion_ids stop max_new_tokens ignore_eos";
    for field in fields.split(' ') {
        assert!(!proved[field].is_null(), "{field}");
        assert!(generated[field] == proved[field] && verified[field] == proved[field], "{field}");
    }
    assert_eq!(generated.get("nonce"), Some(&Value::Null));
    assert!(proved["nonce"] == NONCE && verified["nonce"] == NONCE);
    assert_eq!(proved["proof_bytes"], folder.read("a.proof").len());
    assert!(proved["generate_seconds"].is_f64() && proved["prove_seconds"].is_f64());

    let shown = folder.run(VERIFY).succeeds();
    let id = proved["model_id"].as_str().unwrap();
    for part in [id, PROMPT, "<end>", "greedy", "9 new tokens", NONCE, "at the end token"] {
        assert!(shown.contains(part), "{part} in {shown}");
    }
}

#[test]
fn each_option_must_equal_the_proofs() {
    let (folder, proved) = Folder::proved();
    let completion = proved["completion"].as_str().unwrap();
    folder.write("exact.txt", completion);
    folder.write("edited.txt", format!("{completion}\n"));
    folder.write("prompt.txt", format!("\u{feff}{PROMPT}"));
    let line = format!("{VERIFY} --completion-file exact.txt --max-new-tokens 9");
    folder.run_with(&line, &["--prompt", PROMPT, "--nonce", NONCE]).succeeds();
    folder.run_with(VERIFY, &["--prompt-ids", &id_list(&ids(&proved["prompt_ids"]))]).succeeds();
    let mismatches = [
        ("--prompt the", "prompt is not the expected one"),
        ("--prompt-file prompt.txt", "byte-order mark"),
        ("--completion-file edited.txt", "ends with a line break"),
        ("--max-new-tokens 8", "token limit"),
        ("--ignore-eos", "ignore-eos"),
        ("--nonce other", "nonce"),
    ];
    for (option, cause) in mismatches {
        folder.run(&format!("{VERIFY} {option}")).rejects(cause);
    }
}

#[test]
fn a_reply_may_lack_its_end_token_and_nothing_else() {
    let (folder, proved) = Folder::proved();
    let reply = proved["completion"].as_str().unwrap().strip_suffix("<end>").unwrap();
    let verify = |text: &str| {
        folder.write("reply.txt", text);
        folder.run_with(VERIFY, &["--completion-file", "reply.txt"])
    };
    verify(reply).succeeds();
    verify(&format!("{reply}\n")).rejects("ends with a line break");
    let shorter = &reply[..reply.char_indices().last().unwrap().0];
    for text in [shorter, "", &format!("{reply}<"), &format!("{reply}<end><end>")] {
        verify(text).rejects("completion is not the expected one");
    }
}

#[test]
fn the_model_id_and_the_completions_ids_must_be_the_proofs() {
    let (folder, proved) = Folder::proved();
    let (id, completion) = (proved["model_id"].as_str().unwrap(), ids(&proved["completion_ids"]));
    let pasted = format!("\u{feff}{}\r\n", id.to_uppercase());
    let listed = proved["completion_ids"].to_string();
    folder.run_with(VERIFY, &["--model-id", &pasted, "--completion-ids", &listed]).succeeds();
    folder.run_with(VERIFY, &["--model-id", &"0".repeat(64)]).rejects("model is not the expected");
    folder.run_with(VERIFY, &["--model-id", &id[..8]]).fails("64 hex digits");
    for other in [&completion[1..], &completion[..completion.len() - 1]] {
        folder
            .run_with(VERIFY, &["--completion-ids", &id_list(other)])
            .rejects("completion is not");
    }
}

#[test]
fn a_prompt_without_ignore_eos_asks_that_the_end_token_be_honoured() {
    let folder = Folder::committed();
    folder.run("prove m.key --prompt a --max-new-tokens 2 --ignore-eos -o a.proof").succeeds();
    folder.run(VERIFY).succeeds();
    folder.run_with(VERIFY, &["--prompt", "a", "--ignore-eos"]).succeeds();
    folder.run_with(VERIFY, &["--prompt", "a"]).rejects("ignore-eos");
    folder.run_with(VERIFY, &["--nonce", ""]).rejects("it has none");
}

#[test]
fn a_changed_statement_is_rejected() {
    let (folder, _) = Folder::proved();
    let honest = folder.read("a.proof");
    let changes: [fn(&mut Statement); 7] = [
        |statement| statement.tokens[0] += 1,
        |statement| statement.tokens[statement.prompt_len] += 1,
        |statement| statement.tokens[statement.prompt_len + 1] += 1,
        |statement| *statement.tokens.last_mut().unwrap() += 1,
        |statement| statement.tokens.truncate(statement.tokens.len() - 1),
        |statement| statement.max_new_tokens += 1,
        |statement| statement.nonce = Some("other".into()),
    ];
    for change in changes {
        let mut proof = Proof::from_bytes(&honest).unwrap();
        change(&mut proof.header.statement);
        folder.write("a.proof", proof.to_bytes());
        folder.run(VERIFY).rejects("rejected: ");
    }
}

#[test]
fn a_malformed_or_mismatched_proof_is_rejected_and_other_faults_are_errors() {
    let (folder, _) = Folder::proved();
    folder.run_with("commit -o other", &[fixture(MODEL).to_str().unwrap()]).succeeds();
    folder.run("verify other.commitment a.proof").rejects("was made for model");
    folder.run("verify a.proof m.commitment").fails("a.proof is a proof, and a commitment is");
    folder.run("verify m.commitment absent").fails("cannot read absent");
    let (honest, commitment) = (folder.read("a.proof"), folder.read("m.commitment"));
    folder.write("cut.commitment", &commitment[..commitment.len() - 1]);
    folder.run("verify cut.commitment a.proof").fails("cut short");

    for bytes in [&[][..], &honest[..honest.len() - 1], &[&honest[..], b"\n"].concat(), &commitment]
    {
        folder.write("a.proof", bytes);
        folder.run(VERIFY).rejects("cannot be read");
    }
    for (start, cause) in [(&commitment, "not a Sworn proof"), (&honest, "the limit for a proof")] {
        folder.write("a.proof", start);
        let file = std::fs::File::options().append(true).open(folder.path("a.proof")).unwrap();
        file.set_len(Proof::MAX_BYTES + 1).unwrap();
        folder.run(VERIFY).rejects(cause);
    }
    let run = folder.run_with(VERIFY, &["--json"]);
    let printed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(run.code == Some(1) && printed["rejected"] == true && printed["error"].is_string());
}

#[test]
fn a_proof_from_a_changed_weight_is_not_written_and_with_no_check_is_rejected() {
    let folder = Folder::committed();
    let mut key = folder.read("m.key");
    let (body, checksum) = key.split_last_chunk_mut().unwrap();
    // The first weight starts here.
    body[64] ^= 1;
    *checksum = blake3::hash(body).into();
    folder.write("m.key", key);
    let line = "prove m.key --prompt a --max-new-tokens 1 -o a.proof";
    folder.run(line).fails("the new proof does not verify");
    assert!(!folder.path("a.proof").exists());
    folder.run_with(line, &["--no-check"]).succeeds();
    folder.run(VERIFY).rejects("do not match the commitments");
}

#[test]
fn a_prompt_in_unusual_ids_is_pointed_out() {
    let shown = |folder: &Folder, prompt: &str| {
        let printed = folder
            .run(&format!("prove m.key {prompt} --max-new-tokens 1 -o a.proof --json"))
            .json();
        let text = folder.run("verify m.commitment a.proof").succeeds();
        let is_usual =
            folder.run("verify m.commitment a.proof --json").json()["usual_prompt_ids"].clone();
        assert_eq!(is_usual, !text.contains("Warning"));
        (printed, is_usual == true)
    };
    for name in ["gpt2-untied-f16", "llama-biased-f16", "llama-sharded-bf16"] {
        let folder = Folder::with_checkpoint(name);
        folder.run("commit model -o m").succeeds();
        assert!(shown(&folder, "--prompt the").1, "{name}");
    }

    let folder = Folder::with_checkpoint(MODEL);
    let mut ids = Vec::new();
    folder.edit_json("model/tokenizer.json", |tokenizer| {
        let vocabulary = tokenizer["model"]["vocab"].as_object_mut().unwrap();
        ids = ["t", "h", "e", "z"].map(|letter| vocabulary[letter].to_string()).into();
        vocabulary.remove("z");
    });
    folder.run("commit model -o m").succeeds();
    for (ids, text) in [(ids[..3].join(","), "the"), ([&ids[3][..], &ids[0]].join(","), "t")] {
        let (printed, is_usual) = shown(&folder, &format!("--prompt-ids {ids}"));
        assert!(printed["prompt"] == text && !is_usual, "{printed}");
    }
}
