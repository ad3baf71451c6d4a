//! What the commands make of the first release's files.

use crate::support::{Folder, PROMPT};

#[test]
fn its_commitment_matches_its_configuration() {
    let folder = Folder::released();
    assert_eq!(folder.run("inspect m.commitment --json").json()["program_matches_config"], true);
    assert!(folder.run("inspect m.key").succeeds().contains("The program is the one"));
}

#[test]
fn its_key_proves_in_format_2_and_continues_only_such_a_proof() {
    let folder = Folder::released();
    let stored = folder.run("verify m.commitment greedy.proof --json").json();
    let prove = |options: &str| {
        folder.run_with(&format!("prove m.key {options} --json --prompt"), &[PROMPT])
    };
    assert_eq!(prove("-o a.proof").json()["completion_ids"], stored["completion_ids"]);
    assert_eq!(folder.read("a.proof")[8..12], 2_u32.to_le_bytes());
    assert!(prove("--after a.proof -o b.proof").json()["reused_tokens"].as_u64() > Some(0));
    let verified = folder.run("verify m.commitment b.proof --after a.proof --json").json();
    assert_eq!(verified["completion_ids"], stored["completion_ids"]);
    folder.run("prove m.key --prompt a --after greedy.proof -o c.proof").fails("of format 1");
}

#[test]
fn its_key_samples_no_more_and_its_sampled_proof_still_verifies() {
    let folder = Folder::released();
    folder.run("verify m.commitment sampled.proof --seed 7").succeeds();
    for command in ["generate m.key", "prove m.key -o a.proof"] {
        for more in ["", "--top-p 0.9"] {
            let line = format!("{command} --prompt a --temperature 1 --seed 1 {more}");
            folder.run(&line).fails("gives hidden weights away; commit again");
        }
    }
}
