//! Gemma's two RoPEs: one for the blocks that have a window, and one for the others.

use super::{BASE, Rope, SHARE, Scaling, Settings, at_least_one, whole_share};
use crate::Result;
use crate::config::Config;

pub(crate) struct ByLayerType<T> {
    pub sliding: T,
    pub full: T,
}

impl<T> ByLayerType<T> {
    pub fn of(&self, is_windowed: bool) -> &T {
        if is_windowed { &self.sliding } else { &self.full }
    }
}

impl Rope {
    /// For Gemma 3. transformers 4 writes two bases, and `rope_scaling` for full attention.
    pub fn local_and_global_from_config(
        config: &mut Config,
        head_dim: usize,
        positions: usize,
    ) -> Result<ByLayerType<Self>> {
        let bases = ByLayerType {
            sliding: at_least_one(config, "rope_local_base_freq", 10_000.0)?,
            full: at_least_one(config, BASE, 1_000_000.0)?,
        };
        let read = |own: &mut Config, around: &mut Config, base| {
            Settings::of_parameters(own, around, base, positions, whole_share)?.rope(own, head_dim)
        };
        if let Some(scaling) = config.peek("rope_scaling")
            && (config.peek("rope_parameters").is_some() || scaling.get("rope_type").is_none())
        {
            let expected = "state it under `rope_parameters.full_attention`, with a `rope_type`";
            return Err(config.refuse("rope_scaling", scaling.clone(), expected));
        }
        let scaled = config.nested("rope_scaling", |own, around| read(own, around, bases.full))?;
        let stated = of_each_type(config, |own, around, is_windowed| {
            read(own, around, *bases.of(is_windowed))
        })?;
        let plain =
            |base| Settings { base, share: 1.0, scaling: Scaling::None }.rope(config, head_dim);
        Ok(ByLayerType {
            sliding: stated.sliding.map_or_else(|| plain(bases.sliding), Ok)?,
            full: stated.full.or(scaled).map_or_else(|| plain(bases.full), Ok)?,
        })
    }

    /// For Gemma 4, whose type `proportional` stops all but the fastest share of a head's pairs.
    pub fn proportional_from_config(
        config: &mut Config,
        head_dims: &ByLayerType<usize>,
        positions: usize,
    ) -> Result<ByLayerType<Self>> {
        let usual = |is_windowed| if is_windowed { (10_000.0, 1.0) } else { (1_000_000.0, 0.25) };
        let rope = |config: &Config, is_windowed, (base, share): (f64, f64), factor| {
            let (head_dim, scaling) = (*head_dims.of(is_windowed), Scaling::Linear { factor });
            let mut rope = Settings { base, share: 1.0, scaling }.rope(config, head_dim)?;
            rope.frequencies[(share * head_dim as f64) as usize / 2..].fill(0);
            Ok(rope)
        };
        let stated = of_each_type(config, |own, around, is_windowed| {
            let base = usual(is_windowed).0;
            if own.peek("rope_type").is_none_or(|kind| kind != "proportional") {
                let settings = Settings::of_parameters(own, around, base, positions, whole_share)?;
                return settings.rope(own, *head_dims.of(is_windowed));
            }
            own.required::<String>("rope_type")?;
            let stated = (at_least_one(own, BASE, base)?, own.within(SHARE, 1.0, 0.0..=1.0)?);
            let factor = at_least_one(own, "factor", 1.0)?;
            rope(own, is_windowed, stated, factor)
        })?;
        let or_usual = |stated: Option<Self>, is_windowed| {
            stated.map_or_else(|| rope(config, is_windowed, usual(is_windowed), 1.0), Ok)
        };
        Ok(ByLayerType {
            sliding: or_usual(stated.sliding, true)?,
            full: or_usual(stated.full, false)?,
        })
    }
}

/// `read` is given a type's parameters, the fields around them, and whether it has a window.
fn of_each_type(
    config: &mut Config,
    read: impl Fn(&mut Config, &mut Config, bool) -> Result<Rope>,
) -> Result<ByLayerType<Option<Rope>>> {
    let stated = config.nested("rope_parameters", |all, _| {
        Ok(ByLayerType {
            sliding: all.nested("sliding_attention", |own, all| read(own, all, true))?,
            full: all.nested("full_attention", |own, all| read(own, all, false))?,
        })
    })?;
    Ok(stated.unwrap_or(ByLayerType { sliding: None, full: None }))
}
