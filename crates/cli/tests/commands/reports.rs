//! `inspect`, `bench` and `demo`.

use serde_json::Value;

use crate::support::{Folder, MODEL, NONCE};

#[test]
fn inspect_describes_each_kind_of_file() {
    let (folder, proved) = Folder::proved();
    for (file, kind) in [("m.commitment", "commitment"), ("m.key", "key"), ("a.proof", "proof")] {
        let facts = folder.run_with("inspect --json", &[file]).json();
        assert!(facts["kind"] == kind && facts["model_id"] == proved["model_id"], "{facts}");
        let shown = folder.run_with("inspect", &[file]).succeeds();
        assert!(shown.contains(kind) && !shown.contains("Verified"));
    }
    let claim = folder.run("inspect a.proof --json").json();
    assert!(claim["completion_ids"] == proved["completion_ids"] && claim["nonce"] == NONCE);
    folder.write("notes.txt", "text");
    folder.run("inspect notes.txt").fails("is not a Sworn commitment, key or proof");
}

#[test]
fn inspect_believes_the_program_and_not_the_configuration() {
    let folder = Folder::committed();
    let facts = |file| {
        let facts = folder.run_with("inspect --json", &[file]).json();
        (facts["parameters"].as_u64().unwrap(), facts["program_matches_config"] == true)
    };
    // Each matrix has a bias, and the norms are folded into them.
    let (width, hidden, vocabulary, positions) = (18, 26, 263, 70);
    let block = (4 * width + hidden) * (width + 1) + width * (hidden + 1);
    let parameters = (vocabulary + positions) * width + 2 * block + vocabulary * (width + 1);
    assert_eq!(facts("m.commitment"), (parameters, true));

    folder.forge_commitment(|description, _| {
        description.config = description.config.replace("\"n_layer\":2", "\"n_layer\":96");
    });
    assert_eq!(facts("x.commitment"), (parameters, false));
    folder.forge_commitment(|_, graph| graph.logit_gap_bits += 1);
    assert_eq!(facts("x.commitment"), (parameters, false));
}

#[test]
fn bench_reports_each_length_with_phases_that_add_up_and_writes_no_file() {
    let folder = Folder::empty();
    let printed =
        folder.run("bench --shape tiny --prompt-tokens 2,9 --new-tokens 3 --json").succeeds();
    let runs: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(runs.iter().map(|run| run["prompt_tokens"].as_u64().unwrap()).eq([2, 9]));
    assert!(runs[0]["keys"].as_u64() < runs[1]["keys"].as_u64());
    for run in runs {
        let fields = "commit_seconds generate_seconds prove_seconds verify_seconds proof_bytes \
                      keys peak_host_bytes";
        fields.split(' ').for_each(|field| assert!(run[field].as_f64() > Some(0.0), "{field}"));
        assert!(
            run["peak_device_bytes"] == 0 && run["device"].is_string() && run["new_tokens"] == 3
        );
        assert!(
            run["commit_phases"]["random floats"].is_f64() && run["phases"]["lookups"].is_f64()
        );
        let phases = run["phases"].as_object().unwrap().values().flat_map(Value::as_f64);
        assert!(Some(phases.sum()) <= run["prove_seconds"].as_f64());
    }
    assert!(folder.files().is_empty());
}

#[test]
fn bench_continues_a_past_and_then_drives_the_server() {
    let line = "bench --shape tiny --past-tokens 5 --prompt-tokens 2 --new-tokens 3 --clients 4";
    let printed =
        Folder::empty().run(&format!("{line} --temperature 1 --top-k 3 --json")).succeeds();
    let lines: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines[0]["past_tokens"] == 5 && lines[1]["prompt_tokens"] == 7 && lines[1]["clients"] == 4
    );
    assert!(lines[1]["served_tokens_a_second"].as_f64() > Some(0.0));
}

#[test]
fn bench_proves_answers_at_once() {
    let line = "bench --shape tiny --prompt-tokens 2 --new-tokens 1 --at-once 2 --json";
    let printed = Folder::empty().run(line).succeeds();
    let last: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!(last["at_once"] == 2 && last["prove_seconds_each"].as_f64() > Some(0.0));
}

#[test]
fn bench_gives_a_shape_another_number_of_blocks() {
    let [own, one] = ["", "--blocks 1"].map(|blocks| {
        let line = format!("bench --shape tiny --prompt-tokens 2 --new-tokens 1 --json {blocks}");
        Folder::empty().run(&line).json()
    });
    assert!(own["blocks"] == 2 && one["blocks"] == 1);
    assert!(one["keys"].as_u64() < own["keys"].as_u64());
}

#[test]
fn bench_refuses_what_it_cannot_run() {
    let refusals = [
        ("--shape gpt5 --prompt-tokens 1 --new-tokens 1", "llama-3.1-8b"),
        ("--shape llama-2-13b --prompt-tokens 4096 --new-tokens 1", "from 2 to 4096"),
        ("--shape tiny --blocks 5000 --prompt-tokens 1 --new-tokens 1", "5000"),
        ("--shape tiny --prompt-tokens 1,2 --new-tokens 1,2,3", "as many of each"),
        (
            "--shape tiny --prompt-tokens 1 --new-tokens 1,2 --past-tokens 1,2,3",
            "1, 2 and 3 values",
        ),
        ("--shape tiny --prompt-tokens 1 --new-tokens 1 --max-memory 1M", "this proof needs"),
    ];
    for (options, cause) in refusals {
        Folder::empty().run(&format!("bench {options}")).fails(cause);
    }
}

#[test]
fn the_demos_forgery_is_rejected_by_the_cryptography() {
    let folder = Folder::with_checkpoint(MODEL);
    let outcome = folder.run("demo --model model --json").json();
    assert_eq!(outcome["verified"], true);
    assert!(outcome["forgery_rejected"].as_str().unwrap().contains("does not show that"));
    assert!(folder.files().is_empty());
}
