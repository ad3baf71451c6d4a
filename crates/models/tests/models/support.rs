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

/// From the logits in the folder's `reference.safetensors`.
pub fn mean_kl(model: &Model, folder: &Path) -> f64 {
    let file = fs::read(folder.join("reference.safetensors")).unwrap();
    let reference = SafeTensors::deserialize(&file).unwrap();
    let [ids, wanted] = ["ids", "logits"].map(|name| -> Vec<f64> {
        let floats = reference.tensor(name).unwrap().data().as_chunks().0.iter();
        floats.map(|bytes| f32::from_le_bytes(*bytes).into()).collect()
    });
    let ids: Vec<_> = ids.into_iter().map(|id| id as u32).collect();
    let logits = run(model, &ids).pop().unwrap().pop().unwrap();
    let step = 0.5f64.powi(model.program().graph().logit_fraction_bits as i32);
    let found: Vec<_> = logits.entries.iter().map(|logit| *logit as f64 * step).collect();
    assert_eq!(found.len(), wanted.len());

    let rows =
        |all: &[f64]| Vec::from_iter(all.chunks(all.len() / ids.len()).flat_map(log_softmax));
    let pairs = rows(&wanted).into_iter().zip(rows(&found));
    pairs.map(|(wanted, found)| wanted.exp() * (wanted - found)).sum::<f64>() / ids.len() as f64
}

/// The weights of a fixture whose tensors were given other names.
pub fn renamed(name: &str, config: &str, rename: impl Fn(&str) -> String) -> Vec<Vec<Vec<i128>>> {
    let file = fs::read(fixture(name).join(WHOLE_FILE)).unwrap();
    let tensors: Vec<(String, TensorView)> = SafeTensors::deserialize(&file).unwrap().tensors();
    let tensors = tensors.iter().map(|(name, view)| (rename(name), view));
    let folder = tempfile::tempdir().unwrap();
    safetensors::serialize_to_file(tensors, None, &folder.path().join(WHOLE_FILE)).unwrap();
    load(config, folder.path()).entries().unwrap()
}
