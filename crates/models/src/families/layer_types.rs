//! `layer_types`: which sort of attention each block has.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::config::Config;

const FIELD: &str = "layer_types";

/// The sorts in a family with windows.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reach {
    #[serde(alias = "attention")]
    FullAttention,
    SlidingAttention,
}

/// Those in a family with linear attention.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mixing {
    FullAttention,
    LinearAttention,
}

/// For each block, whether the field gives it a sliding window.
pub(super) fn windowed_blocks(config: &mut Config, depth: usize) -> Result<Option<Vec<bool>>> {
    listed(config, depth, Reach::SlidingAttention)
}

/// The same, or without the field all but the last of every `period`.
pub(super) fn periodic_windows(
    config: &mut Config,
    depth: usize,
    period: usize,
) -> Result<Vec<bool>> {
    Ok(windowed_blocks(config, depth)?.unwrap_or_else(|| all_but_each_last(depth, period)))
}

/// For each block, whether it has linear attention.
pub(super) fn linear_blocks(config: &mut Config, depth: usize) -> Result<Vec<bool>> {
    const PERIOD: &str = "full_attention_interval";
    let Some(is_linear) = listed(config, depth, Mixing::LinearAttention)? else {
        return Ok(all_but_each_last(depth, config.size(PERIOD, 4)?));
    };
    config.ignore(&[PERIOD]);
    Ok(is_linear)
}

/// For each block, whether it is of this sort. None if the field is absent.
fn listed<T>(config: &mut Config, depth: usize, sort: T) -> Result<Option<Vec<bool>>>
where
    T: DeserializeOwned + PartialEq,
{
    let Some(types) = config.optional::<Vec<T>>(FIELD)? else { return Ok(None) };
    if types.len() != depth {
        let expected = format!("`{FIELD}` lists {} blocks", types.len());
        return Err(config.refuse("num_hidden_layers", depth, expected));
    }
    Ok(Some(types.iter().map(|own| *own == sort).collect()))
}

fn all_but_each_last(depth: usize, period: usize) -> Vec<bool> {
    (1..=depth).map(|number| !number.is_multiple_of(period)).collect()
}

/// Where a family has no use for these fields, transformers still cuts its cache of keys to their
/// length. A prompt's tokens then see further back than generated ones, which no program can follow.
pub(super) fn refuse_short_caches(config: &mut Config, context: usize) -> Result<()> {
    let types: Option<Vec<Reach>> = config.unrecorded(FIELD)?;
    for field in ["sliding_window", "attention_chunk_size"] {
        if types.as_ref().is_some_and(|types| !types.contains(&Reach::SlidingAttention)) {
            config.ignore(&[field]);
        }
        if let Some(len) = config.unrecorded::<usize>(field)?.filter(|len| *len < context) {
            let expected = "in this family, transformers applies it to generated tokens and not to \
                a prompt; choose a context of at most that length, or remove the field";
            return Err(config.refuse(field, len, expected));
        }
    }
    Ok(())
}
