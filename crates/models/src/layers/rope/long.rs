//! LongRoPE (Ding et al. 2024), as Phi-3 states it: a factor for each pair of channels.
//!
//! There are two sets of factors, and transformers picks one by the text's length. A row may not
//! depend on that, so a program picks by its context.

use super::{BASE, FIRST_CONTEXT, Rope, SHARE, Scaling, Settings, Short, at_least_one};
use crate::Result;
use crate::config::Config;

struct Factors {
    short: Vec<f64>,
    long: Vec<f64>,
    /// Of the rotation's cosine and sine.
    length: f64,
}

impl Rope {
    pub fn long_from_config(
        config: &mut Config,
        head_dim: usize,
        positions: usize,
    ) -> Result<Self> {
        let (base, share) = (at_least_one(config, BASE, 10_000.0)?, config.or(SHARE, 1.0)?);
        let first_context = config.size(FIRST_CONTEXT, 4096)?;
        let plain = |base, share| Settings { base, share, scaling: Scaling::None };
        let field = Settings::field(config);
        let stated = config.nested(field, |own, _| {
            let settings = plain(at_least_one(own, BASE, base)?, own.or(SHARE, share)?);
            let pairs = settings.turned(own, head_dim)? / 2;
            Ok((settings, Factors::read(own, pairs, first_context, positions)?))
        })?;
        let (settings, factors) = stated.unwrap_or((plain(base, share), None));
        settings.refuse_lost_parameters(config)?;
        let rope = settings.rope(config, head_dim)?;
        let Some(Factors { short, long, length }) = factors else { return Ok(rope) };

        let slowed = |factors: Vec<f64>| {
            let factors = factors.into_iter().chain(std::iter::repeat(1.0));
            rope.frequencies
                .iter()
                .zip(factors)
                .map(|(own, by)| (*own as f64 / by) as u64)
                .collect()
        };
        Ok(Self {
            frequencies: slowed(long),
            short: Some(Short { context: first_context, frequencies: slowed(short) }),
            turned_scale: length * length,
            ..rope
        })
    }
}

impl Factors {
    fn read(
        parameters: &mut Config,
        pairs: usize,
        first_context: usize,
        positions: usize,
    ) -> Result<Option<Self>> {
        let field = parameters.either("rope_type", "type");
        match parameters.or(field, "default".to_owned())?.as_str() {
            "default" => return Ok(None),
            // The first checkpoints had the other two names for it.
            "longrope" | "su" | "yarn" => {}
            other => return Err(parameters.refuse(field, other, r#"use "default" or "longrope""#)),
        }
        let [short, long] = ["short_factor", "long_factor"].map(|field| {
            let factors: Vec<f64> = parameters.required(field)?;
            // Under 1/2π the first pair would pass a whole turn.
            if factors.len() != pairs || factors.iter().any(|factor| *factor < 0.2) {
                let expected = format!("it must list {pairs} numbers of 0.2 or more");
                return Err(parameters.refuse(field, factors, expected));
            }
            Ok(factors)
        });
        parameters.ignore_at(FIRST_CONTEXT, first_context);
        let first_context = first_context as f64;
        let stretch = parameters.or("factor", positions as f64 / first_context)?.max(1.0);
        let usual = libm::sqrt(1.0 + libm::log(stretch) / libm::log(first_context));
        let length = parameters.within("attention_factor", usual, 0.01..=100.0)?;
        Ok(Some(Self { short: short?, long: long?, length }))
    }
}
