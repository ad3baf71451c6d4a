//! `sworn prove --requests`, and `sworn verify` of a certificate.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Folder, PROMPT, SALT};

const PROVE: &str = "prove m.key --requests r.jsonl -o c --json";
const VERIFY: &str = "verify m.commitment c --json";

fn write_requests(folder: &Folder, requests: &[Value]) {
    let lines: String = requests.iter().map(|request| format!("{request}\r\n")).collect();
    folder.write("r.jsonl", format!("\u{feff}{lines}\r\n"));
}

/// Each has so many rows that a pack takes two.
fn long_requests(count: u32) -> Vec<Value> {
    (0..count).map(|id| json!({"prompt_ids": vec![id; 30], "max_new_tokens": 1})).collect()
}

/// The file's start, and then each pack with its length.
fn parts(file: &[u8]) -> Vec<&[u8]> {
    let (mut parts, mut rest) = (vec![&file[..12]], &file[12..]);
    while let Some(len) = rest.first_chunk().map(|len| u64::from_le_bytes(*len)) {
        let Some(pack) = rest.split_off(..8 + len as usize) else { break };
        parts.push(pack);
    }
    parts
}

#[test]
fn each_answer_of_a_certificate_is_the_one_that_its_request_gets_alone() {
    let folder = Folder::committed();
    let cases = [
        (json!({"prompt": "the", "score": "rain"}), "--prompt the --score rain"),
        (json!({"prompt": "the", "max_new_tokens": 3}), "--prompt the --max-new-tokens 3"),
        (json!({"prompt_ids": [1, 2], "score_ids": [3]}), "--prompt-ids 1,2 --score-ids 3"),
        (
            json!({"prompt": [4], "max_tokens": 5, "stop": "e"}),
            "--prompt-ids 4 --max-new-tokens 5 --stop e",
        ),
        (
            json!({"prompt": "a", "max_tokens": 2, "temperature": 2, "seed": 1}),
            "--prompt a --max-new-tokens 2 --temperature 2 --seed 1",
        ),
        (
            json!({"prompt": "a", "max_tokens": 2, "temperature": 2, "seed": 2}),
            "--prompt a --max-new-tokens 2 --temperature 2 --seed 2",
        ),
    ];
    let mut requests: Vec<_> = cases.iter().map(|(request, _)| request.clone()).collect();
    requests.push(json!({"prompt": PROMPT, "max_tokens": 1, "hide_prompt": true, "salt": SALT}));
    write_requests(&folder, &requests);
    assert_eq!(folder.run(PROVE).json()["packs"], 4);

    let mut listed = folder.run(VERIFY).json()["answers"].take();
    for (place, (_, options)) in cases.iter().enumerate() {
        listed[place].as_object_mut().unwrap().remove("usual_prompt_ids");
        assert_eq!(listed[place], folder.run(&format!("generate m.key --json {options}")).json());
    }
    assert!(listed[6]["prompt"].is_null());
    assert_eq!(
        folder.run_with(VERIFY, &["--requests", "r.jsonl"]).json()["answers"][6]["prompt"],
        PROMPT
    );
    assert!(folder.run("verify m.commitment c").succeeds().contains("all 7 answers"));
    assert_eq!(folder.run("inspect c --json").json()["kind"], "certificate");
    folder.run("verify m.commitment c --prompt the").fails("is a certificate");

    let verify = || folder.run("verify m.commitment c --requests r.jsonl");
    requests[2]["score_ids"] = json!([4]);
    write_requests(&folder, &requests);
    verify().rejects("answer 3 is to another");
    write_requests(&folder, &requests[..2]);
    verify().rejects("it is 7, not 2");
}

#[test]
fn a_forced_text_is_rejected_unless_its_request_is_given() {
    let folder = Folder::scripted();
    let schema = json!({"name": "s", "schema": {"const": "forced"}});
    let format = json!({"type": "json_schema", "json_schema": schema});
    write_requests(&folder, &[json!({"prompt": "a", "chat": true, "response_format": format})]);
    folder.run(PROVE).succeeds();
    folder.run("verify m.commitment c").rejects("answer 1 has one");
    folder.run("verify m.commitment c --requests r.jsonl").succeeds();
}

