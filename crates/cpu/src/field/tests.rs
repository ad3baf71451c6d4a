//! Against arkworks, with operands at the limits that the kernels rely on.

use ark_ff::Field;
use bytemuck::Zeroable;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_math::field::{self, ONE, ZERO};

use super::*;
use crate::simd::{Isa, LOW_52, Lanes, with_lanes};

fn scalars() -> Vec<Scalar> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let random = std::iter::repeat_with(|| {
        let mut bytes = [0; 64];
        rng.fill_bytes(&mut bytes);
        field::from_uniform_bytes(&bytes)
    });
    // These have the residues 0, 1, ℓ − 1 and 2^k − 1.
    let unit = INTEGER_SCALE.inverse().unwrap();
    let full_limbs = [52, 104, 156, 208, 252].map(|bits| field::power_of_two(bits) - ONE);
    let edges = [ZERO, ONE, -ONE].into_iter().chain(full_limbs).map(|edge| edge * unit);
    edges.chain(random.take(56)).collect()
}

fn residues<L: Lanes>(scalars: &[Scalar], moduli: u64) -> Residue<L> {
    Residue::lift(Residue::gather(scalars.iter().copied().map(Residue::of)).0, moduli)
}

fn assert_stands_for<L: Lanes>(residue: Residue<L>, expected: impl Fn(usize) -> Scalar) {
    let mut found = vec![ZERO; L::WIDTH];
    residue.export(&ONE, &mut found);
    assert_eq!(found, (0..L::WIDTH).map(expected).collect::<Vec<_>>());
}

fn check_arithmetic<L: Lanes>() {
    let scalars = scalars();
    for (left, right) in scalars.chunks(8).flat_map(|a| scalars.windows(8).map(move |b| (a, b))) {
        for moduli in [0, 63] {
            let (a, b) = (residues::<L>(left, moduli), residues::<L>(right, 63 - moduli));
            assert_stands_for(a + b, |lane| left[lane] + right[lane]);
            assert_stands_for(a.minus(&b), |lane| left[lane] - right[lane]);
            assert_stands_for(a.minus(&b) * b.minus(&a), |k| -(left[k] - right[k]).square());
            let products = [Product::of(&a, &b), Product::of_two([&a, &a, &b.minus(&a), &b])];
            let [product, sum] = Product::reduce_both(products);
            assert_stands_for(product, |k| left[k] * right[k]);
            assert_stands_for(sum, |k| left[k].square() + (right[k] - left[k]) * right[k]);
            let [folded, other] =
                Constant::new(right[0]).add_multiples([&a, &b], [&b.minus(&a), &a]);
            assert_stands_for(other, |lane| right[lane] + right[0] * left[lane]);
            assert_stands_for(folded, |k| left[k] + right[0] * (right[k] - left[k]));
        }
    }
}

#[test]
fn arithmetic_on_unreduced_residues_matches_arkworks() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_arithmetic::<L>());
    }
}

fn check_long_sums<L: Lanes>() {
    for values in scalars().chunks(8) {
        let a = residues::<L>(values, 0);
        let sum = (0..200).fold(Product::zeroed(), |sum, _| sum.plus(&a, &a));
        assert_stands_for(sum.reduce(), |lane| values[lane].square() * Scalar::from(200));
    }
}

#[test]
fn a_product_holds_200_terms() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_long_sums::<L>());
    }
}

fn check_round_trip<L: Lanes>() {
    for values in scalars().chunks(L::WIDTH.min(5)) {
        let mut found = vec![ONE; values.len()];
        Residue::<L>::lift(Residue::load(values).0, 1).store(&mut found);
        assert_eq!(found, values);
    }
}

#[test]
fn storing_makes_a_value_canonical() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_round_trip::<L>());
    }
}

/// What limbs stand for.
fn value_of(limbs: [u64; 5]) -> Scalar {
    let integer = limbs.into_iter().rfold(ZERO, |higher, limb| higher * RADIX + Scalar::from(limb));
    integer / INTEGER_SCALE
}

fn check_ties<L: Lanes>() {
    // With these, low words are at their lowest and highest, and cleared columns at a tie.
    let limbs = [1, (1 << 51) - 1, 1 << 51, (1 << 51) + 1, LOW_52];
    for (a, b) in limbs.into_iter().flat_map(|a| limbs.map(|b| (a, b))) {
        let [a, b] = [a, b].map(|limb| [limb, limb, limb, limb, 1]);
        let expected = value_of(a) * value_of(b);
        let [a, b] = [a, b].map(|limbs| Residue(limbs.map(L::splat)));
        let long = (0..200).fold(Product::zeroed(), |sum, _| sum.plus(&a, &b));
        let [one, many] = Product::reduce_both([Product::of(&a, &b), long]);
        for (found, terms) in [(a * b, 1), (one, 1), (long.reduce(), 200), (many, 200)] {
            assert_stands_for(found, |_| expected * Scalar::from(terms));
        }
    }
}

#[test]
fn reductions_hold_where_words_round() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_ties::<L>());
    }
}

fn check_growth<L: Lanes>() {
    let in_moduli = |own: &Residue<L>| own.0[4].words()[0] as f64 / MODULUS[4] as f64;
    let largest = Residue([LOW_52, LOW_52, LOW_52, LOW_52, 64 * MODULUS[4] - 1].map(L::splat));
    for factor in scalars() {
        let [sum, _] = Constant::new(factor).add_multiples([&Residue::zeroed(); 2], [&largest; 2]);
        assert!(in_moduli(&sum) < 5.25);
    }
    let mut low_columns = Product::zeroed();
    low_columns.0[..5].fill(L::splat(LOW_52));
    assert!(in_moduli(&Product::reduce_both([low_columns; 2])[0]) < 4.0);
}

#[test]
fn short_reductions_add_no_more_than_tables_allow_for() {
    for isa in Isa::available() {
        with_lanes!(isa, L => check_growth::<L>());
    }
}
