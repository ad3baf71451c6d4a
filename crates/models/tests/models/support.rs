//! The fixtures, and how far a model's logits are from their reference.

use std::fs;
use std::path::{Path, PathBuf};

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;
use serde_json::Value;
use sworn_models::tensors::{Checkpoint, WHOLE_FILE};
use sworn_models::{Architecture, Model, Precision};
use sworn_program::interpreter::{self, Values};

pub const PRECISION: Precision = Precision::STANDARD;
pub const MOST_KL: f64 = 3e-5;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

pub fn config(name: &str) -> String {
    fs::read_to_string(fixture(name).join("config.json")).unwrap()
}

/// With each of the fields of `changes` in place of its own.
pub fn changed(config: &str, changes: Value) -> String {
    let mut config: Value = serde_json::from_str(config).unwrap();
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config.to_string()
}

pub fn load(config: &str, folder: &Path) -> Model {
    let architecture = Architecture::compile(config, None, PRECISION).unwrap();
    architecture.with_tensors(Checkpoint::open(folder).unwrap()).unwrap()
}

pub fn run(model: &Model, tokens: &[u32]) -> Vec<Vec<Values>> {
    interpreter::run(model.program(), &model.entries().unwrap(), tokens, tokens.len()).unwrap()
}

fn log_softmax(logits: &[f64]) -> Vec<f64> {
    let total = logits.iter().map(|logit| logit.exp()).sum::<f64>().ln();
    logits.iter().map(|logit| logit - total).collect()
}

/// From the logits in the folder's `reference.safetensors`, but for the rows that it marks as tied.
pub fn mean_kl(model: &Model, folder: &Path) -> f64 {
    let file = fs::read(folder.join("reference.safetensors")).unwrap();
    let reference = SafeTensors::deserialize(&file).unwrap();
    let floats = |tensor: TensorView| -> Vec<f64> {
        tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes).into()).collect()
    };
    let [ids, wanted] = ["ids", "logits"].map(|name| floats(reference.tensor(name).unwrap()));
    let ids: Vec<_> = ids.into_iter().map(|id| id as u32).collect();
    let logits = run(model, &ids).pop().unwrap().pop().unwrap();
    let step = 0.5f64.powi(model.program().graph().logit_fraction_bits as i32);
    let found: Vec<_> = logits.entries.iter().map(|logit| *logit as f64 * step).collect();
    assert_eq!(found.len(), wanted.len());

    let rows = [&wanted, &found].map(|all| all.chunks(all.len() / ids.len()).map(log_softmax));
    let [wanted, found] = rows;
    let is_tied = reference.tensor("tied").map_or(vec![0.0; ids.len()], floats);
    let clear = wanted.zip(found).zip(is_tied).filter(|(_, is_tied)| *is_tied == 0.0);
    let divergence = |(wanted, found): (Vec<f64>, Vec<f64>)| -> f64 {
        wanted.iter().zip(found).map(|(wanted, found)| wanted.exp() * (wanted - found)).sum()
    };
    let each: Vec<_> = clear.map(|(rows, _)| divergence(rows)).collect();
    assert!(4 * each.len() >= 3 * ids.len(), "most rows have no router that is nearly tied");
    each.iter().sum::<f64>() / each.len() as f64
}

/// The weights of a fixture whose tensors were given other names.
pub fn renamed(name: &str, config: &str, rename: impl Fn(&str) -> String) -> Vec<Vec<Vec<i128>>> {
    load(config, with_renamed(name, rename).path()).entries().unwrap()
}

/// A folder with that fixture's tensors.
pub fn with_renamed(name: &str, rename: impl Fn(&str) -> String) -> tempfile::TempDir {
    let file = fs::read(fixture(name).join(WHOLE_FILE)).unwrap();
    let tensors: Vec<(String, TensorView)> = SafeTensors::deserialize(&file).unwrap().tensors();
    let tensors = tensors.iter().map(|(name, view)| (rename(name), view));
    let folder = tempfile::tempdir().unwrap();
    safetensors::serialize_to_file(tensors, None, &folder.path().join(WHOLE_FILE)).unwrap();
    folder
}
