//! Each processor's lanes, against plain integers.

use super::*;

/// Among their products are the largest, and those halfway between two high words.
const WORDS: [u64; 10] =
    [0, 1, 3, 5, 1 << 26, (1 << 51) - 1, 1 << 51, (1 << 51) + 1, 0xb504f333f9de6, LOW_52];

fn check_products<L: Lanes>() {
    for (split, terms) in [L::LOWEST_SPLIT, 52].into_iter().flat_map(|at| [(at, 1), (at, 2047)]) {
        for (a, others) in WORDS.iter().flat_map(|a| (0..WORDS.len()).map(move |b| (*a, b))) {
            let b = L::from_fn(|lane| WORDS[(others + lane) % WORDS.len()] >> (52 - split));
            let zero = |lows, highs| L::zero().primed_at(split, lows, highs);
            let sum = (0..terms).fold(L::sum(zero(terms, 0), zero(0, terms)), |sum, _| {
                L::add_product_at(split, sum, L::splat(a).factor(), b.factor())
            });
            let ((low, high), lowest) = (L::split(sum), L::low_product(L::splat(a), b));
            for (lane, b) in b.words().iter().enumerate() {
                let [low, high] = [low, high].map(|own| i128::from(own.words()[lane] as i64));
                assert_eq!(low + (high << split), terms as i128 * i128::from(a) * i128::from(*b));
                assert_eq!(lowest.words()[lane], a.wrapping_mul(*b) & LOW_52);
            }
        }
    }
}

#[test]
fn sums_of_products_are_exact() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_products::<L>());
    }
}

fn check_signed_shifts<L: Lanes>() {
    for word in [i64::MIN, -1 << 52, -1, 0, 1, 1 << 52, i64::MAX] {
        for bits in [16, 32, 52, 63] {
            let shifted = L::splat(word as u64).shift_right_signed(bits);
            assert_eq!(shifted.words(), vec![(word >> bits) as u64; L::WIDTH]);
        }
    }
}

#[test]
fn a_signed_shift_keeps_the_sign() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_signed_shifts::<L>());
    }
}
