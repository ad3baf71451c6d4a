//! Which settings of a quantisation are taken, and which are refused.

use serde_json::{Value, json};
use sworn_models::tensors::Quantisation;

fn name_of(config: Value) -> Result<Option<&'static str>, String> {
    let read = Quantisation::of_config(&config.to_string());
    read.map(|found| found.as_ref().map(Quantisation::name)).map_err(|error| error.to_string())
}

#[test]
fn settings_are_found_at_the_top_or_else_in_the_text_model() {
    let [awq, gptq] = ["awq", "GPTQ"].map(|method| json!({"quant_method": method}));
    let text = json!({"quantization_config": gptq});
    assert_eq!(name_of(json!({"quantization_config": {}})), Ok(None));
    assert_eq!(name_of(json!({"text_config": text})), Ok(Some("gptq")));
    assert_eq!(name_of(json!({"text_config": text, "quantization_config": awq})), Ok(Some("awq")));

    let refusal = name_of(json!({"text_config": {"quantization_config": {"quant_method": "hqq"}}}));
    assert!(
        refusal.unwrap_err().contains("`text_config.quantization_config.quant_method` to \"hqq\"")
    );
    for settings in
        [json!({"quant_algo": "FP8"}), json!({"quant_method": "fp8", "quant_algo": "NVFP4"})]
    {
        assert_eq!(name_of(json!({"quantization_config": settings})), Ok(Some("modelopt")));
    }
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    let group = |weights| json!({"group_0": {"weights": weights}});
    let dense = json!({"group_0": {"format": "dense", "weights": {"num_bits": 4}}});
    let refusals = [
        ("fp8", "quant_method", json!("bitsandbytes"), ""),
        ("fp8", "quant_method", Value::Null, ""),
        ("fp8", "expert_dtype", json!("fp4"), ""),
        ("fp8", "weight_block_size", json!([0, 128]), ""),
        ("modelopt", "quant_algo", json!("NVFP4_AWQ"), ""),
        ("modelopt", "quantization", json!({"quant_algo": "W4A16_AWQ"}), ".quant_algo"),
        (
            "modelopt",
            "quantization",
            json!({"quant_algo": "MIXED_PRECISION", "quantized_layers": {"up": {"quant_algo": "W8A16"}}}),
            ".quantized_layers.up.quant_algo",
        ),
        (
            "compressed-tensors",
            "config_groups",
            group(json!({"num_bits": 8})),
            ".group_0.weights.num_bits",
        ),
        (
            "compressed-tensors",
            "config_groups",
            group(json!({"type": "codebook"})),
            ".group_0.weights.type",
        ),
        ("compressed-tensors", "config_groups", dense, ".group_0.format"),
        ("compressed-tensors", "config_groups", json!({"W4A16": ["Linear"]}), ".W4A16"),
        (
            "compressed-tensors",
            "sparsity_config",
            json!({"format": "sparse-24-bitmask"}),
            ".format",
        ),
        ("compressed-tensors", "moe_sparsity_config", json!({"method": "prune"}), ""),
        ("compressed-tensors", "transform_config", json!({"config_groups": {}}), ""),
        ("awq", "version", json!("gemv"), ""),
        ("awq", "backend", json!("llm-awq"), ""),
        ("awq", "zero_point", json!(false), ""),
        ("awq", "group_size", json!(0), ""),
        ("gptq", "bits", json!(8), ""),
        ("gptq", "checkpoint_format", json!("marlin"), ""),
        ("gptq", "is_marlin_format", json!(true), ""),
        ("gptq", "pack_dtype", json!("int16"), ""),
        ("gptq", "adapter", json!({"name": "lora"}), ""),
        ("gptq", "dynamic", json!({"up": {"bits": 3}}), ".up.bits"),
        ("gptq", "meta", json!({"rotation": "hadamard"}), ".rotation"),
    ];
    for (method, field, value, within) in refusals {
        let mut settings = json!({"quant_method": method});
        assert_eq!(name_of(json!({"quantization_config": settings})), Ok(Some(method)));
        settings[field] = value;
        let message = name_of(json!({"quantization_config": settings})).unwrap_err();
        assert!(message.contains(&format!("`quantization_config.{field}{within}`")), "{message}");
    }
    for (family, method) in [("gpt2", "gptq"), ("gpt_neox", "awq")] {
        let config = json!({"model_type": family, "quantization_config": {"quant_method": method}});
        assert!(name_of(config).unwrap_err().contains("`model_type`"));
    }
}
