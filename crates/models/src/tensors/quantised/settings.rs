//! Reads how a checkpoint is quantised, and refuses by name what is not implemented.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::field::{Field, WHOLE_ROW};
use crate::{Error, Result, quote_non_finite};

/// ModelOpt's own file, which its older checkpoints have in place of a `quantization_config`.
pub const MODELOPT_CONFIG: &str = "hf_quant_config.json";

#[derive(Clone, Debug)]
pub struct Quantisation {
    pub(super) format: Format,
    /// The rows and columns that may share a scale, beside a whole row and a whole tensor.
    pub(super) blocks: BTreeSet<[usize; 2]>,
    /// Whether every tensor of integers must have them.
    pub(super) needs_zero_points: bool,
    /// Whether every tensor of integers must list the group of each column.
    pub(super) is_act_order: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Format {
    Fp8,
    Fbgemm,
    Mxfp4,
    ModelOpt,
    CompressedTensors,
    Awq,
    Gptq { lowers_zero_points: bool },
}

impl Quantisation {
    /// What the text of a `config.json` states, where transformers looks for it.
    pub fn of_config(text: &str) -> Result<Option<Self>> {
        let root = serde_json::from_str(&quote_non_finite(text)).map_err(Error::ConfigSyntax)?;
        let config = Field::root("config.json", &root);
        let places = [config.clone(), config.get("text_config")];
        let mut stated = places.iter().map(|place| place.get("quantization_config"));
        let Some(settings) = stated.find(|settings| !settings.is_empty()) else { return Ok(None) };
        let quantisation = Self::read(&settings)?;

        let family = config.get("model_type");
        match (family.value.as_str(), quantisation.format) {
            (Some("gpt2"), _) => Err(family.refuse("this family stores its matrices transposed")),
            (Some("gpt_neox"), Format::Awq) => {
                Err(family.refuse("in this family AWQ also rescales the activation function"))
            }
            _ => Ok(Some(quantisation)),
        }
    }

    /// From the contents of [`MODELOPT_CONFIG`].
    pub fn of_modelopt(file: &Value) -> Result<Self> {
        modelopt(&Field::root(MODELOPT_CONFIG, file))
    }

    /// As its makers call it.
    pub fn name(&self) -> &'static str {
        match self.format {
            Format::Fp8 => "fp8",
            Format::Fbgemm => "fbgemm_fp8",
            Format::Mxfp4 => "mxfp4",
            Format::ModelOpt => "modelopt",
            Format::CompressedTensors => "compressed-tensors",
            Format::Awq => "awq",
            Format::Gptq { .. } => "gptq",
        }
    }

    fn new(format: Format, blocks: impl IntoIterator<Item = [usize; 2]>) -> Self {
        let blocks = blocks.into_iter().collect();
        Self { format, blocks, needs_zero_points: false, is_act_order: false }
    }

    fn read(settings: &Field) -> Result<Self> {
        let method = settings.get("quant_method");
        // ModelOpt may leave the method out, or keep that of the model that it started from.
        let is_modelopt = *settings.get("producer").get("name").value == "modelopt"
            || !settings.get("quant_algo").value.is_null();
        match method.lowercase().as_deref() {
            Some("modelopt") => modelopt(settings),
            Some("fp8" | "modelopt_fp4" | "modelopt_mixed") | None if is_modelopt => modelopt(settings),
            Some("fp8") => fp8(settings),
            Some("fbgemm_fp8") => Ok(Self::new(Format::Fbgemm, [])),
            Some("mxfp4") => Ok(Self::new(Format::Mxfp4, [])),
            Some("compressed-tensors") => compressed_tensors(settings),
            Some("awq") => awq(settings),
            Some("gptq") => gptq(settings),
            _ => Err(method.refuse(
                "the methods are fp8, fbgemm_fp8, mxfp4, modelopt, compressed-tensors, awq and gptq",
            )),
        }
    }
}

fn fp8(settings: &Field) -> Result<Quantisation> {
    settings.get("expert_dtype").allow(&["fp8"])?;
    let block = settings.get("weight_block_size").block()?;
    Ok(Quantisation::new(Format::Fp8, [block.unwrap_or([128, 128])]))
}

