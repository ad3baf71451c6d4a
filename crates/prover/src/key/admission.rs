//! Refuses the requests whose answers would show logits, where weights or a prefix are hidden.

use sworn_verifier::{Decoding, Rule, Version};

use super::Key;
use crate::{Error, Result};

/// In millionths. Top-p is a sharp test of the best tokens' mass, so with a free temperature or
/// top-p a requester could bisect a logit's lead to any precision.
const GRID: u32 = 50_000;

impl Key {
    /// For a new request. An answer that exists already can be proved whatever this says.
    pub fn admit(&self, rule: Rule) -> Result<()> {
        let Decoding::Sample(sampling) = rule.decoding else { return Ok(()) };
        if self.is_public() && rule.prefix.is_none() {
            return Ok(());
        }
        if self.commitment.program().version() == Version::One {
            return Err(Error::PublicNoise);
        }
        let Some(top_p) = sampling.top_p_millionths else { return Ok(()) };
        // The allowed ids would be a parameter with no grid.
        if rule.constraint.is_some() {
            return Err(Error::ConstrainedTopP);
        }
        let asked = [sampling.temperature_millionths, top_p];
        let nearest = asked.map(|value| (value.saturating_add(GRID / 2) / GRID).max(1) * GRID);
        let [temperature, top_p] = nearest.map(|value| f64::from(value) / 1e6);
        if asked == nearest { Ok(()) } else { Err(Error::OffGrid { temperature, top_p }) }
    }
}
