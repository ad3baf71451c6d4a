//! The ways to stretch RoPE that any family may state.

use std::f64::consts::TAU;

use serde_json::Value;

use super::{FIRST_CONTEXT, at_least_one};
use crate::Result;
use crate::config::Config;

/// How a model was stretched to a longer context than it was first trained on.
pub(super) enum Scaling {
    None,
    /// It stretches only past the model's own context, which no program's exceeds.
    Dynamic,
    Linear {
        factor: f64,
    },
    /// The blend follows the number of turns.
    Llama3(Blend),
    /// The blend follows the pair's index (Peng et al. 2023).
    Yarn {
        blend: Blend,
        /// Whether the blend starts and ends at whole pairs.
        truncate: bool,
        /// Of the rotation's cosine and sine.
        length: f64,
        /// Of whole queries and keys, by `mscale_all_dim`.
        growth: f64,
    },
}

/// Pairs that turn under `low` times in the first context slow down by `factor`, those that turn
/// over `high` times stay, and those between are blended.
#[derive(Clone, Copy)]
pub(super) struct Blend {
    factor: f64,
    low: f64,
    high: f64,
    first_context: f64,
}

impl Scaling {
    /// `config` has the fields around `parameters`.
    pub fn from_config(
        parameters: &mut Config,
        config: &mut Config,
        positions: f64,
    ) -> Result<Self> {
        for blocks in ["full_attention", "sliding_attention"] {
            if let Some(own) = parameters.unrecorded::<Value>(blocks)? {
                return Err(parameters.refuse(blocks, own, "all blocks must turn alike"));
            }
        }
        let field = parameters.either("rope_type", "type");
        Ok(match parameters.or(field, "default".to_owned())?.as_str() {
            "default" => Self::None,
            "dynamic" => {
                parameters.ignore(&["factor"]);
                Self::Dynamic
            }
            "linear" => Self::Linear { factor: at_least_one(parameters, "factor", 1.0)? },
            "llama3" => {
                let turns = [("low_freq_factor", None), ("high_freq_factor", None)];
                Self::Llama3(Blend::from_config(parameters, config, turns, positions)?)
            }
            "yarn" => Self::yarn(parameters, config, positions)?,
            other => {
                let expected = r#"use "default", "dynamic", "linear", "llama3" or "yarn""#;
                return Err(parameters.refuse("rope_type", other, expected));
            }
        })
    }

    fn yarn(parameters: &mut Config, config: &mut Config, positions: f64) -> Result<Self> {
        parameters.ignore(&["finetuned"]);
        let turns = [("beta_slow", Some(1.0)), ("beta_fast", Some(32.0))];
        let blend = Blend::from_config(parameters, config, turns, positions)?;
        let growth = |weight: f64| 1.0 + 0.1 * weight * libm::log(blend.factor);
        let of_all = parameters.or("mscale_all_dim", 0.0)?;
        let usual = match (parameters.or("mscale", 0.0)?, of_all) {
            (0.0, _) | (_, 0.0) => growth(1.0),
            (own, all) => growth(own) / growth(all),
        };
        let length = parameters.within("attention_factor", usual, 0.01..=100.0)?;
        let truncate = !parameters.is_null("truncate") && parameters.or("truncate", true)?;
        Ok(Self::Yarn { blend, truncate, length, growth: growth(of_all) })
    }

    /// How far a pair turns from one position to the next.
    pub fn turns(&self, base: f64, pair: f64, channels: f64) -> f64 {
        let turns = libm::pow(base, -2.0 * pair / channels) / TAU;
        let (kept, factor) = match *self {
            Self::None | Self::Dynamic => return turns,
            Self::Linear { factor } => return turns / factor,
            Self::Llama3(Blend { factor, low, high, first_context }) => {
                ((turns * first_context - low) / (high - low), factor)
            }
            Self::Yarn { blend: Blend { factor, low, high, first_context }, truncate, .. } => {
                let [mut first, mut last] = [high, low].map(|times| {
                    channels * libm::log(first_context / (times * TAU)) / (2.0 * libm::log(base))
                });
                if truncate {
                    (first, last) = (libm::floor(first), libm::ceil(last));
                }
                let (first, last) = (first.max(0.0), last.min(channels - 1.0));
                let span = if first == last { 0.001 } else { last - first };
                (1.0 - (pair - first) / span, factor)
            }
        };
        let kept = kept.clamp(0.0, 1.0);
        turns * (kept + (1.0 - kept) / factor)
    }
}

impl Blend {
    /// `turns` has the fields of `low` and `high`, each with its default if it has one.
    fn from_config(
        parameters: &mut Config,
        config: &mut Config,
        turns: [(&str, Option<f64>); 2],
        positions: f64,
    ) -> Result<Self> {
        let [low, high] = turns.map(|(field, default)| match default {
            Some(default) => parameters.or(field, default),
            None => parameters.required(field),
        });
        let (low, high) = (low?, high?);
        if !(0.0 < low && low <= high) {
            let expected = format!("it must be over 0 and at most `{}`", turns[1].0);
            return Err(parameters.refuse(turns[0].0, low, expected));
        }
        let first_context = if config.peek(FIRST_CONTEXT).is_some() {
            let outer = at_least_one(config, FIRST_CONTEXT, positions)?;
            parameters.ignore_at(FIRST_CONTEXT, outer);
            outer
        } else {
            at_least_one(parameters, FIRST_CONTEXT, positions)?
        };
        let factor = at_least_one(parameters, "factor", (positions / first_context).max(1.0))?;
        Ok(Self { factor, low, high, first_context })
    }
}
