//! A token's log-probability, at temperature 1 over the whole vocabulary.
//!
//! A *step* is 2^−12 of a nat. An id's mass is the row of an exponential's table for its gap from
//! the best logit, in whole steps. With T the first row and Z the total mass,
//!
//! −ln p(best) = the greatest L with table[L]·Z ≥ T²,  and  −ln p(id) = L + the id's gap.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::{Decay, Graph, limits};

const STEP_BITS: u32 = 12;
/// Gaps are taken in units of at most 2^−this, so that the unit which breaks a tie is negligible.
const LEAST_FRACTION_BITS: u32 = 24;

static MASSES: LazyLock<Vec<i32>> = LazyLock::new(|| Score::DECAY.values());

/// What the model makes of one token of a text. A *surprise* is −ln p, in steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score {
    pub surprise: u32,
    /// The id that greedy decoding picks in its place.
    pub best: u32,
    pub best_surprise: u32,
}

impl Score {
    pub const DECAY: Decay =
        Decay { rate: 1 << (Decay::RATE_BITS - STEP_BITS), value_bits: limits::DECAY_VALUE_BITS };
    /// A gap is under 2^this steps.
    pub const GAP_BITS: u32 = 29;

    /// A gap is a difference of logits times 2^(the first), and a step is 2^(the second) of that.
    pub fn units(graph: &Graph) -> [u32; 2] {
        let fraction_bits = graph.logit_fraction_bits.max(LEAST_FRACTION_BITS);
        [fraction_bits - graph.logit_fraction_bits, fraction_bits - STEP_BITS]
    }

    /// From a row's total mass, and its token's gap in steps.
    pub fn new(best: u32, total: u64, gap: u32) -> Self {
        let reaches = |mass: &i32| *mass as u128 * u128::from(total) >= u128::from(top_squared());
        let best_surprise = MASSES.partition_point(reaches).saturating_sub(1) as u32;
        Self { surprise: best_surprise + gap, best, best_surprise }
    }

    /// The definition, for one row of logits. None where a gap leaves its range.
    pub fn of(graph: &Graph, logits: &[i128], token: u32) -> Option<Self> {
        let [scale_bits, step_bits] = Self::units(graph);
        let best = (0..logits.len()).max_by_key(|id| (logits[*id], Reverse(*id)))?;
        let steps = |id: usize, tie: bool| {
            let gap = logits[best].checked_sub(logits[id])?.checked_mul(1 << scale_bits)?;
            let steps = u32::try_from((gap - i128::from(tie)) >> step_bits).ok();
            steps.filter(|steps| steps >> Self::GAP_BITS == 0)
        };
        let mass = |id| Some(MASSES.get(steps(id, id < best)? as usize).map_or(0, |it| *it as u64));
        let total = (0..logits.len()).map(mass).sum::<Option<u64>>()?;
        Some(Self::new(best as u32, total, steps(token as usize, false)?))
    }

    /// The totals that give its `best_surprise`. None if no token can have this score.
    pub fn totals(self) -> Option<RangeInclusive<u64>> {
        let &[own, next] = MASSES.get(self.best_surprise as usize..)?.first_chunk()?;
        let least = |mass: i32| top_squared().div_ceil(mass as u64);
        (next > 0 && self.surprise >= self.best_surprise).then(|| least(own)..=least(next) - 1)
    }

    /// ln p for a surprise. The result is exact.
    pub fn log_probability(surprise: u64) -> f64 {
        0.0 - surprise as f64 / f64::from(1 << STEP_BITS)
    }
}

fn top_squared() -> u64 {
    (MASSES[0] as u64).pow(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stage;

    #[test]
    fn the_tables_last_mass_is_no_best_ids() {
        let at = |row: usize| Score { surprise: u32::MAX, best: 0, best_surprise: row as u32 };
        let has_totals = [3, 2, 1].map(|back| at(MASSES.len() - back).totals().is_some());
        assert_eq!(has_totals, [true, false, false]);
    }

    #[test]
    fn a_score_is_within_three_steps_of_the_softmax_and_its_total_fits_no_other() {
        for (logit_fraction_bits, spread) in [(0, 9), (10, 20 << 10), (40, 3 << 40), (40, 1)] {
            let graph = Graph {
                logit_fraction_bits,
                ..Graph::of_tensors(vec![], vec![], Stage::default())
            };
            let logits = Vec::from_iter((0..50_000_i128).map(|id| id.pow(5) * 7919 % spread));
            let nats = |id: usize| logits[id] as f64 / 2_f64.powi(logit_fraction_bits as i32);
            let total: f64 = (0..logits.len()).map(|id| nats(id).exp()).sum();
            for token in [0, 17, 49_999] {
                let score = Score::of(&graph, &logits, token).unwrap();
                for (id, surprise) in [(token, score.surprise), (score.best, score.best_surprise)] {
                    let error =
                        Score::log_probability(surprise.into()) - nats(id as usize) + total.ln();
                    assert!(error.abs() < 3.0 / 4096.0, "{error}");
                }
                let (least, most) = score.totals().unwrap().into_inner();
                let is_same = |total| Score::new(0, total, 0).best_surprise == score.best_surprise;
                assert_eq!(
                    [least - 1, least, most, most + 1].map(is_same),
                    [false, true, true, false]
                );
            }
        }
    }
}
