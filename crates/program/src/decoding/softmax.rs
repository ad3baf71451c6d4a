//! Draws a token by the inverse of the softmax's distribution function.
//!
//! With M the best allowed logit in steps of 2^k, rounded up, a token's *mass* is row
//! ⌊(2^k·M − logit) / 2^k⌋ of an exponential's table, and zero past the table's end. With Z the
//! candidates' total and u a uniform 32-bit number, the token y is the one with
//!
//! Σ_(v<y) mass ≤ ⌊u·Z / 2^32⌋ < Σ_(v≤y) mass.

use super::{Occasion, Sampling, id_bits};
use crate::{Decay, Graph, limits};

/// A step is between 2^−this of the temperature and half of that, where logits are so fine.
const STEP_BITS: u32 = 8;
pub(crate) const MILLION: i128 = 1_000_000;

/// What a request's parameters come to under one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Softmax {
    /// k.
    pub(crate) dropped_bits: u32,
    pub(crate) decay: Decay,
    pub(crate) id_bits: u32,
    pub(crate) top_k: Option<usize>,
    pub(crate) top_p_millionths: Option<u32>,
}

impl Softmax {
    pub fn new(graph: &Graph, sampling: Sampling) -> Self {
        // A million times the temperature, in units of a logit.
        let temperature = i128::from(sampling.temperature_millionths) << graph.logit_fraction_bits;
        let dropped_bits = (temperature / MILLION).max(1).ilog2().saturating_sub(STEP_BITS);
        let rate = (MILLION << (dropped_bits + Decay::RATE_BITS)) / temperature;
        // At the highest rate every row but the first is zero already.
        let rate = rate.min((*limits::DECAY_RATES.end()).into()) as u64;
        Self {
            dropped_bits,
            decay: Decay { rate, value_bits: limits::DECAY_VALUE_BITS },
            id_bits: id_bits(graph),
            top_k: sampling.limit(graph),
            top_p_millionths: sampling.top_p_millionths,
        }
    }

    pub fn draw(self, logits: &[i128], occasion: Occasion) -> Option<u32> {
        let candidates = self.candidates(logits, occasion)?;
        let total: u128 = candidates.iter().map(|(_, mass)| u128::from(*mass)).sum();
        let target = (u128::from(occasion.uniform) * total) >> u32::BITS;
        let mut so_far = 0;
        let passes_target = |(_, mass): &(u32, u32)| {
            so_far += u128::from(*mass);
            so_far > target
        };
        candidates.into_iter().find(passes_target).map(|(id, _)| id)
    }

    /// Each id that can be drawn and its mass, by rising id.
    pub fn candidates(self, logits: &[i128], occasion: Occasion) -> Option<Vec<(u32, u32)>> {
        let (ids, values) = (occasion.ids(logits.len()), self.decay.values());
        let best = ids.clone().map(|id| logits[id]).max()?;
        let top = -(-best >> self.dropped_bits) << self.dropped_bits;
        let ranks = ids.map(|id| ((top - logits[id]) << self.id_bits) + id as i128);
        let mut ranks: Vec<_> = ranks.filter(|rank| self.mass(&values, *rank) > 0).collect();
        if self.top_k.is_some() || self.top_p_millionths.is_some() {
            let last = self.last_candidate(&values, &mut ranks.clone());
            ranks.retain(|rank| *rank <= last);
        }
        let id = |rank: i128| (rank % (1 << self.id_bits)) as u32;
        Some(ranks.into_iter().map(|rank| (id(rank), self.mass(&values, rank))).collect())
    }

    /// A token's *rank* is 2^(id bits)·(2^k·M − logit) + id, so the best has the lowest. This is
    /// the highest that top-k and top-p let in. `values` are the table's.
    fn last_candidate(self, values: &[i32], mut ranks: &mut [i128]) -> i128 {
        if let Some(count) = self.top_k.filter(|count| *count < ranks.len()) {
            ranks.select_nth_unstable(count);
            ranks = &mut ranks[..count];
        }
        let mass_of = |ranks: &[i128]| -> i128 {
            ranks.iter().map(|rank| i128::from(self.mass(values, *rank))).sum()
        };
        let Some(top_p) = self.top_p_millionths else {
            return ranks.iter().copied().fold(i128::MIN, i128::max);
        };
        // Halves the ranks that can be the last, which is cheaper than sorting them.
        let mut needed = (mass_of(ranks) * i128::from(top_p) + MILLION - 1) / MILLION;
        while ranks.len() > 1 {
            let half = ranks.len() / 2;
            ranks.select_nth_unstable(half);
            let (better, worse) = ranks.split_at_mut(half);
            let mass = mass_of(better);
            (ranks, needed) =
                if mass >= needed { (better, needed) } else { (worse, needed - mass) };
        }
        ranks[0]
    }

    pub fn decay(self) -> Decay {
        self.decay
    }

    /// k.
    pub fn dropped_bits(self) -> u32 {
        self.dropped_bits
    }

    /// If it leaves any token out.
    pub fn top_k(self) -> Option<usize> {
        self.top_k
    }

    pub fn top_p_millionths(self) -> Option<u32> {
        self.top_p_millionths
    }

    /// A rank's row of the table is the rank without so many of its lowest bits.
    pub fn row_shift(self) -> u32 {
        self.id_bits + self.dropped_bits
    }

    fn mass(self, values: &[i32], rank: i128) -> u32 {
        let row = usize::try_from(rank >> self.row_shift());
        row.ok().and_then(|row| values.get(row)).map_or(0, |mass| *mass as u32)
    }
}
