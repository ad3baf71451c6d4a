//! Quantised checkpoints. These are whole ones, which `scripts/make_quantised_models.py` saved.

mod settings;
mod tensors;

use std::fs;
use std::path::Path;

use sworn_models::Architecture;
use sworn_models::adapter::{Adapter, CONFIG, Settings};
use sworn_models::tensors::{Checkpoint, MODELOPT_CONFIG, Quantisation};

use crate::support::{self, MOST_KL, PRECISION, changed, fixture, mean_kl};

fn text(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

fn compile(config: &str) -> Architecture {
    Architecture::compile(config, None, PRECISION).unwrap()
}

fn weights(folder: &Path, config: &str) -> Checkpoint {
    Checkpoint::open(folder).unwrap().with_quantisation(Quantisation::of_config(config).unwrap())
}

#[test]
fn a_model_of_mixed_formats_follows_transformers_alone_and_with_an_adapter() {
    let (folder, lora) = (fixture("../quantised/compressed"), fixture("../adapters/llama-plain"));
    let config = text(&folder, "config.json");
    let model = compile(&config).with_tensors(weights(&folder, &config)).unwrap();
    assert!(mean_kl(&model, &folder) <= MOST_KL);
    assert!(mean_kl(&model, &folder.join("adapted")) > 10.0 * MOST_KL);

    let adapter = Adapter::open(&lora, Settings::parse(&text(&lora, CONFIG)).unwrap()).unwrap();
    let adapted = compile(&config).with_adapter(weights(&folder, &config), adapter).unwrap();
    assert!(mean_kl(&adapted, &folder.join("adapted")) <= MOST_KL);
}

#[test]
fn a_packed_head_is_used_though_the_configuration_ties_it() {
    let folder = fixture("../quantised/compressed");
    let tied = serde_json::json!({"tie_word_embeddings": true});
    let config = changed(&text(&folder, "config.json"), tied);
    let model = compile(&config).with_tensors(weights(&folder, &config)).unwrap();
    assert!(mean_kl(&model, &folder) <= MOST_KL);
}

#[test]
fn packed_experts_follow_transformers() {
    let folder = fixture("../quantised/mxfp4");
    let config = text(&folder, "config.json");
    let model = compile(&config).with_tensors(weights(&folder, &config)).unwrap();
    assert!(mean_kl(&model, &folder) <= MOST_KL);
}

#[test]
fn modelopts_own_file_is_enough() {
    let folder = fixture("../quantised/modelopt");
    let stated = serde_json::from_str(&text(&folder, MODELOPT_CONFIG)).unwrap();
    let quantisation = Quantisation::of_modelopt(&stated).unwrap();
    let weights = Checkpoint::open(&folder).unwrap().with_quantisation(Some(quantisation));
    let model = compile(&text(&folder, "config.json")).with_tensors(weights).unwrap();
    assert!(mean_kl(&model, &folder) <= MOST_KL);
}

#[test]
fn the_published_configuration_is_that_of_the_unquantised_model() {
    let quantised = compile(&text(&fixture("../quantised/compressed"), "config.json"));
    assert_eq!(quantised.config(), compile(&support::config("llama-small")).config());
    assert!(quantised.ignored_fields().is_empty());
}
