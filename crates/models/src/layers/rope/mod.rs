//! Rotary position embedding: the frequencies that a configuration states.

mod by_layer_type;
mod long;
mod scaling;

pub(crate) use by_layer_type::ByLayerType;
use scaling::Scaling;
use serde_json::{Map, Value};
use sworn_program::limits;

use crate::Result;
use crate::config::Config;

/// The angle that each pair of a head's channels turns by at each position.
#[derive(Clone, PartialEq)]
pub(crate) struct Rope {
    /// In units of 2^−64 of a turn. They are 0 for the pairs that RoPE leaves alone.
    pub frequencies: Vec<u64>,
    /// How many of a head's channels turn.
    pub turned: usize,
    /// YaRN lengthens queries and keys, which multiplies each score by this.
    pub score_scale: f64,
    /// In latent attention, YaRN also multiplies each whole score by this.
    pub latent_score_scale: f64,
    /// LongRoPE lengthens only the channels that turn, which multiplies their products by this.
    pub turned_scale: f64,
    pub short: Option<Short>,
    /// Whether neighbouring channels turn together, and not those half a head apart.
    pub is_interleaved: bool,
}

/// The frequencies of the programs whose context is at most this one.
#[derive(Clone, PartialEq)]
pub(crate) struct Short {
    pub context: usize,
    pub frequencies: Vec<u64>,
}

const BASE: &str = "rope_theta";
const FIRST_CONTEXT: &str = "original_max_position_embeddings";
const SHARE: &str = "partial_rotary_factor";

impl Rope {
    /// For a family that turns whole heads. `positions` is the model's own context.
    pub fn from_config(
        config: &mut Config,
        usual_base: f64,
        head_dim: usize,
        positions: usize,
    ) -> Result<Self> {
        let base = at_least_one(config, BASE, usual_base)?;
        let settings = Settings::read(config, base, 1.0, positions, whole_share)?;
        whole_share(config, &settings.scaling)?;
        settings.rope(config, head_dim)
    }

    /// For a family that turns a share of each head, which is a quarter unless another is stated.
    /// It names the fields that have its base and its share outside `rope_parameters`.
    pub fn partial_from_config(
        config: &mut Config,
        [base_field, share_field]: [&str; 2],
        head_dim: usize,
        positions: usize,
    ) -> Result<Self> {
        let base = at_least_one(config, base_field, 10_000.0)?;
        let share = config.or(share_field, 0.25)?;
        let settings =
            Settings::read(config, base, share, positions, |own, _| own.or(SHARE, share))?;
        config.ignore_at(BASE, settings.base);
        config.ignore_at(SHARE, settings.share);
        settings.rope(config, head_dim)
    }

    /// M-RoPE gives some channels an image's rows and columns. In text those are the position too.
    pub fn drop_image_axes(config: &mut Config) {
        for field in ["rope_parameters", "rope_scaling"] {
            let Some(Value::Object(parameters)) = config.peek_mut(field) else { continue };
            parameters.retain(|name, _| !name.starts_with("mrope_"));
            parameters
                .values_mut()
                .filter(|own| *own == "mrope")
                .for_each(|own| *own = "default".into());
        }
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
        let field = Self::field(config);
        let settings = config.nested(field, |parameters, config| {
            Self::of_parameters(parameters, config, base, positions, read_share)
        })?;
        let settings = settings.unwrap_or(Self { base, share, scaling: Scaling::None });
        settings.refuse_lost_parameters(config).map(|()| settings)
    }

    fn field(config: &mut Config) -> &'static str {
        config.ignore_at("rope_scaling", Map::new());
        config.either("rope_scaling", "rope_parameters")
    }

    /// `config` has the fields around `parameters`.
    fn of_parameters(
        parameters: &mut Config,
        config: &mut Config,
        base: f64,
        positions: usize,
        read_share: impl Fn(&mut Config, &Scaling) -> Result<f64>,
    ) -> Result<Self> {
        let scaling = Scaling::from_config(parameters, config, positions as f64)?;
        let base = at_least_one(parameters, BASE, base)?;
        Ok(Self { base, share: read_share(parameters, &scaling)?, scaling })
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

    fn turned(&self, config: &Config, head_dim: usize) -> Result<usize> {
        let share = self.share;
        if !head_dim.is_multiple_of(2) || head_dim > 2 * limits::FREQUENCIES {
            let expected = format!("it must be even and at most {}", 2 * limits::FREQUENCIES);
            return Err(config.refuse("head_dim", head_dim, expected));
        }
        let turned = (head_dim as f64 * share) as usize;
        if !turned.is_multiple_of(2) || !(2..=head_dim).contains(&turned) {
            let expected = format!("it must turn an even number of a head's {head_dim} channels");
            return Err(config.refuse(SHARE, share, expected));
        }
        Ok(turned)
    }

    fn rope(self, config: &Config, head_dim: usize) -> Result<Rope> {
        let turned = self.turned(config, head_dim)?;
        let Self { base, share, scaling } = self;
        let [score_scale, latent_score_scale] = match scaling {
            Scaling::Yarn { length, growth, .. } => [length * length, growth * growth],
            _ => [1.0; 2],
        };
        if turned < head_dim && score_scale != 1.0 {
            return Err(config.refuse(SHARE, share, "with YaRN, only 1 is"));
        }
        let frequencies = (0..head_dim / 2).map(|pair| {
            let turns = || scaling.turns(base, pair as f64, turned as f64);
            if pair < turned / 2 { libm::ldexp(turns(), 64) as u64 } else { 0 }
        });
        Ok(Rope {
            frequencies: frequencies.collect(),
            turned,
            score_scale,
            latent_score_scale,
            turned_scale: 1.0,
            short: None,
            is_interleaved: false,
        })
    }
}

fn at_least_one(config: &mut Config, field: &str, default: f64) -> Result<f64> {
    let value = config.or(field, default)?;
    if value < 1.0 {
        return Err(config.refuse(field, value, "it must be 1 or more"));
    }
    Ok(value)
}
