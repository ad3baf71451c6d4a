//! Against arkworks, with operands at the limits that the kernels rely on.

use ark_ff::Field;
use bytemuck::Zeroable;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_math::field::{self, ONE, ZERO};

use super::*;
use crate::simd::{Isa, Lanes, with_lanes};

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
