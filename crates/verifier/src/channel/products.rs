//! Checks m products x_i·y_i = z_i of hidden values with linear checks alone.
//!
//! X and Y are the polynomials through (i, x_i) and (i, y_i) for i = 1 … m, and through a random
//! value at 0. The prover sends, masked, those two values and Z = X·Y at 0 and at m + 1 … 2m. With
//! the z_i that fixes Z. X(ζ) and Y(ζ) are uniform, so they are revealed, and Z(ζ) must be their
//! product. This is the fully linear proof of Boneh, Boyle, Corrigan-Gibbs, Gilboa and Ishai
//! (2019). A wrong product survives with probability at most 2m / |F|.

use ark_ff::batch_inversion;
use sworn_math::Scalar;
use sworn_math::field::ONE;

use super::Hidden;

/// The prover's work is quadratic in m.
pub(super) const BATCH: usize = 32;

/// X, Y and Z at a point.
pub(super) fn evaluate(batch: &[[Hidden; 3]], sent: &[Hidden], at: Scalar) -> [Hidden; 3] {
    std::array::from_fn(|polynomial| {
        let beyond = if polynomial == 2 { &sent[3..] } else { &[] };
        let known = batch.iter().map(|product| &product[polynomial]);
        let values: Vec<_> = [&sent[polynomial]].into_iter().chain(known).chain(beyond).collect();
        lagrange(values.len(), at)
            .into_iter()
            .zip(values)
            .map(|(weight, value)| value * weight)
            .sum()
    })
}

/// The weights that take a polynomial's values at 0 … `count` − 1 to its value at a point.
fn lagrange(count: usize, at: Scalar) -> Vec<Scalar> {
    let running_products = |factors: Vec<Scalar>| {
        let products = factors
            .into_iter()
            .scan(ONE, |product, factor| Some(std::mem::replace(product, *product * factor)));
        products.collect::<Vec<_>>()
    };
    let nodes = || (0..count as u64).map(Scalar::from);
    let below = running_products(nodes().map(|node| at - node).collect());
    let above = running_products(nodes().rev().map(|node| node - at).collect());
    let mut factorials = running_products(nodes().map(|node| node + ONE).collect());
    batch_inversion(&mut factorials);
    let weight = |i: usize, rest: usize| below[i] * factorials[i] * above[rest] * factorials[rest];
    (0..count).map(|i| weight(i, count - 1 - i)).collect()
}