#[test]
fn a_certificate_with_a_missing_repeated_changed_or_foreign_pack_is_rejected() {
    let folder = Folder::committed();
    let certify = |count| {
        write_requests(&folder, &long_requests(count));
        folder.run(PROVE).succeeds();
        folder.read("c")
    };
    let (own, other) = (certify(4), certify(3));
    let (own, other) = (parts(&own), parts(&other));
    let mut changed = own[2].to_vec();
    changed[200] ^= 1;
    for (packs, cause) in [
        (vec![own[0]], "lacks an answer"),
        (vec![own[0], own[2]], "lacks an answer"),
        (vec![own[0], own[1], own[1], own[2]], "answered twice"),
        (vec![own[0], own[1], other[2]], "another list of requests"),
        (vec![own[0], own[1], &changed], "rejected"),
        (vec![own[0], own[1], &own[2][..999]], "cut short"),
        (vec![own[0], own[1], own[2], &[0]], "cut short"),
        (vec![own[0], &[0xff; 99]], "past the limit"),
    ] {
        folder.write("c", packs.concat());
        folder.run("verify m.commitment c").rejects(cause);
    }
    let stranger = Folder::public();
    stranger.write("c", own.concat());
    stranger.run("verify m.commitment c").rejects("was made for model");
}

#[test]
fn a_run_that_was_killed_goes_on_with_the_packs_that_it_had_proved() {
    let folder = Folder::committed();
    write_requests(&folder, &long_requests(16));
    let mut run =
        folder.command(PROVE).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let journal = || {
        let mut names =
            std::fs::read_dir(folder.path("")).unwrap().map(|file| file.unwrap().path());
        names.find(|path| path.extension().is_some_and(|own| own == "partial"))
    };
    let has_pack = |bytes: Vec<u8>| bytes.len() > 12 && parts(&bytes).len() > 1;
    while !journal().and_then(|path| std::fs::read(path).ok()).is_some_and(has_pack) {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    run.kill().and_then(|()| run.wait()).unwrap();

    // The kill may also tear a pack.
    let left = std::fs::read(journal().unwrap()).unwrap();
    let whole = parts(&left);
    std::fs::write(journal().unwrap(), [&whole.concat(), &whole[1][..500]].concat()).unwrap();
    let resumed = folder.run(PROVE).json();
    assert_eq!([&resumed["resumed"], &resumed["packs"]], [2 * (whole.len() - 1), 9 - whole.len()]);
    assert!(folder.read("c").starts_with(&whole.concat()) && journal().is_none());
    folder.run("verify m.commitment c --requests r.jsonl").succeeds();
    assert_eq!(folder.run(PROVE).json()["resumed"], 16);
}

#[test]
fn a_bad_line_is_named_before_any_work_and_nothing_is_written() {
    let folder = Folder::committed();
    for (line, cause) in [
        ("{", "line 2 of r.jsonl is no request"),
        (r#"{"prompt": "a", "scroe": "b"}"#, "`scroe` cannot be proved"),
        (r#"{"prompt": "a", "prompt_ids": [1]}"#, "cannot be given beside"),
        (r#"{"prompt": "a", "temperature": 1}"#, "`seed` is missing"),
        (r#"{"prompt": ["a", "b"]}"#, "give each answer a line"),
        (r#"{"prompt": "a", "score": ""}"#, "request 2: this cannot be scored"),
        (r#"{"prompt": "a", "score": "b", "echo": true, "logprobs": 0}"#, "`echo` asks for"),
        (&json!({"prompt": "a", "model": "ab".repeat(32)}).to_string(), "use --model-id"),
        (r#"{"prompt": "a", "chat": true}"#, "request 2: this model has no chat template"),
    ] {
        folder.write("r.jsonl", format!("{{\"prompt\": \"a\"}}\n{line}"));
        folder.run("prove m.key --requests r.jsonl -o c").fails(cause);
    }
    folder.write("r.jsonl", "\n");
    folder.run("prove m.key --requests r.jsonl -o c").fails("there is no request");
    write_requests(&folder, &long_requests(1));
    folder.run("prove m.key --requests r.jsonl -o r.jsonl").fails("exists and is no certificate");
    folder.run("prove m.key --requests r.jsonl -o c --temperature 1").fails("cannot be used with");
    assert!(folder.files().into_keys().eq(["m.commitment", "m.key", "r.jsonl"]));
}
