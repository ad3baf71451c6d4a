//! `adapter_config.json`: which modules an adapter changes, and by how much.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::pattern::Pattern;
use crate::{Error, Result};

/// Provenance, training, and what the adapter's tensors show anyway. peft sets `fan_in_fan_out` by
/// each module's type, whatever the file says.
const INERT: &str = "\
    astra_config auto_mapping bias corda_config eva_config fan_in_fan_out inference_mode \
    loftq_config lora_dropout lora_ga_config megatron_core merge_weights peft_version \
    qalora_group_size runtime_config";

/// The others, such as PiSSA's, also change the base model's weights.
const PLAIN_STARTS: [&str; 5] = ["eva", "gaussian", "mica", "nora", "orthogonal"];

/// peft's `r` and `lora_alpha`.
const USUAL_RANK_AND_ALPHA: usize = 8;

/// Of these, each family has the ones that peft picks for it.
const USUAL_TARGETS: [&str; 4] = ["c_attn", "q_proj", "query_key_value", "v_proj"];

#[derive(Deserialize)]
struct File {
    base_model_name_or_path: Option<String>,
    revision: Option<String>,
    r: Option<NonZeroUsize>,
    lora_alpha: Option<f64>,
    // The first pattern that matches counts, so these keep their order.
    rank_pattern: Option<IndexMap<String, NonZeroUsize>>,
    alpha_pattern: Option<IndexMap<String, f64>>,
    use_rslora: Option<bool>,
    lora_bias: Option<bool>,
    ensure_weight_tying: Option<bool>,
    target_modules: Option<OneOrMany<String>>,
    exclude_modules: Option<OneOrMany<String>>,
    layers_to_transform: Option<OneOrMany<usize>>,
    layers_pattern: Option<OneOrMany<String>>,
    modules_to_save: Option<Vec<String>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one module or block, or a list of them")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

enum Modules {
    /// Every linear module but the head.
    AllLinear,
    Matching(Pattern),
    /// By their whole names or their last parts.
    Named(Vec<String>),
}

pub struct Settings {
    /// A folder, or an id on the Hub.
    pub base: Option<String>,
    pub base_revision: Option<String>,
    pub(super) has_bias: bool,
    /// Whether a tied head gets the change of its embedding.
    pub(super) keeps_tie: bool,
    rank: usize,
    alpha: f64,
    ranks: Vec<(Pattern, usize)>,
    alphas: Vec<(Pattern, f64)>,
    is_rank_stabilised: bool,
    targets: Modules,
    excluded: Modules,
    /// If any, the only blocks whose modules `targets` names by their last parts.
    blocks: Vec<usize>,
    block_patterns: Vec<Pattern>,
    saved: Vec<String>,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        // Another kind is named first, since it may give these fields other types.
        refuse_other_kinds(&serde_json::from_str(text).map_err(Error::AdapterSyntax)?)?;
        let file: File = serde_json::from_str(text).map_err(Error::AdapterSyntax)?;
        refuse_variants(&file.others)?;

        let ranks = file.rank_pattern.into_iter().flatten().map(|(key, rank)| (key, rank.get()));
        let mut lists = OneOrMany::list(file.layers_pattern);
        lists.retain(|list| !list.is_empty());
        if lists.is_empty() {
            lists.push(r".*?\.[^.]*".into());
        }
        let block_pattern = |list: &String| Pattern::new(r"(?:|.*?\.)", list, r"\.(\d+)\.");
        let is_stated = |text: &String| !text.is_empty();
        Ok(Self {
            base: file.base_model_name_or_path.filter(is_stated),
            base_revision: file.revision.filter(is_stated),
            has_bias: file.lora_bias == Some(true),
            keeps_tie: file.ensure_weight_tying == Some(true),
            rank: file.r.map_or(USUAL_RANK_AND_ALPHA, NonZeroUsize::get),
            alpha: file.lora_alpha.unwrap_or(USUAL_RANK_AND_ALPHA as f64),
            ranks: by_pattern(ranks)?,
            alphas: by_pattern(file.alpha_pattern.into_iter().flatten())?,
            is_rank_stabilised: file.use_rslora == Some(true),
            targets: Modules::new(file.target_modules, &USUAL_TARGETS)?,
            excluded: Modules::new(file.exclude_modules, &[])?,
            blocks: OneOrMany::list(file.layers_to_transform),
            block_patterns: lists.iter().map(block_pattern).collect::<Result<_>>()?,
            saved: file.modules_to_save.unwrap_or_default(),
        })
    }

