//! Against curve25519-dalek.

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_math::Encoding;

use super::*;
use crate::simd::{Isa, Lanes, with_lanes};

fn random_bytes<const N: usize>() -> impl Iterator<Item = [u8; N]> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    std::iter::repeat_with(move || {
        let mut bytes = [0; N];
        rng.fill_bytes(&mut bytes);
        bytes
    })
}

fn encodings(points: impl Iterator<Item = RistrettoPoint>) -> Vec<Encoding> {
    points.map(|point| point.compress().0).collect()
}

fn assert_is<L: Lanes>(point: &Point<L>, expected: impl Fn(usize) -> RistrettoPoint) {
    let mut found = vec![[0; 32]; L::WIDTH];
    encode(point, &mut found);
    assert_eq!(found, encodings((0..L::WIDTH).map(expected)));
}

fn check_group_law<L: Lanes>() {
    let random = random_bytes().map(|bytes| RistrettoPoint::from_uniform_bytes(&bytes));
    let points: Vec<_> = [RistrettoPoint::default()].into_iter().chain(random.take(23)).collect();
    let addend = |own: &[_]| decode::<L>(&encodings(own[..L::WIDTH].iter().copied())).unwrap();
    // The windows include each chunk itself, so points are doubled and cancelled too.
    for (left, right) in points.chunks(8).flat_map(|a| points.windows(8).map(move |b| (a, b))) {
        let [a, b] =
            [left, right].map(|own| Point::identity().plus_addend(&addend(own), L::zero()));
        assert_is(&a, |lane| left[lane]);
        assert_is(&a.plus(&b).doubled(), |k| left[k] + right[k] + left[k] + right[k]);
        assert_is(&a.plus_addend(&addend(right), L::zero()), |lane| left[lane] + right[lane]);
        assert_is(&a.plus_addend(&addend(right), L::splat(!0)), |lane| left[lane] - right[lane]);
        assert_is(&a.plus_addend(&Addend::identity(), L::splat(!0)), |lane| left[lane]);
    }
}

#[test]
fn sums_and_encodings_match_dalek() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_group_law::<L>());
    }
}

#[test]
fn decoding_accepts_what_dalek_does() {
    let near_modulus = (0xe0..=0xff).map(|low| {
        let mut bytes = [0xff; 32];
        (bytes[0], bytes[31]) = (low, 0x7f);
        bytes
    });
    for bytes in random_bytes().take(400).chain(near_modulus) {
        let is_valid = CompressedRistretto(bytes).decompress().is_some();
        for isa in Isa::available() {
            assert_eq!(with_lanes!(isa, L => decode::<L>(&[bytes]).is_some()), is_valid);
        }
    }
}
