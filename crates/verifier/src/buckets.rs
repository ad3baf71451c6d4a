//! Σ scalar·element by Pippenger's buckets, for WebAssembly.
//!
//! curve25519-dalek's windows stop at 8 bits, which its vector code makes up for. WebAssembly has
//! none of that code, and with 12 bits a long sum takes a third fewer additions.

use ark_ff::PrimeField;
use curve25519_dalek::RistrettoPoint;
use curve25519_dalek::traits::Identity;
use sworn_math::{Scalar, field};

/// The buckets of wider windows would leave the cache.
const MOST_WINDOW_BITS: usize = 12;
/// A longer sum would take more memory, and hardly less time a term.
pub(crate) const CHUNK_LEN: usize = 1 << 17;

pub(crate) fn multiply(scalars: &[Scalar], elements: &[RistrettoPoint]) -> RistrettoPoint {
    assert_eq!(scalars.len(), elements.len(), "each element has a scalar");
    // A bucket costs two additions, so there is one for every 32 terms or more.
    let bits = ((scalars.len() / 32).max(2).ilog2() as usize).min(MOST_WINDOW_BITS);
    let numbers = Vec::from_iter(scalars.iter().copied().map(field::to_bytes));
    let mut total = RistrettoPoint::identity();
    for start in (0..Scalar::MODULUS_BIT_SIZE as usize).step_by(bits).rev() {
        let mut buckets = vec![RistrettoPoint::identity(); 1 << bits];
        for (number, element) in numbers.iter().zip(elements) {
            match digit(number, start, bits) {
                0 => {}
                digit => buckets[digit] += element,
            }
        }
        (0..bits).for_each(|_| total += total);
        // Σ_d d·bucket_d = Σ_(k ≥ 1) Σ_(d ≥ k) bucket_d.
        let mut from_here = RistrettoPoint::identity();
        for bucket in buckets[1..].iter().rev() {
            from_here += bucket;
            total += from_here;
        }
    }
    total
}

/// So many bits of a little-endian number. They lie within three bytes.
fn digit(number: &[u8; 32], start: usize, bits: usize) -> usize {
    let bytes = number[start / 8..].iter().take(3);
    bytes.rfold(0, |above, byte| above << 8 | usize::from(*byte)) >> (start % 8) & ((1 << bits) - 1)
}

#[cfg(test)]
mod tests {
    use sworn_math::field::{HALF, ONE, ZERO};

    use super::*;
    use crate::{equation, generators};

    #[test]
    fn sums_of_every_window_match_the_librarys() {
        let elements = generators::vector(7);
        let of_each_window = (1..=MOST_WINDOW_BITS).map(|bits| 32 << bits);
        for len in [0, 1, 5, 100, 300].into_iter().chain(of_each_window) {
            let ends = [-ONE, ZERO, ONE, field::power_of_two(252)];
            let others = field::powers(HALF + Scalar::from(1234)).skip(9).take(200);
            // Most terms are zero, to save time.
            let mut scalars = Vec::from_iter(ends.into_iter().chain(others));
            scalars.resize(len, ZERO);
            scalars.reverse();
            let mut of_elements = [ZERO; 7];
            scalars.iter().enumerate().for_each(|(at, scalar)| of_elements[at % 7] += scalar);
            let expected = equation::multiply(&of_elements, &elements);
            let repeated = Vec::from_iter(elements.iter().copied().cycle().take(len));
            assert_eq!(multiply(&scalars, &repeated), expected, "{len} terms");
        }
    }
}