    /// Whether the module has factors. `is_inner_linear` is false for embeddings and the head.
    pub(super) fn is_target(&self, module: &str, is_inner_linear: bool) -> Result<bool> {
        if self.is_saved(module)
            || self.excluded.contains(module, false)?
            || !self.targets.contains(module, is_inner_linear)?
        {
            return Ok(false);
        }
        let Modules::Named(names) = &self.targets else { return Ok(true) };
        if self.blocks.is_empty() || names.iter().any(|name| name == module) {
            return Ok(true);
        }
        for pattern in &self.block_patterns {
            if let Some(block) = pattern.number(module)? {
                return Ok(self.blocks.contains(&block));
            }
        }
        Ok(false)
    }

    /// Whether the adapter has a copy of its own of the module, or of one around it.
    pub(super) fn is_saved(&self, module: &str) -> bool {
        self.saved.iter().any(|saved| format!(".{module}.").contains(&format!(".{saved}.")))
    }

    /// The factors' rank, and what their product is multiplied by.
    pub(super) fn rank_and_scale(&self, module: &str) -> Result<(usize, f64)> {
        let rank = first_match(&self.ranks, module)?.unwrap_or(self.rank);
        let alpha = first_match(&self.alphas, module)?.unwrap_or(self.alpha);
        let divisor = if self.is_rank_stabilised { libm::sqrt(rank as f64) } else { rank as f64 };
        Ok((rank, alpha / divisor))
    }
}

impl Modules {
    fn new(stated: Option<OneOrMany<String>>, usual: &[&str]) -> Result<Self> {
        Ok(match stated {
            Some(OneOrMany::One(text)) if text.eq_ignore_ascii_case("all-linear") => {
                Self::AllLinear
            }
            Some(OneOrMany::One(text)) => Self::Matching(Pattern::new("", &text, "$")?),
            Some(OneOrMany::Many(names)) => Self::Named(names),
            None => Self::Named(usual.iter().map(|name| name.to_string()).collect()),
        })
    }

    fn contains(&self, module: &str, is_inner_linear: bool) -> Result<bool> {
        let is_named = |name: &String| {
            module.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'))
        };
        match self {
            Self::AllLinear => Ok(is_inner_linear),
            Self::Matching(pattern) => pattern.matches(module),
            Self::Named(names) => Ok(names.iter().any(is_named)),
        }
    }
}

impl<T> OneOrMany<T> {
    fn list(stated: Option<Self>) -> Vec<T> {
        match stated {
            Some(Self::One(one)) => vec![one],
            Some(Self::Many(many)) => many,
            None => vec![],
        }
    }
}

fn by_pattern<T>(values: impl Iterator<Item = (String, T)>) -> Result<Vec<(Pattern, T)>> {
    values.map(|(source, value)| Ok((Pattern::ending(&source)?, value))).collect()
}

fn first_match<T: Copy>(values: &[(Pattern, T)], module: &str) -> Result<Option<T>> {
    for (pattern, value) in values {
        if pattern.matches(module)? {
            return Ok(Some(*value));
        }
    }
    Ok(None)
}

fn refuse_other_kinds(fields: &Map<String, Value>) -> Result<()> {
    match fields.get("peft_type").unwrap_or(&Value::Null) {
        kind if kind == "LORA" => Ok(()),
        other => Err(unsupported("peft_type", other)),
    }
}

/// Most releases of peft add a variant of LoRA, so a field that is set and unknown may be one.
fn refuse_variants(others: &Map<String, Value>) -> Result<()> {
    let unset = [Value::Null, json!(false), json!([]), json!({})];
    let is_plain = |field: &str, value: &Value| match field {
        "peft_type" => true,
        "task_type" => value == "CAUSAL_LM",
        "init_lora_weights" => {
            let is_start = |name: &str| PLAIN_STARTS.contains(&&*name.to_lowercase());
            value == true || value.as_str().is_some_and(is_start)
        }
        _ => INERT.split_whitespace().any(|inert| inert == field),
    };
    let variant = others.iter().find(|(field, at)| !unset.contains(at) && !is_plain(field, at));
    variant.map_or(Ok(()), |(field, value)| Err(unsupported(field, value)))
}

fn unsupported(field: &str, value: &Value) -> Error {
    Error::AdapterKind { field: field.into(), value: value.to_string() }
}