fn modelopt(settings: &Field) -> Result<Quantisation> {
    let settings = settings.get("quantization").or(settings.clone());
    let mut blocks = Vec::from_iter(settings.get("weight_block_size").block()?);
    let is_mixed = settings.get("quant_algo").lowercase().as_deref() == Some("mixed_precision");
    let modules =
        if is_mixed { settings.get("quantized_layers").members() } else { vec![settings] };
    for module in modules {
        let algorithm = module.get("quant_algo");
        algorithm.allow(&[
            "FP8",
            "FP8_PER_CHANNEL_PER_TOKEN",
            "FP8_PB_WO",
            "NVFP4",
            "W4A16_NVFP4",
        ])?;
        let group = |default| module.get("group_size").group(default);
        match algorithm.lowercase().as_deref() {
            Some("fp8_pb_wo") => blocks.push([group(128)?; 2]),
            Some("nvfp4" | "w4a16_nvfp4") => blocks.push([1, group(16)?]),
            _ => {}
        }
    }
    Ok(Quantisation::new(Format::ModelOpt, blocks))
}

fn compressed_tensors(settings: &Field) -> Result<Quantisation> {
    settings.get("sparsity_config").get("format").allow(&["dense"])?;
    settings.get("moe_sparsity_config").forbid("experts are pruned block by block")?;
    settings.get("transform_config").forbid("the weights belong to rotated activations")?;

    let (mut blocks, mut of_integers) = (vec![], vec![]);
    for group in settings.get("config_groups").members() {
        if !group.value.is_object() {
            return Err(group.refuse("a preset's name does not say how weights are stored"));
        }
        let weights = group.get("weights");
        if weights.value.is_null() {
            continue;
        }
        let (sort, bits) = (weights.get("type"), weights.get("num_bits"));
        sort.allow(&["int", "float"])?;
        let is_float = sort.lowercase().as_deref() == Some("float");
        let formats: &[&str] = match (is_float, bits.value.as_u64()) {
            (true, Some(8) | None) => &["float-quantized", "naive-quantized", "mxfp8-quantized"],
            (true, Some(4)) => &["nvfp4-pack-quantized", "mxfp4-pack-quantized"],
            (false, Some(4)) => &["pack-quantized"],
            _ => return Err(bits.refuse("floats must have 4 or 8 bits, and integers 4")),
        };
        group.get("format").or(settings.get("format")).allow(formats)?;
        blocks.extend(weights.get("block_structure").block()?);
        blocks.push([1, weights.get("group_size").group(WHOLE_ROW)?]);
        of_integers.extend((!is_float).then_some(weights));
    }
    let is_act_order = |weights: &Field| {
        [json!("group"), json!("dynamic"), json!(true)].contains(weights.get("actorder").value)
    };
    Ok(Quantisation {
        needs_zero_points: of_integers.iter().all(|own| *own.get("symmetric").value == false),
        is_act_order: of_integers.iter().all(is_act_order),
        ..Quantisation::new(Format::CompressedTensors, blocks)
    })
}

fn awq(settings: &Field) -> Result<Quantisation> {
    for layout in ["version", "format", "checkpoint_format"] {
        settings.get(layout).allow(&["gemm"])?;
    }
    let (backend, zero_point) = (settings.get("backend"), settings.get("zero_point"));
    if *backend.value == "llm-awq" {
        return Err(backend.refuse("only AutoAWQ's layout is read"));
    }
    if *zero_point.value == false {
        return Err(zero_point.refuse("the layout gemm has zero points"));
    }
    int4_groups(settings, Format::Awq)
}

fn gptq(settings: &Field) -> Result<Quantisation> {
    let layout = settings.get("checkpoint_format").or(settings.get("format"));
    layout.allow(&["gptq", "gptq_v2"])?;
    settings.get("is_marlin_format").forbid("Marlin's layout is not read")?;
    let lowers_zero_points = layout.lowercase().as_deref() != Some("gptq_v2");
    let is_act_order = *settings.get("desc_act").value == true;
    Ok(Quantisation { is_act_order, ..int4_groups(settings, Format::Gptq { lowers_zero_points })? })
}

/// What AWQ and GPTQ share. GPTQModel writes both, and its `dynamic` has settings for some modules.
fn int4_groups(settings: &Field, format: Format) -> Result<Quantisation> {
    let mut blocks = vec![];
    for modules in [settings.clone()].into_iter().chain(settings.get("dynamic").members()) {
        let bits = modules.get("bits").or(settings.get("bits"));
        if !bits.value.is_null() && *bits.value != 4 {
            return Err(bits.refuse("integers must have 4 bits"));
        }
        modules.get("pack_dtype").allow(&["int32"])?;
        modules.get("adapter").forbid("an adapter corrects the weights")?;
        blocks.push([1, modules.get("group_size").or(settings.get("group_size")).group(128)?]);
    }
    let rotation = settings.get("rotation").or(settings.get("meta").get("rotation"));
    rotation.forbid("the weights belong to rotated activations")?;
    Ok(Quantisation::new(format, blocks))
}
