//! Gumbel noise as integers, the same on every machine.

use std::sync::LazyLock;

/// A unit of noise is 2^−this.
pub const FRACTION_BITS: u32 = 16;
/// Two values differ by less than 2^this.
pub const SPREAD_BITS: u32 = 21;

/// There are 2^this knots for each halving of a uniform number's distance from 0 or from 1, so the
/// tails are as accurate as the middle.
const KNOT_BITS: u32 = 8;
const KNOTS_A_SIDE: usize = (32 << KNOT_BITS) + 1;
/// The fraction bits of a logarithm.
const LOG_BITS: u32 = 62;
/// round(2^62 · ln 2) and round(2^62 · log2 ln 2).
const LN_2: i128 = 3_196_577_161_300_663_915;
const LOG2_LN_2: i128 = -2_438_504_489_124_546_164;

/// The noise of each of `ids` tokens at a position of the text.
pub fn row(seed: u64, position: usize, ids: usize) -> Vec<i32> {
    let mut hasher = blake3::Hasher::new_derive_key("Sworn 1 noise");
    hasher.update(&seed.to_le_bytes()).update(&(position as u64).to_le_bytes());
    let mut words = vec![[0; 4]; ids];
    hasher.finalize_xof().fill(words.as_flattened_mut());
    let knots = &*KNOTS;
    words.into_iter().map(|word| gumbel(knots, u32::from_le_bytes(word))).collect()
}

/// For each id, the chosen token's noise less its own.
pub fn leads(seed: u64, position: usize, ids: usize, chosen: u32) -> Vec<i32> {
    let mut noise = row(seed, position, ids);
    let of_chosen = noise[chosen as usize];
    noise.iter_mut().for_each(|noise| *noise = of_chosen - *noise);
    noise
}

/// −ln(−ln u) for u = (word + ½) / 2^32, on the line between two knots.
fn gumbel(knots: &[Vec<i32>; 2], word: u32) -> i32 {
    let side = word >> 31;
    // In units of 2^−33, from the nearer of 0 and 1.
    let distance = (word ^ side.wrapping_neg()) << 1 | 1;
    let exponent = distance.ilog2();
    let fraction = (u64::from(distance) << (32 - exponent)) as u32;
    let knot = ((exponent << KNOT_BITS) + (fraction >> (32 - KNOT_BITS))) as usize;
    let (from, to) = (knots[side as usize][knot], knots[side as usize][knot + 1]);
    from + ((i64::from(to - from) * i64::from(fraction << KNOT_BITS)) >> 32) as i32
}

static KNOTS: LazyLock<[Vec<i32>; 2]> = LazyLock::new(|| {
    let unit_bits = 33 + KNOT_BITS;
    let distance =
        |knot: usize| ((1u64 << KNOT_BITS) + knot as u64 % (1 << KNOT_BITS)) << (knot >> KNOT_BITS);
    let value = |u: u64| {
        let log = (i128::from(unit_bits) << LOG_BITS) - log2(u as u128);
        let log_log = log2(log as u128) - (i128::from(LOG_BITS) << LOG_BITS) + LOG2_LN_2;
        let shift = 2 * LOG_BITS - 8 - FRACTION_BITS;
        ((-(log_log >> 8) * LN_2 + (1 << (shift - 1))) >> shift) as i32
    };
    let distances = || (0..KNOTS_A_SIDE).map(distance);
    [distances().map(value).collect(), distances().map(|to| value((1 << unit_bits) - to)).collect()]
});

/// By repeated squaring. Floating point would differ between machines.
fn log2(x: u128) -> i128 {
    let mut log = i128::from(x.ilog2());
    let mut mantissa = x << x.leading_zeros() >> 64;
    for _ in 0..LOG_BITS {
        let square = mantissa * mantissa;
        let bit = square >> 127;
        mantissa = square >> (63 + bit);
        log = 2 * log + bit as i128;
    }
    log
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In units of noise, with `distance` from the nearer end as a fraction of 1.
    fn exact(side: u32, distance: f64) -> f64 {
        let log = if side == 0 { distance.ln() } else { (-distance).ln_1p() };
        -(-log).ln() * f64::from(1 << FRACTION_BITS)
    }

    #[test]
    fn each_knot_is_the_nearest_integer() {
        for (side, knots) in KNOTS.iter().enumerate() {
            for (knot, value) in knots.iter().enumerate() {
                let distance =
                    (1.0 + (knot % 256) as f64 / 256.0) * 2f64.powi(knot as i32 / 256 - 33);
                assert_eq!(
                    f64::from(*value),
                    exact(side as u32, distance).round(),
                    "{side} {knot}"
                );
            }
        }
    }

    #[test]
    fn noise_rises_with_its_word_and_is_within_two_units_in_the_tails_too() {
        let near_an_end = (0..31).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (3u32 << bit) / 2]);
        let mut words: Vec<_> = near_an_end.flat_map(|word| [word, !word]).collect();
        words.extend((0..=u32::MAX).step_by(4099).chain([(1 << 31) - 1, 1 << 31]));
        words.sort_unstable();
        let noise: Vec<_> = words.iter().map(|word| gumbel(&KNOTS, *word)).collect();
        assert!(noise.is_sorted());
        assert_eq!((noise[noise.len() - 1] - noise[0]).ilog2() + 1, SPREAD_BITS);
        for (word, noise) in words.into_iter().zip(noise) {
            let distance = (f64::from(word.min(!word)) + 0.5) / 2f64.powi(32);
            assert!((f64::from(noise) - exact(word >> 31, distance)).abs() < 2.0, "{word}");
        }
    }

    #[test]
    fn noise_depends_on_the_seed_the_position_and_the_id_alone() {
        assert_eq!(row(1, 2, 100)[..7], row(1, 2, 7));
        assert_ne!(row(1, 2, 7), row(1, 3, 7));
        assert_ne!(row(1, 2, 7), row(2, 1, 7));
    }
}
