//! `commit` on a quantised checkpoint. The crate of models tests each format's values.

use std::fs;

use serde_json::{Value, json};

use crate::support::Folder;

pub const MODELOPT: &str = "../../../models/tests/quantised/modelopt";
const NOTE: &str = "activation scales are not used";

#[test]
fn modelopts_settings_count_in_either_file_and_are_not_published() {
    let folder = Folder::with_checkpoint(MODELOPT);
    let commit = || {
        let run = folder.run("commit model -o m --public --force");
        assert_eq!(run.stderr.matches(NOTE).count(), 1, "{run:?}");
        run.succeeds();
        folder.read("m.commitment")
    };
    let first = commit();
    let inspected = folder.run("inspect m.commitment --json").json();
    assert!(
        inspected["program_matches_config"] == true && !inspected.to_string().contains("quant")
    );
    assert_eq!(folder.run("commit model --dry-run --json").json()["quantisation"], "modelopt");

    let stated: Value = serde_json::from_slice(&folder.read("model/hf_quant_config.json")).unwrap();
    folder.edit_json("model/hf_quant_config.json", |file| {
        file["quantization"]["quant_algo"] = json!("W4A16_AWQ");
    });
    for line in ["commit model -o other", "commit model --dry-run"] {
        folder
            .run(line)
            .fails("hf_quant_config.json sets `quantization.quant_algo` to \"W4A16_AWQ\"");
    }
    fs::remove_file(folder.path("model/hf_quant_config.json")).unwrap();
    folder.run("commit model -o other").fails("does not say how it is quantised");
    folder.edit_json("model/config.json", |config| config["quantization_config"] = stated);
    assert!(commit() == first);
}
