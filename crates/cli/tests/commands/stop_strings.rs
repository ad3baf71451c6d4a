//! `--stop`, on `generate`, `prove` and `verify`.

use std::fs::{self, File};

use serde_json::json;

use crate::support::{Folder, MODEL, Run, ids};

const REQUEST: &str = "--prompt a --max-new-tokens 60 --ignore-eos --temperature 100 --seed 1";

/// Two characters from the midst of a text, and what comes before their first place in it.
pub fn stop_within(text: &str) -> (&str, &str) {
    let is_plain =
        |stop: &&str| stop.bytes().all(|byte| byte.is_ascii() && !b"\0<>".contains(&byte));
    let is_outside_tags = |stop: &&str| !"<end><start>".contains(*stop);
    let mut pairs = (4..text.len()).filter_map(|at| text.get(at..at + 2));
    let stop = pairs.find(|stop| is_plain(stop) && is_outside_tags(stop)).expect(text);
    (stop, &text[..text.find(stop).unwrap()])
}

#[test]
fn a_reply_ends_before_its_stop_string_which_is_proved_and_must_have_been_asked_for() {
    let (folder, generate) = (Folder::public(), format!("generate m.key {REQUEST}"));
    let free = folder.run_with(&generate, &["--json"]).json();
    let (stop, reply) = stop_within(free["completion"].as_str().unwrap());
    let stops = ["--stop", "-never\n", "--stop", stop];
    let proved =
        folder.run_with(&format!("prove m.key {REQUEST} -o a.proof --json"), &stops).json();
    assert_eq!([&proved["stop"], &proved["reply"]], ["stop", reply]);
    let (completion, tokens) = (proved["completion"].as_str().unwrap(), &proved["completion_ids"]);
    assert!(completion.starts_with(&format!("{reply}{stop}")));
    assert!(ids(tokens).len() < 60 && ids(&free["completion_ids"]).starts_with(&ids(tokens)));

    let streamed = folder.run_with(&generate, &stops).succeeds();
    assert_eq!(streamed, sworn_cli::visible(reply, &['\n', '\t']));
    let file = File::create(folder.path("reply.txt")).unwrap();
    Run::of(folder.command(&generate).args(stops).stdout(file)).succeeds();
    assert_eq!(folder.read("reply.txt"), reply.as_bytes());

    let verify = |line: &str, words: &[&str]| {
        folder.run_with(&format!("verify m.commitment a.proof {line}"), words)
    };
    let line = format!("{REQUEST} --completion-file reply.txt --json");
    let verified = verify(&line, &["--stop", stop, "--stop", "-never\n", "--stop", stop]).json();
    for printed in [&proved, &verified, &folder.run("inspect a.proof --json").json()] {
        assert_eq!(printed["stop_strings"], json!(["-never\n", stop]));
    }
    let shown = verify("", &[]).succeeds();
    assert!(shown.contains("stop string \"-never\\n\"") && shown.contains("at a stop string"));
    assert!(folder.run("inspect a.proof").succeeds().contains("stop string \"-never\\n\""));
    verify(REQUEST, &[]).rejects("stop strings is not the expected one: it has one that");
    verify("", &stops[2..]).rejects("it has one that the request has not");
    verify("--stop other", &stops).rejects("it lacks \"other\"");
}

#[test]
fn text_that_only_starts_a_stop_string_is_streamed_in_the_end() {
    let (folder, generate) = (Folder::public(), format!("generate m.key {REQUEST}"));
    let free = folder.run_with(&generate, &["--json"]).json();
    let longer = format!("{}!", stop_within(free["completion"].as_str().unwrap()).0);
    let line = "generate m.key --max-new-tokens 3 --prompt-ids 5,6";
    for (line, stop) in [(&generate[..], longer), (line, folder.run(line).succeeds() + "!")] {
        assert_eq!(
            folder.run_with(line, &["--stop", &stop]).succeeds(),
            folder.run(line).succeeds()
        );
    }
}

#[test]
fn stop_strings_past_their_limits_or_with_no_tokenizer_are_refused() {
    let folder = Folder::with_checkpoint(MODEL);
    fs::remove_file(folder.path("model/tokenizer.json")).unwrap();
    folder.run("commit model -o m").succeeds();
    let line = "generate m.key --prompt-ids 5";
    folder.run_with(line, &["--stop", "a"].repeat(17)).fails("there are 17; give 16 or fewer");
    folder.run_with(line, &["--stop", ""]).fails("one has 0 bytes");
    folder.run_with(line, &["--stop", &"a".repeat(1025)]).fails("one has 1025 bytes");
    folder.run_with(line, &["--stop", &"a".repeat(1024)].repeat(16)).fails("no tokenizer");
}
