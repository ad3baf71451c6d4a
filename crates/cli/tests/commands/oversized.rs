//! A file that starts well and goes on for 100 GiB is turned away at its first bad section.

use std::fs::{self, File};
use std::io;
use std::process::Command;
use std::thread;

use sworn::openai::ResponseBody;
use sworn::{Error, operators};
use sworn_verifier::Proof;
use sworn_verifier::format::push_section;

use crate::hostile::CAPS;
use crate::support::{Folder, Run};

const LONGEST_SECTION: u32 = 2 << 30;

/// Writes `x`. The zeros take no disk.
pub fn zeros_after(folder: &Folder, start: &[u8]) {
    folder.write("x", start);
    File::options().append(true).open(folder.path("x")).unwrap().set_len(100 << 30).unwrap();
}

/// Runs a line in which `x` is a pipe that is fed from the file of this name.
pub fn piped(folder: &Folder, name: &str, line: &str) -> Run {
    let (mut source, pipe) = (File::open(folder.path(name)).unwrap(), folder.path("pipe"));
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    // The command may close the pipe early.
    thread::spawn(move || io::copy(&mut source, &mut File::create(pipe)?));
    let run = folder.limited(CAPS, &line.replace(" x", " pipe"));
    fs::remove_file(folder.path("pipe")).unwrap();
    run
}

pub fn from_file_and_pipe(folder: &Folder, line: &str) -> [Run; 2] {
    [folder.limited(CAPS, line), piped(folder, "x", line)]
}

#[test]
fn a_proof_is_rejected_at_its_first_bad_section() {
    let (folder, _) = Folder::proved();
    let honest = folder.read("a.proof");
    for (start, cause) in [(&honest[..12], "header is malformed"), (&honest, "after its end")] {
        zeros_after(&folder, start);
        for line in ["verify m.commitment x", "inspect x"] {
            from_file_and_pipe(&folder, line).into_iter().for_each(|run| run.rejects(cause));
        }
    }
}

#[test]
fn a_section_that_claims_more_than_its_statement_needs_is_not_read() {
    let (folder, _) = Folder::proved();
    let honest = folder.read("a.proof");
    let proof = Proof::from_bytes(&honest).unwrap();
    let header = proof.header.to_bytes();
    let mut with_boundaries = header.clone();
    push_section(&mut with_boundaries, proof.passages[0].shared);
    for start in [header, with_boundaries] {
        zeros_after(&folder, &[&start[..], &LONGEST_SECTION.to_le_bytes()].concat());
        let runs = from_file_and_pipe(&folder, "verify m.commitment x");
        runs.into_iter().for_each(|run| run.rejects("after its end"));
        for run in from_file_and_pipe(&folder, "inspect x") {
            assert!(run.succeeds().contains("only what the file claims"));
        }
    }
}

#[test]
fn a_commitment_or_a_key_that_goes_on_is_refused() {
    let (folder, _) = Folder::proved();
    zeros_after(&folder, &folder.read("m.commitment")[..12]);
    for line in ["verify x a.proof", "inspect x"] {
        let [of_file, of_pipe] = from_file_and_pipe(&folder, line);
        of_file.fails("the limit for a commitment");
        of_pipe.fails("description is malformed");
    }
    let key = folder.read("m.key");
    for start in [&key[..12], &key] {
        zeros_after(&folder, start);
        folder.limited(CAPS, "inspect x").fails("it is damaged");
    }
}

#[test]
fn every_other_file_of_verify_has_a_limit() {
    let (folder, _) = Folder::proved();
    zeros_after(&folder, b"{");
    for option in ["request", "response", "completion-file", "prompt-file", "messages"] {
        let runs =
            from_file_and_pipe(&folder, &format!("verify m.commitment a.proof --{option} x"));
        runs.into_iter().for_each(|run| run.fails("is larger than"));
    }
}

#[test]
fn a_tensor_programs_proof_is_rejected_at_its_first_bad_section() {
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../sworn/tests/released/1/tensors");
    let commitment = operators::Commitment::open(format!("{released}.commitment")).unwrap();
    let honest = operators::open_proof(format!("{released}.proof"), &commitment).unwrap();
    operators::verify(&commitment, &honest).unwrap();
    let folder = Folder::empty();
    zeros_after(&folder, &honest[..12]);
    let refusal = operators::open_proof(folder.path("x"), &commitment).unwrap_err();
    assert!(matches!(refusal, Error::Rejected(_)) && refusal.to_string().contains("header"));
}

#[test]
fn a_true_file_is_read_from_a_pipe() {
    let (folder, _) = Folder::proved();
    piped(&folder, "a.proof", "verify m.commitment x").succeeds();
    piped(&folder, "m.commitment", "verify x a.proof").succeeds();
    for name in ["a.proof", "m.commitment"] {
        let described = folder.run(&format!("inspect {name} --json")).json();
        assert_eq!(piped(&folder, name, "inspect x --json").json(), described);
    }
}

#[test]
fn a_file_that_is_read_in_several_steps_is_whole() {
    let folder = Folder::empty();
    let body = br#"{"object": "text_completion", "choices": [{"index": 0, "text": "a"}]}"#;
    for len in [(32 << 20) - 1, 32 << 20, (32 << 20) + 1] {
        folder.write("x", [&vec![b' '; len - body.len()], &body[..]].concat());
        let read = ResponseBody::open(folder.path("x")).unwrap();
        assert_eq!(read, ResponseBody::from_bytes(body).unwrap());
    }
}
