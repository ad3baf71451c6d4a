//! Adapters against peft's logits, which `scripts/make_adapter_fixtures.py` recorded.

use std::fs;
use std::path::{Path, PathBuf};

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use sworn_models::adapter::{Adapter, CONFIG, Settings, WEIGHTS};
use sworn_models::tensors::{Checkpoint, WHOLE_FILE};
use sworn_models::{Architecture, Model, Result};

use crate::support::{MOST_KL, PRECISION, changed, config, fixture, load, mean_kl, names_in};

type Tensors<'a> = Vec<(String, TensorView<'a>)>;

fn adapter(name: &str) -> PathBuf {
    fixture("../adapters").join(name)
}

fn settings(name: &str, changes: Value) -> String {
    changed(&fs::read_to_string(adapter(name).join(CONFIG)).unwrap(), changes)
}

fn merge_into(base: &Path, folder: &Path, settings: &str) -> Result<Model> {
    let config = fs::read_to_string(base.join("config.json")).unwrap();
    let adapter = Adapter::open(folder, Settings::parse(settings)?)?;
    Architecture::compile(&config, None, PRECISION)?.with_adapter(Checkpoint::open(base)?, adapter)
}

fn merge(folder: &Path, settings: &str) -> Result<Model> {
    merge_into(&fixture(&Settings::parse(settings)?.base.unwrap()), folder, settings)
}

fn entries(name: &str, changes: Value) -> Vec<Vec<Vec<i128>>> {
    merge(&adapter(name), &settings(name, changes)).unwrap().entries().unwrap()
}

/// A folder with an edited copy of a safetensors file.
fn rewritten(path: &Path, edit: impl FnOnce(&mut Tensors)) -> tempfile::TempDir {
    let (file, folder) = (fs::read(path).unwrap(), tempfile::tempdir().unwrap());
    let mut tensors = SafeTensors::deserialize(&file).unwrap().tensors();
    edit(&mut tensors);
    let copy = folder.path().join(path.file_name().unwrap());
    safetensors::serialize_to_file(tensors, None, &copy).unwrap();
    folder
}

#[test]
fn every_adapter_follows_peft() {
    let names = names_in(&adapter(""));
    assert!(names.len() >= 15);
    for name in names {
        let text = fs::read_to_string(adapter(&name).join(CONFIG)).unwrap();
        let kl = mean_kl(&merge(&adapter(&name), &text).unwrap(), &adapter(&name));
        assert!(kl <= MOST_KL, "{name}: {kl:e}");
    }
}

