//! Files are private where they must be, never lost by accident, and whole or absent.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sworn::Proof;

use crate::support::{Folder, MODEL, fixture};

const PROVE: &str = "prove m.key --prompt a --max-new-tokens 1";

#[test]
fn only_its_owner_reads_a_key_and_only_force_replaces_it() {
    let folder = Folder::with_checkpoint(MODEL);
    let key = folder.path("v1.2.key");
    let mode = || fs::metadata(&key).unwrap().permissions().mode() & 0o777;
    assert!(folder.run("commit model -o v1.2 --json").json()["seconds"].is_f64());
    let first = folder.files();
    assert!(first.keys().eq(["v1.2.commitment", "v1.2.key"]) && mode() == 0o600);

    folder.run("commit model -o v1.2").fails("--force");
    folder.run("commit model -o .").fails("names a folder");
    assert!(folder.files() == first);
    fs::set_permissions(&key, PermissionsExt::from_mode(0o644)).unwrap();
    folder.run("commit model -o v1.2 --force").succeeds();
    assert!(folder.files().iter().all(|(name, bytes)| first[name] != *bytes) && mode() == 0o600);
}

#[test]
fn a_proof_replaces_an_older_proof_but_no_key_or_commitment() {
    let (folder, _) = Folder::proved();
    let before = folder.files();
    for name in ["m.key", "m.commitment"] {
        folder.run_with(PROVE, &["-o", name]).fails("which a proof never replaces");
        folder.run_with(PROVE, &["-o", name, "--force"]).fails("which a proof never replaces");
    }
    folder.run_with(PROVE, &["-o", "."]).fails("not a plain file");
    folder.run_with(PROVE, &["-o", "absent/a.proof"]).fails("cannot write absent/a.proof");
    assert!(folder.files() == before);
    folder.run_with(PROVE, &["-o", "a.proof"]).succeeds();
    assert!(folder.files().keys().eq(before.keys()) && folder.read("a.proof") != before["a.proof"]);
}

#[test]
fn only_force_replaces_a_file_that_holds_anything_but_a_proof() {
    let folder = Folder::committed();
    folder.write("prompt.txt", "a");
    folder.write("model.safetensors", fs::read(fixture(MODEL).join("model.safetensors")).unwrap());
    folder.write("empty", "");
    let (before, line) =
        (folder.files(), "prove m.key --prompt-file prompt.txt --max-new-tokens 1");
    for name in ["prompt.txt", "model.safetensors"] {
        folder.run_with(line, &["-o", name]).fails("is no proof; choose another name, or replace");
        let saved = Proof::from_bytes(Vec::new()).save(folder.path(name));
        assert!(matches!(saved, Err(sworn::Error::Occupied { .. })));
    }
    assert!(folder.files() == before);
    folder.run_with(line, &["-o", "empty"]).succeeds();
    folder.run_with(line, &["-o", "prompt.txt", "--force"]).succeeds();
    Proof::open(folder.path("empty"))
        .unwrap()
        .force_save(folder.path("model.safetensors"))
        .unwrap();
    for name in ["empty", "prompt.txt", "model.safetensors"] {
        assert_eq!(folder.run(&format!("inspect {name} --json")).json()["kind"], "proof");
    }
}

