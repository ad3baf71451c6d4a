//! Rotary position embedding: the frequencies that a configuration states.

use std::f64::consts::TAU;

use serde_json::{Map, Value};
use sworn_program::limits;

use crate::Result;
use crate::config::Config;

/// The angle that each pair of a head's channels turns by at each position.
pub(crate) struct Rope {
    /// In units of 2^−64 of a turn. They are 0 for the pairs that RoPE leaves alone.
    pub frequencies: Vec<u64>,
    /// How many of a head's channels turn.
    pub turned: usize,
    /// YaRN lengthens queries and keys, which multiplies each score by this.
    pub score_scale: f64,
}

const BASE: &str = "rope_theta";
const FIRST_CONTEXT: &str = "original_max_position_embeddings";
const SHARE: &str = "partial_rotary_factor";

impl Rope {
    /// For a family that turns whole heads. `positions` is the model's own context.
    pub fn from_config(config: &mut Config, head_dim: usize, positions: usize) -> Result<Self> {
        let base = at_least_one(config, BASE, 10_000.0)?;
        let settings = Settings::read(config, base, 1.0, positions, whole_share)?;
        whole_share(config, &settings.scaling)?;
        settings.rope(config, head_dim)
    }

    /// For GPT-NeoX, which turns a share of each head, and has older names for that and the base.
    pub fn partial_from_config(
        config: &mut Config,
        head_dim: usize,
        positions: usize,
    ) -> Result<Self> {
        let base = at_least_one(config, "rotary_emb_base", 10_000.0)?;
        let share = config.or("rotary_pct", 0.25)?;
        let settings =
            Settings::read(config, base, share, positions, |own, _| own.or(SHARE, share))?;
        config.ignore_at(BASE, settings.base);
        config.ignore_at(SHARE, settings.share);
        settings.rope(config, head_dim)
    }
}

/// For whole heads, transformers reads a share only for scaled frequencies, and then fails.
fn whole_share(config: &mut Config, scaling: &Scaling) -> Result<f64> {
    config.ignore_at(SHARE, 1);
    if !matches!(scaling, Scaling::None) {
        config.only(SHARE, 1.0)?;
    }
    Ok(1.0)
}

struct Settings {
    base: f64,
    share: f64,
    scaling: Scaling,
}

impl Settings {
    /// transformers 4 writes `rope_theta` and `rope_scaling`; 5 has both in `rope_parameters`.
    /// `base` and `share` hold where that has none, or is absent.
    fn read(
        config: &mut Config,
        base: f64,
        share: f64,
        positions: usize,
        read_share: impl Fn(&mut Config, &Scaling) -> Result<f64>,
    ) -> Result<Self> {
        config.ignore_at("rope_scaling", Map::new());
        let field = config.either("rope_scaling", "rope_parameters");
        let settings = config.nested(field, |parameters, config| {
            let scaling = Scaling::from_config(parameters, config, positions as f64)?;
            let base = at_least_one(parameters, BASE, base)?;
            Ok(Self { base, share: read_share(parameters, &scaling)?, scaling })
        })?;
        let settings = settings.unwrap_or(Self { base, share, scaling: Scaling::None });
        settings.refuse_lost_parameters(config).map(|()| settings)
    }

    /// `rope_scaling` replaces all of `rope_parameters`, which whoever added it seldom means.
    fn refuse_lost_parameters(&self, config: &Config) -> Result<()> {
        let Some(replaced) = config.peek("rope_parameters") else { return Ok(()) };
        let is_lost = |field, kept: f64| replaced[field].as_f64().is_some_and(|own| own != kept);
        if is_lost(BASE, self.base) || is_lost(SHARE, self.share) {
            let expected = "`rope_scaling` would replace it whole; join the two into one";
            return Err(config.refuse("rope_parameters", replaced.clone(), expected));
        }
        Ok(())
    }

    fn rope(self, config: &Config, head_dim: usize) -> Result<Rope> {
        let Self { base, share, scaling } = self;
        if !head_dim.is_multiple_of(2) || head_dim > 2 * limits::FREQUENCIES {
            let expected = format!("it must be even and at most {}", 2 * limits::FREQUENCIES);
            return Err(config.refuse("head_dim", head_dim, expected));
        }
        let turned = (head_dim as f64 * share) as usize;
        if !turned.is_multiple_of(2) || !(2..=head_dim).contains(&turned) {
            let expected = format!("it must turn an even number of a head's {head_dim} channels");
            return Err(config.refuse(SHARE, share, expected));
        }
        let score_scale = match scaling {
            Scaling::Yarn { length, .. } => length * length,
            _ => 1.0,
        };
        if turned < head_dim && score_scale != 1.0 {
            return Err(config.refuse(SHARE, share, "with YaRN, only 1 is"));
        }
        let frequencies = (0..head_dim / 2).map(|pair| {
            let turns = || scaling.turns(base, pair as f64, turned as f64);
            if pair < turned / 2 { libm::ldexp(turns(), 64) as u64 } else { 0 }
        });
        Ok(Rope { frequencies: frequencies.collect(), turned, score_scale })
    }
}

/// How a model was stretched to a longer context than it was first trained on.
enum Scaling {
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
    },
}

/// Pairs that turn under `low` times in the first context slow down by `factor`, those that turn
/// over `high` times stay, and those between are blended.
#[derive(Clone, Copy)]
struct Blend {
    factor: f64,
    low: f64,
    high: f64,
    first_context: f64,
}

impl Scaling {
    /// `config` has the fields around `parameters`.
    fn from_config(parameters: &mut Config, config: &mut Config, positions: f64) -> Result<Self> {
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
        let usual = match (parameters.or("mscale", 0.0)?, parameters.or("mscale_all_dim", 0.0)?) {
            (0.0, _) | (_, 0.0) => growth(1.0),
            (own, all) => growth(own) / growth(all),
        };
        let length = parameters.or("attention_factor", usual)?;
        if !(0.01..=100.0).contains(&length) {
            return Err(parameters.refuse(
                "attention_factor",
                length,
                "it must be from 0.01 to 100",
            ));
        }
        let truncate = !parameters.is_null("truncate") && parameters.or("truncate", true)?;
        Ok(Self::Yarn { blend, truncate, length })
    }

    /// How far a pair turns from one position to the next.
    fn turns(&self, base: f64, pair: f64, channels: f64) -> f64 {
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

fn at_least_one(config: &mut Config, field: &str, default: f64) -> Result<f64> {
    let value = config.or(field, default)?;
    if value < 1.0 {
        return Err(config.refuse(field, value, "it must be 1 or more"));
    }
    Ok(value)
}
