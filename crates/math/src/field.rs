//! The scalar field of ristretto255, of order 2^252 + 27742317777372353535851937790883648493.

use ark_ff::{AdditiveGroup, BigInt, Field, PrimeField};
use rayon::prelude::*;

/// Fewer products are not worth another thread.
pub const PARALLEL_LEN: usize = 1 << 12;

/// In memory: four little-endian 64-bit limbs in Montgomery form, with R = 2^256.
pub type Scalar = ark_curve25519::Fr;

pub const ZERO: Scalar = Scalar::ZERO;
pub const ONE: Scalar = Scalar::ONE;
pub const HALF: Scalar =
    ark_ff::MontFp!("3618502788666131106986593281521497120428558179689953803000975469142727125495");

pub fn to_bytes(value: Scalar) -> [u8; 32] {
    let limbs = value.into_bigint().0;
    std::array::from_fn(|byte| limbs[byte / 8].to_le_bytes()[byte % 8])
}

/// Accepts the canonical little-endian encoding only.
pub fn from_bytes(bytes: &[u8; 32]) -> Option<Scalar> {
    let (limbs, _) = bytes.as_chunks();
    Scalar::from_bigint(BigInt(std::array::from_fn(|limb| u64::from_le_bytes(limbs[limb]))))
}

/// Maps uniform bytes to an element whose distance from uniform is under 2^−259.
pub fn from_uniform_bytes(bytes: &[u8; 64]) -> Scalar {
    const RADIX: Scalar = ark_ff::MontFp!("340282366920938463463374607431768211456");
    let digits = bytes.as_chunks().0.iter().map(|digit| Scalar::from(u128::from_le_bytes(*digit)));
    digits.rfold(ZERO, |sum, digit| sum * RADIX + digit)
}

pub fn power_of_two(exponent: usize) -> Scalar {
    Scalar::from(2u64).pow([exponent as u64])
}

/// 1, base, base², …
pub fn powers(base: Scalar) -> impl Iterator<Item = Scalar> {
    std::iter::successors(Some(ONE), move |power| Some(*power * base))
}

/// The sum of products over the shorter slice's length.
pub fn dot(left: &[Scalar], right: &[Scalar]) -> Scalar {
    let pairs = left.par_iter().zip(right).with_min_len(PARALLEL_LEN);
    pairs.map(|(left, right)| *left * right).sum()
}

/// Like [`dot`], but several times faster than converting each integer.
pub fn dot_integers<T: Copy + Into<i64>>(weights: &[Scalar], values: &[T]) -> Scalar {
    // Montgomery form is linear, so products add up unreduced, in a column for each 64 bits.
    let mut columns = [0i128; 5];
    for (weight, value) in weights.iter().zip(values) {
        for (column, limb) in weight.0.0.into_iter().enumerate() {
            let product = i128::from(limb) * i128::from((*value).into());
            columns[column] += i128::from(product as u64);
            columns[column + 1] += product >> 64;
        }
    }
    let limb = Scalar::from(1u128 << 64);
    let sum = columns.into_iter().rfold(ZERO, |sum, column| sum * limb + Scalar::from(column));
    sum * Scalar::new_unchecked(BigInt::one())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_halves_make_one() {
        assert_eq!(HALF + HALF, ONE);
    }

    #[test]
    fn a_dot_product_with_integers_matches_that_with_field_elements() {
        let values = [i64::MIN, -1, 0, 1, i64::MAX, i64::MIN, 12345];
        let weights: Vec<_> = powers(-HALF * Scalar::from(7)).take(values.len()).collect();
        assert_eq!(dot_integers(&weights, &values), dot(&weights, &values.map(Scalar::from)));
    }

    #[test]
    fn uniform_bytes_are_one_little_endian_number() {
        let bytes = std::array::from_fn(|at| 255 - 3 * at as u8);
        assert_eq!(from_uniform_bytes(&bytes), Scalar::from_le_bytes_mod_order(&bytes));
    }

    #[test]
    fn only_the_canonical_encoding_decodes() {
        let mut bytes = to_bytes(-ONE);
        assert_eq!(from_bytes(&bytes), Some(-ONE));
        bytes[0] += 1;
        assert_eq!(from_bytes(&bytes), None);
    }
}