#[test]
fn the_first_pattern_in_the_file_that_matches_counts() {
    let text = settings("llama-plain", json!({"alpha_pattern": "HERE"}));
    let text = text.replace("\"HERE\"", r#"{"v_proj|q_proj": 3, "q_proj": 5}"#);
    let merged = merge(&adapter("llama-plain"), &text).unwrap().entries().unwrap();
    assert!(merged == entries("llama-plain", json!({"lora_alpha": 3})));
}

#[test]
fn other_spellings_of_the_same_settings_give_the_same_weights() {
    let spellings = [
        ("llama-plain", json!({"target_modules": null, "task_type": null, "lora_dropout": 0.1})),
        ("llama-plain", json!({"init_lora_weights": "gaussian", "a_newer_switch": false})),
        ("llama-patterns", json!({"target_modules": "all-linear"})),
        ("mistral-some-blocks", json!({"layers_to_transform": 1, "layers_pattern": "layers"})),
        ("mistral-some-blocks", json!({"exclude_modules": ".*up_proj"})),
        ("gpt2-transposed", json!({"fan_in_fan_out": false})),
    ];
    for (name, changes) in spellings {
        assert!(entries(name, changes.clone()) == entries(name, json!({})), "{changes}");
    }
}

#[test]
fn gpt_neoxs_head_has_its_older_name_too() {
    let name = "gpt_neox-head";
    let folder = rewritten(&adapter(name).join(WEIGHTS), |tensors| {
        tensors.iter_mut().for_each(|(name, _)| *name = name.replace("lm_head", "embed_out"));
    });
    let older = settings(name, json!({"target_modules": ["query_key_value", "embed_out"]}));
    assert!(merge(folder.path(), &older).unwrap().entries().unwrap() == entries(name, json!({})));
}

#[test]
fn a_stored_head_stays_tied_only_if_it_equals_the_embedding() {
    let name = "qwen2-trained-embedding";
    let is_head_replaced = |skip: usize| {
        let base = rewritten(&fixture("qwen2-small").join(WHOLE_FILE), |tensors| {
            let (_, own) = tensors.iter().find(|(name, _)| name.contains("embed_tokens")).unwrap();
            let data = [&own.data()[skip..], &own.data()[..skip]].concat().leak();
            let head = TensorView::new(own.dtype(), own.shape().into(), data).unwrap();
            tensors.push(("lm_head.weight".into(), head));
        });
        fs::copy(fixture("qwen2-small/config.json"), base.path().join("config.json")).unwrap();
        let merged = merge_into(base.path(), &adapter(name), &settings(name, json!({}))).unwrap();
        merged.entries().unwrap().last() == entries(name, json!({})).last()
    };
    assert!(is_head_replaced(0) && !is_head_replaced(2));
}

#[test]
fn a_setting_that_is_not_merged_is_refused_by_name() {
    let settings = [
        ("peft_type", json!("IA3")),
        ("peft_type", json!(null)),
        ("task_type", json!("SEQ_CLS")),
        ("use_dora", json!(true)),
        ("init_lora_weights", json!("pissa_niter_4")),
        ("alora_invocation_tokens", json!([3])),
        ("layer_replication", json!([[0, 2], [1, 2]])),
        ("trainable_token_indices", json!([0])),
        ("target_parameters", json!(["mlp.up_proj.weight"])),
        ("a_newer_variant", json!({"rank": 1})),
    ];
    for (field, value) in settings {
        let text = self::settings("llama-plain", json!({field: value}));
        let message = Settings::parse(&text).err().unwrap().to_string();
        assert!(message.contains(&format!("`{field}` to {value}")), "{message}");
    }
}

#[test]
fn settings_that_do_not_fit_the_tensors_are_refused() {
    let plain = "llama-plain";
    let refusals = [
        (plain, json!({"r": 0}), "adapter_config.json is malformed"),
        (plain, json!({"r": 3}), "where the model and the rank call for [32, 3]"),
        (plain, json!({"target_modules": "("}), "the pattern `(`"),
        (
            plain,
            json!({"target_modules": ["q_proj"]}),
            "has the tensor `model.layers.0.self_attn.v",
        ),
        (plain, json!({"layers_to_transform": [0]}), "has the tensor `model.layers.1."),
        (plain, json!({"target_modules": "all-linear"}), "lacks the tensor `model.layers.0.mlp."),
        (plain, json!({"modules_to_save": ["lm_head"]}), "lacks the tensor `lm_head.weight`"),
        (plain, json!({"base_model_name_or_path": "gpt2-small"}), "has the tensor `model."),
        (plain, json!({"base_model_name_or_path": "qwen3-small"}), "has the shape [32, 2]"),
        ("opt-lora-bias", json!({"base_model_name_or_path": "opt-unbiased-small"}), "lora_B.bias"),
        ("qwen2-embedding", json!({"ensure_weight_tying": true}), "lacks the tensor `lm_head.lora"),
    ];
    for (name, changes, cause) in refusals {
        let message = merge(&adapter(name), &settings(name, changes)).err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_factor_that_is_not_finite_is_named() {
    let folder = rewritten(&adapter("llama-plain").join(WEIGHTS), |tensors| {
        let (_, own) = tensors.iter_mut().find(|(name, _)| name.contains("lora_B")).unwrap();
        let data = vec![0xff; own.data().len()].leak();
        *own = TensorView::new(own.dtype(), own.shape().into(), data).unwrap();
    });
    let refusal = merge(folder.path(), &settings("llama-plain", json!({})));
    assert!(refusal.err().unwrap().to_string().contains("lora_B.weight` holds NaN"));
}

#[test]
fn an_adapter_of_attention_leaves_a_mixtures_experts_as_they_are() {
    // The first has a tensor for each expert, and the second one for all.
    for base in ["mixtral-small", "llama4_text-small"] {
        let (folder, settings) = (adapter("llama-plain"), settings("llama-plain", json!({})));
        let adapted = merge_into(&fixture(base), &folder, &settings).unwrap().entries().unwrap();
        let bare = load(&config(base), &fixture(base)).entries().unwrap();
        let (adapted, bare) = (adapted.concat(), bare.concat());
        assert_eq!(adapted.iter().zip(&bare).filter(|(own, bare)| own != bare).count(), 2 * 2);
    }
}