#[test]
fn a_damaged_key_is_refused() {
    let folder = Folder::committed();
    let key = folder.read("m.key");
    let mut flipped = key.clone();
    flipped[key.len() / 2] ^= 1;
    let damages =
        [(&flipped[..], "damaged"), (&key[..key.len() / 2], "damaged"), (&[], "not a Sworn")];
    for (bytes, cause) in damages {
        folder.write("m.key", bytes);
        folder.run_with(PROVE, &["-o", "a.proof"]).fails(cause);
    }
    folder.run("prove m.commitment --prompt a -o a.proof").fails("is a commitment, and a key is");
    assert!(!folder.path("a.proof").exists());
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_files_and_no_other() {
    let folder = Folder::with_checkpoint(MODEL);
    folder.run("commit model -o m").succeeds();
    folder.write("a.proof", Folder::proved().0.read("a.proof"));
    let before = folder.files();
    folder.limited(&["-f 8"], "commit model -o m --force").fails("cannot write m.key");
    folder.limited(&["-f 8"], &format!("{PROVE} -o a.proof")).fails("cannot write a.proof");
    assert!(folder.files() == before);
}

#[test]
fn too_low_a_memory_limit_is_refused_with_an_amount_that_is_enough() {
    let folder = Folder::committed();
    let line = "prove m.key --prompt a --ignore-eos -o a.proof --max-memory";
    folder.run_with(line, &["lots"]).fails("such as 1500MiB");
    let refusal = folder.run_with(line, &["1MiB"]);
    let needed = refusal.stderr.split("needs ").nth(1).and_then(|rest| rest.split(' ').next());
    let needed = format!("{}MiB", needed.unwrap());
    refusal.fails("and 1 MiB may be used");
    assert!(!folder.path("a.proof").exists());
    folder.run_with(line, &[&needed]).succeeds();
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use serde_json::json;

    use super::*;

    /// A checkpoint of zeros that takes no disk, with a vocabulary of a million tokens.
    fn large_checkpoint(width: u64) -> Folder {
        let mut shapes = vec![
            ("model.embed_tokens".to_owned(), vec![1 << 20, width]),
            ("model.norm".to_owned(), vec![width]),
        ];
        let in_block = |name: &str, rank| (format!("model.layers.0.{name}"), vec![width; rank]);
        shapes
            .extend(["input", "post_attention"].map(|at| in_block(&format!("{at}_layernorm"), 1)));
        shapes.extend(["q", "k", "v", "o"].map(|at| in_block(&format!("self_attn.{at}_proj"), 2)));
        shapes.extend(["gate", "up", "down"].map(|at| in_block(&format!("mlp.{at}_proj"), 2)));
        let (mut header, mut end) = (json!({}), 0);
        for (module, shape) in shapes {
            let start = end;
            end += 2 * shape.iter().product::<u64>();
            header[format!("{module}.weight")] =
                json!({"dtype": "BF16", "shape": shape, "data_offsets": [start, end]});
        }
        let config = json!({
            "model_type": "llama", "vocab_size": 1 << 20, "hidden_size": width,
            "intermediate_size": width, "num_hidden_layers": 1, "num_attention_heads": 1,
            "tie_word_embeddings": true,
        });

        let (folder, header) = (Folder::empty(), header.to_string());
        fs::create_dir(folder.path("model")).unwrap();
        folder.write("model/config.json", config.to_string());
        let start = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
        folder.write("model/model.safetensors", &start);
        let file = fs::File::options().append(true).open(folder.path("model/model.safetensors"));
        file.unwrap().set_len(start.len() as u64 + end).unwrap();
        folder
    }

    #[test]
    fn a_kill_while_the_key_is_written_leaves_no_file() {
        for signal in [Signal::SIGKILL, Signal::SIGTERM] {
            let folder = large_checkpoint(256);
            let mut command = folder.command("commit model -o m");
            let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
            let descriptors = format!("/proc/{}/fd", child.id());
            let is_key =
                |file: fs::Metadata| file.permissions().mode() == 0o100600 && file.len() > 0;
            let is_writing = || {
                let open = fs::read_dir(&descriptors).into_iter().flatten().flatten();
                open.flat_map(|entry| fs::metadata(entry.path())).any(is_key)
            };
            while !is_writing() {
                assert!(child.try_wait().unwrap().is_none());
                std::thread::yield_now();
            }
            kill(Pid::from_raw(child.id() as i32), signal).unwrap();
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.signal(), Some(signal as i32));
            let is_explained = output.stderr.ends_with(b"error: stopped by SIGTERM\n");
            assert!(is_explained == (signal == Signal::SIGTERM) && folder.files().is_empty());
        }
    }

    #[test]
    fn running_out_of_memory_is_an_error_that_leaves_no_file() {
        let folder = large_checkpoint(512);
        folder.limited(&["-d 500000"], "commit model -o m").fails("error: out of memory");
        assert!(folder.files().is_empty());
    }
}

#[test]
fn a_key_that_others_can_read_is_pointed_out() {
    // Even that of a public commitment opens its prefixes.
    let folder = Folder::with_checkpoint(MODEL);
    folder.run("commit model --public -o m").succeeds();
    for (mode, is_noted) in [(0o600, false), (0o644, true)] {
        std::fs::set_permissions(folder.path("m.key"), PermissionsExt::from_mode(mode)).unwrap();
        let run = folder.run("inspect m.key");
        assert_eq!((run.code, run.stderr.contains("chmod 600")), (Some(0), is_noted));
    }
}
