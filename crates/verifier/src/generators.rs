//! Pedersen generators, hashed to the group so that nobody knows a relation between them.

use std::sync::{LazyLock, OnceLock};

use curve25519_dalek::RistrettoPoint;
use rayon::prelude::*;
use sworn_math::Encoding;

/// Hashing the first generators is much of a short proof and of its check, so a process keeps them.
const KEPT: usize = 1 << 13;

static POINTS: Kept<RistrettoPoint> = LazyLock::new(|| vec![OnceLock::new(); KEPT]);
static ENCODINGS: Kept<Encoding> = LazyLock::new(|| vec![OnceLock::new(); KEPT]);

type Kept<T> = LazyLock<Vec<OnceLock<T>>>;

/// G_0 … G_(count − 1).
pub fn vector(count: usize) -> Vec<RistrettoPoint> {
    (0..count).into_par_iter().map(at).collect()
}

/// The same, encoded.
pub fn encodings(count: usize) -> Vec<Encoding> {
    let encoding = |index| kept(&ENCODINGS, index, || at(index).compress().0);
    (0..count).into_par_iter().map(encoding).collect()
}

pub(crate) fn at(index: usize) -> RistrettoPoint {
    kept(&POINTS, index, || hashed(index as u64))
}

fn kept<T: Copy>(all: &Kept<T>, index: usize, make: impl Fn() -> T) -> T {
    all.get(index).map_or_else(&make, |own| *own.get_or_init(&make))
}

/// H.
pub fn blinding() -> RistrettoPoint {
    hashed(u64::MAX)
}

fn hashed(index: u64) -> RistrettoPoint {
    let mut uniform = [0; 64];
    let mut hasher = blake3::Hasher::new_derive_key("Sworn 1 generator");
    hasher.update(&index.to_le_bytes()).finalize_xof().fill(&mut uniform);
    RistrettoPoint::from_uniform_bytes(&uniform)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_generators_are_the_hashed_ones() {
        for _ in 0..2 {
            let (points, encodings) = (vector(KEPT + 1), encodings(KEPT + 1));
            for index in [0, 1, KEPT - 1, KEPT] {
                let expected = hashed(index as u64);
                assert_eq!((points[index], encodings[index]), (expected, expected.compress().0));
            }
        }
    }
}
