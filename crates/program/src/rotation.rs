//! RoPE's matrices, by an integer recipe that the format fixes.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sworn_math::Axis;

use crate::fixed_point::{FRACTION, times};

/// ⌊2^62 · π/2⌋
const QUARTER_TURN: u64 = 0x6487_ED51_10B4_611A;
/// The first term left out is under 2^−37.
const TAYLOR_TERMS: u64 = 16;

/// The tensor `[TOKEN, to, from, frequency]` of matrices [[cos, −sin], [sin, cos]].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rotation {
    /// `to`, `from` and `frequency`.
    pub axes: [Axis; 3],
    /// The angle for each position, in units of 2^−64 of a turn.
    pub frequencies: Vec<u64>,
    pub fraction_bits: u32,
}

impl Rotation {
    pub fn entries(&self, positions: Range<usize>) -> Vec<i64> {
        let mut entries = Vec::new();
        for position in positions {
            let (cosines, sines): (Vec<_>, Vec<_>) = self
                .frequencies
                .iter()
                .map(|frequency| self.cos_sin(frequency.wrapping_mul(position as u64)))
                .unzip();
            entries.extend(&cosines);
            entries.extend(sines.iter().map(|sine| -sine));
            entries.extend(sines);
            entries.extend(cosines);
        }
        entries
    }

    fn cos_sin(&self, angle: u64) -> (i64, i64) {
        let radians = times(angle % (1 << FRACTION), QUARTER_TURN);
        let mut term = 1 << FRACTION;
        let mut by_power = [i128::from(term), 0, 0, 0];
        for power in 1..=TAYLOR_TERMS {
            term = times(term, radians) / power;
            by_power[power as usize % 4] += i128::from(term);
        }
        let dropped = FRACTION - self.fraction_bits;
        let round = |value: i128| ((value + (1 << (dropped - 1))) >> dropped) as i64;
        let (cos, sin) = (round(by_power[0] - by_power[2]), round(by_power[1] - by_power[3]));
        [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][(angle >> FRACTION) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_the_rounded_cosines_and_sines() {
        let turns = 0.1371;
        let frequencies = vec![(turns * 2f64.powi(64)) as u64];
        let rotation =
            Rotation { axes: [Axis(2), Axis(3), Axis(4)], frequencies, fraction_bits: 24 };
        for (position, matrix) in rotation.entries(0..500).chunks(4).enumerate() {
            let (sin, cos) = (position as f64 * turns * std::f64::consts::TAU).sin_cos();
            for (entry, exact) in matrix.iter().zip([cos, -sin, sin, cos]) {
                assert!((*entry as f64 - exact * 2f64.powi(24)).abs() < 0.501);
            }
        }
    }
}
