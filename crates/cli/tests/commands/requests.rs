//! Prompts, limits and devices, as `generate` takes them.

use std::fs::File;

use serde_json::Value;

use crate::support::{Folder, MODEL, PROMPT, Run, id_list, ids};

fn generate(folder: &Folder, words: &[&str]) -> Value {
    folder.run_with("generate m.key --json", words).json()
}

#[test]
fn the_three_forms_of_a_prompt_agree_and_none_is_trimmed_or_normalised() {
    let folder = Folder::committed();
    for text in ["-a", "\u{feff} e\u{301}\r\n\t \n"] {
        let answer = generate(&folder, &["--prompt", text]);
        assert_eq!(answer["prompt"], text);
        folder.write("prompt.txt", text);
        assert_eq!(generate(&folder, &["--prompt-file", "prompt.txt"]), answer);
        let list = id_list(&ids(&answer["prompt_ids"]));
        assert_eq!(generate(&folder, &["--prompt-ids", &list]), answer);
    }
    let run = folder.run("generate m.key --prompt-file prompt.txt");
    assert!(run.stderr.contains("prompt.txt starts with a byte-order mark"));
}

#[test]
fn pasted_lists_of_ids_are_read() {
    let folder = Folder::committed();
    for list in ["5, 6, 7", "[5, 6, 7]\n", "\u{feff}5,6,7,\r\n", "5\r\n6\r\n7"] {
        assert_eq!(ids(&generate(&folder, &["--prompt-ids", list])["prompt_ids"]), [5, 6, 7]);
    }
}

#[test]
fn a_request_that_cannot_be_served_says_why() {
    let folder = Folder::committed();
    folder.write("utf16.txt", b"\xff\xfea\0");
    folder.write("empty.txt", "");
    folder.write("huge.txt", "a ".repeat(600_000));
    folder.write("twice.json", r#"[{"role": "user", "content": "a", "content": "b"}]"#);
    let too_long = format!("--prompt-ids {}", id_list(&[5; 72]));
    let requests = [
        ("", "--prompt"),
        ("--prompt a --prompt-ids 1", "cannot be used with"),
        ("--prompt-file empty.txt", "the prompt has no tokens"),
        ("--prompt-file utf16.txt", "utf16.txt is not UTF-8"),
        ("--prompt-file absent.txt", "cannot read absent.txt"),
        ("--prompt-file huge.txt", "shorten it to 1048576"),
        ("--messages twice.json", "\"content\" comes twice"),
        ("--prompt-ids 1,x", "\"x\" is not a token id"),
        ("--prompt-ids 1,,2", "an id is missing"),
        ("--prompt-ids 263", "ids are under 263"),
        (&too_long, "context is 70; shorten it by 3"),
        ("--prompt-ids 5,6 --max-new-tokens 69", "choose a limit from 1 to 68"),
        ("--prompt-ids 5,6 --max-new-tokens 0", "choose a limit from 1 to 68"),
        ("--prompt a --threads 0", "from 1 to"),
        ("--prompt a --device cuda", "CUDA cannot be used: "),
    ];
    for (options, cause) in requests {
        folder.run(&format!("generate m.key {options}")).fails(cause);
    }
    let nonce = "n".repeat(1025);
    folder.run_with("prove m.key --prompt a -o a.proof --nonce", &[&nonce]).fails("1024 or fewer");
}

#[test]
fn generation_stops_at_the_end_token_unless_told_to_ignore_it() {
    let folder = Folder::committed();
    let stopped = generate(&folder, &["--prompt", PROMPT]);
    assert_eq!(stopped["stop"], "eos");
    assert!(stopped["completion"].as_str().unwrap().ends_with("<end>"));
    let whole = generate(&folder, &["--prompt", PROMPT, "--ignore-eos"]);
    assert_eq!(whole["stop"], "limit");
    assert_eq!(ids(&whole["prompt_ids"]).len() + ids(&whole["completion_ids"]).len(), 70);
    assert!(ids(&whole["completion_ids"]).starts_with(&ids(&stopped["completion_ids"])));
}

#[test]
fn the_context_is_at_most_8192_unless_stated_and_the_limit_at_most_128() {
    let folder = Folder::with_checkpoint("llama-biased-f16");
    folder.edit_json("model/config.json", |config| config["max_position_embeddings"] = 9000.into());
    assert_eq!(folder.run("commit model -o m --json").json()["context"], 8192);
    assert_eq!(generate(&folder, &["--prompt", "a"])["max_new_tokens"], 128);
    assert_eq!(folder.run("commit model -o long --context 9000 --json").json()["context"], 9000);
    folder.run("commit model -o longer --context 9001").fails("from 2 to 9000");
}

/// At this temperature, byte tokens come in runs that are not UTF-8.
#[test]
fn the_text_that_goes_to_a_file_is_the_completion() {
    for name in [MODEL, "llama-biased-f16"] {
        let folder = Folder::with_checkpoint(name);
        folder.run("commit model -o m").succeeds();
        for seed in 0..4 {
            let line =
                format!("generate m.key --prompt a --ignore-eos --temperature 100 --seed {seed}");
            let file = File::create(folder.path("out.txt")).unwrap();
            Run::of(folder.command(&line).stdout(file)).succeeds();
            let answer = folder.run_with(&line, &["--json"]).json();
            assert_eq!(answer["completion"], String::from_utf8(folder.read("out.txt")).unwrap());
        }
    }
}

#[test]
fn auto_names_the_device_and_no_thread_count_changes_the_answer() {
    let folder = Folder::committed();
    let auto = folder.run("generate m.key --prompt a --threads 3");
    assert!(auto.stderr.starts_with("device: cpu"));
    let chosen = folder.run("generate m.key --prompt a --threads 1 --device cpu");
    assert_eq!(chosen.stderr, "");
    assert_eq!(auto.succeeds(), chosen.succeeds());
}
