//! The arithmetic of the format's integer recipes, in units of 2^−62.

pub const FRACTION: u32 = 62;

/// Rounded down.
pub fn times(left: u64, right: u64) -> u64 {
    ((u128::from(left) * u128::from(right)) >> FRACTION) as u64
}
