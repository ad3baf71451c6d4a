//! `commit --dry-run`

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::json;

use crate::quantised::MODELOPT;
use crate::support::{Folder, MODEL};

const LLAMA: &str = "llama-sharded-bf16";

#[test]
fn the_sizes_are_those_of_a_real_commit() {
    let mixture = "../../../models/tests/quantised/mxfp4";
    for name in [MODEL, LLAMA, "llama-biased-f16", "gpt_neox", "opt", "qwen3", MODELOPT, mixture] {
        let folder = Folder::with_checkpoint(name);
        let foretold = folder.run("commit model --context 20 --dry-run -o m --json").json();
        assert!(folder.files().is_empty());
        folder.run("commit model --context 20 -o m").succeeds();
        assert_eq!(foretold["key_bytes"], folder.read("m.key").len(), "{name}");
        assert_eq!(foretold["commitment_bytes"], folder.read("m.commitment").len(), "{name}");
        let inspected = folder.run("inspect m.commitment --json").json();
        for field in ["parameters", "blocks", "context", "has_tokenizer"] {
            assert_eq!(foretold[field], inspected[field], "{name}");
        }
    }
}

#[test]
fn the_memory_is_just_enough_to_prove_a_whole_context() {
    let folder = Folder::with_checkpoint(MODEL);
    let foretold = folder.run("commit model --context 8 --dry-run --device cpu --json").json();
    folder.run("commit model --context 8 -o m").succeeds();
    let line = "prove m.key --prompt-ids 1 --ignore-eos -o a.proof --device cpu --max-memory";
    let bytes = foretold["memory_bytes"].as_u64().unwrap();
    folder.run_with(line, &[&(bytes - 1).to_string()]).fails("this proof needs");
    folder.run_with(line, &[&bytes.to_string()]).succeeds();
}

#[test]
fn the_configuration_is_enough_in_a_folder_or_alone() {
    let (whole, folder) = (Folder::with_checkpoint(LLAMA), Folder::empty());
    folder.write("config.json", whole.read("model/config.json"));
    let [in_folder, alone] =
        [".", "config.json"].map(|model| folder.run_with("commit --dry-run", &[model]).succeeds());
    assert!(alone == in_folder && alone.contains("with no tokenizer"), "{alone}");
    assert_eq!(folder.files().len(), 1);
    folder.run("commit .").fails("--output");
    folder.run("commit config.json --dry-run --revision v1").fails("a revision is for an id");
    folder.run("commit . --dry-run --context 100000").fails("a context of 100000 tokens");

    folder.write("pytorch_model.bin", "");
    folder.run("commit . --dry-run").fails("pickled");
    folder.write("model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    folder.run("commit . --dry-run").succeeds();
}

#[test]
fn a_trillion_parameters_fit_a_commitment_and_two_do_not() {
    let folder = Folder::empty();
    let with_blocks = |blocks: usize| {
        let config = json!({
            "model_type": "llama", "hidden_size": 16384, "intermediate_size": 53248,
            "num_attention_heads": 128, "num_key_value_heads": 8, "num_hidden_layers": blocks,
        });
        folder.write("config.json", config.to_string());
        "commit config.json --dry-run"
    };
    let foretold = folder.run_with(with_blocks(314), &["--json"]).json();
    let [parameters, key] =
        ["parameters", "key_bytes"].map(|name| foretold[name].as_f64().unwrap());
    assert!(parameters > 1e12 && (2.0..2.01).contains(&(key / parameters)), "{foretold}");
    folder.run(with_blocks(628)).fails("past the limit of 268435456");
}

/// Those in `../shared`, where that folder is. `--nocapture` lists them by cause.
#[test]
fn a_published_configuration_is_taken_or_refused_for_what_it_states() {
    let configs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/configs");
    let Ok(files) = fs::read_dir(&configs) else {
        return eprintln!("skipped: there is no {}", configs.display());
    };
    let (folder, mut by_cause) = (Folder::empty(), BTreeMap::<_, Vec<_>>::new());
    let paths = files.map(|file| file.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "json")) {
        // A short context leaves the planner one way to cut the text, which saves most of the time.
        let run = folder.run_with("commit --dry-run --context 64", &[path.to_str().unwrap()]);
        let cause = match run.stderr.split_once("error: ") {
            Some((_, error)) => {
                let cause = error.split([':', ';']).next().unwrap().to_owned();
                run.fails(if cause.contains("commitment") {
                    "past the limit"
                } else {
                    "config.json"
                });
                cause
            }
            None => {
                assert!(run.succeeds().contains("would be taken"), "{}", path.display());
                "taken".into()
            }
        };
        by_cause.entry(cause).or_default().push(path.file_stem().unwrap().to_owned());
    }
    for (cause, names) in &by_cause {
        eprintln!("{} {cause}: {names:?}", names.len());
    }
    assert!(by_cause.contains_key("taken") && folder.files().is_empty());
}
