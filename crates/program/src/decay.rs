//! The exponential's tables, by an integer recipe that the format fixes.
//!
//! An owner picks a table's step and height and no row of it, so every such table falls from its
//! first row to zero and stays there. The lowering relies on that.

use serde::{Deserialize, Serialize};
use sworn_math::bits_below;

use crate::Table;
use crate::fixed_point::{FRACTION, times};

/// The series is summed for the rate over 2^this, and its result squared so many times.
const SQUARINGS: u32 = 6;
/// The first term left out is under 2^−64.
const TAYLOR_TERMS: u64 = 16;

/// Row i is (2^`value_bits` − 1)·exp(−i·`rate` / 2^32), rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Decay {
    pub rate: u64,
    pub value_bits: u32,
}

impl Decay {
    /// A unit of the rate is 2^−this.
    pub const RATE_BITS: u32 = 32;

    /// The rows up to the first zero.
    pub fn values(self) -> Vec<i32> {
        let (ratio, top) = (self.ratio(), (1 << self.value_bits) - 1);
        let mut values = vec![top as i32];
        let mut level = 1 << FRACTION;
        while values[values.len() - 1] != 0 {
            level = times(level, ratio);
            values.push(((top * u128::from(level) + (1 << (FRACTION - 1))) >> FRACTION) as i32);
        }
        values
    }

    /// The first 2^`bits` rows.
    pub fn table(self, bits: u32) -> Table {
        let mut values = self.values();
        values.truncate(1 << bits);
        Table { lowest: 0, bits, first_stored: 0, values, slope: 0 }
    }

    /// Those of the *short* table, whose last quarter is all zeros.
    ///
    /// A row is zero once i·rate > (value bits + 1)·ln 2, and ln 2 < ¾.
    pub fn short_bits(self) -> u32 {
        let rows = (u64::from(self.value_bits + 1) << Self::RATE_BITS).div_ceil(self.rate);
        bits_below(rows).max(2)
    }

    /// exp(−rate / 2^32), in units of 2^−62.
    fn ratio(self) -> u64 {
        let x = self.rate << (FRACTION - Self::RATE_BITS - SQUARINGS);
        let (mut term, mut sum) = (1 << FRACTION, 1 << FRACTION);
        for power in 1..=TAYLOR_TERMS {
            term = times(term, x) / power;
            sum = if power % 2 == 1 { sum - term } else { sum + term };
        }
        (0..SQUARINGS).fold(sum, |ratio, _| times(ratio, ratio))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::{DECAY_RATES, DECAY_VALUE_BITS};

    #[test]
    fn rows_are_the_rounded_exponential_and_the_short_tables_last_quarter_is_zero() {
        let (least, most) = DECAY_RATES.into_inner();
        let rates = (20..37).flat_map(|bit| [(1 << bit) + 1, 3 << (bit - 1), 31 << (bit - 4)]);
        for rate in rates.chain([least, most]) {
            for value_bits in [1, 2, 22, DECAY_VALUE_BITS] {
                let decay = Decay { rate, value_bits };
                let values = decay.values();
                assert!(values.is_sorted_by(|a, b| a >= b));
                assert!(values.len() - 1 <= 3 << (decay.short_bits() - 2), "{decay:?}");
                for (row, value) in values.into_iter().enumerate() {
                    let gap = row as f64 * rate as f64 / 2f64.powi(32);
                    let exact = (2f64.powi(value_bits as i32) - 1.0) * (-gap).exp();
                    assert!((f64::from(value) - exact).abs() < 0.501, "{decay:?}, row {row}");
                }
            }
        }
    }
}
