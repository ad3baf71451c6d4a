//! Pedersen generators, hashed to the group so that nobody knows a relation between them.

use std::sync::{LazyLock, OnceLock};

use curve25519_dalek::RistrettoPoint;
use rayon::prelude::*;
use sworn_math::Encoding;

/// Hashing generators is most of a check, so a process keeps those that rows of 2^18 and their pads
/// have. They take 45 MiB, once a proof has needed them all.
const KEPT: usize = 9 << 15;
/// Encodings are much of a short proof.
const KEPT_ENCODINGS: usize = 1 << 13;
/// Generators are hashed and kept in runs of so many.
const RUN: usize = 1 << 6;

static POINTS: [OnceLock<Vec<RistrettoPoint>>; KEPT / RUN] =
    [const { OnceLock::new() }; KEPT / RUN];
static ENCODINGS: LazyLock<Vec<OnceLock<Encoding>>> =
    LazyLock::new(|| vec![OnceLock::new(); KEPT_ENCODINGS]);

/// G_0 … G_(count − 1).
pub fn vector(count: usize) -> Vec<RistrettoPoint> {
    (0..count).into_par_iter().map(at).collect()
}

/// The same, encoded.
pub fn encodings(count: usize) -> Vec<Encoding> {
    let encoding = |index: usize| match ENCODINGS.get(index) {
        Some(kept) => *kept.get_or_init(|| at(index).compress().0),
        None => hashed(index as u64).compress().0,
    };
    (0..count).into_par_iter().map(encoding).collect()
}

pub(crate) fn at(index: usize) -> RistrettoPoint {
    let run = || (index - index % RUN..).take(RUN).map(|own| hashed(own as u64)).collect();
    match POINTS.get(index / RUN) {
        Some(kept) => kept.get_or_init(run)[index % RUN],
        None => hashed(index as u64),
    }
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
            for index in [0, 1, RUN, KEPT - 1, KEPT] {
                assert_eq!(at(index), hashed(index as u64));
            }
            let encodings = encodings(KEPT_ENCODINGS + 1);
            for index in [0, KEPT_ENCODINGS - 1, KEPT_ENCODINGS] {
                assert_eq!(encodings[index], hashed(index as u64).compress().0);
            }
        }
    }
}
