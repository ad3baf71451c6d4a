//! Products with factors that are known ahead, which need a shorter reduction.

use bytemuck::Zeroable;
use sworn_math::Scalar;

use super::{Multiplicand, Product, RADIX, Residue, add_limbs};
use crate::simd::{Lanes, for_limbs};

/// constant + Σ word · factor / 2^(52·`STEPS`), for `N` words under 2^52.
#[derive(Clone, Copy)]
pub struct Affine<L: Lanes, const N: usize, const STEPS: usize = 1> {
    factors: [Multiplicand<L>; N],
    constant: Residue<L>,
}

impl<L: Lanes, const N: usize, const STEPS: usize> Affine<L, N, STEPS> {
    /// Takes the factors and then the constant, each under ℓ.
    pub fn new(terms: &[Residue<L>]) -> Self {
        Self { factors: std::array::from_fn(|k| terms[k].multiplicand()), constant: terms[N] }
    }

    /// Under 2ℓ + Σ word · ℓ / 2^(52·`STEPS`), with its carries still to be made.
    #[inline(always)]
    pub fn at(&self, words: [L; N]) -> [L; 5] {
        let mut sum = Product::zeroed().plus_multiples(0, &words, &self.factors);
        for_limbs!(column => if column < STEPS {
            sum.clear(column);
        });
        add_limbs(sum.limbs_from(STEPS), &self.constant)
    }
}

impl<L: Lanes, const N: usize> Affine<L, N> {
    /// Σ word · factor over the first factors, for signed words that come with `bias` added.
    pub fn biased(factors: &[Scalar], bias: u64) -> Self {
        let correction = -Scalar::from(bias) * factors[..N].iter().sum::<Scalar>();
        let terms = factors[..N].iter().map(|factor| RADIX * factor).chain([correction]);
        Self::new(&terms.map(|term| Residue::splat(&Residue::integer(term))).collect::<Vec<_>>())
    }
}

/// A factor times the weight of each limb of the other, reduced ahead.
#[derive(Clone, Copy)]
pub struct Constant<L: Lanes>([Multiplicand<L>; 5]);

impl<L: Lanes> Constant<L> {
    pub fn new(mut factor: Scalar) -> Self {
        Self(std::array::from_fn(|_| {
            factor *= RADIX;
            Residue::splat(&Residue::integer(factor)).multiplicand()
        }))
    }

    /// Each sum + factor · x, which is under the sum + 5ℓ + x/256. Two at once hide each other's
    /// latency.
    #[inline(always)]
    pub fn add_multiples(&self, sums: [&Residue<L>; 2], x: [&Residue<L>; 2]) -> [Residue<L>; 2] {
        let [mut a, mut b] = [self.unreduced(sums[0], x[0]), self.unreduced(sums[1], x[1])];
        a.clear(0);
        b.clear(0);
        [Residue::carry(a.limbs_from(1)), Residue::carry(b.limbs_from(1))]
    }

    #[inline(always)]
    fn unreduced(&self, sum: &Residue<L>, x: &Residue<L>) -> Product<L> {
        let mut shifted = Product::zeroed();
        for_limbs!(k => shifted.0[k + 1] = sum.0[k]);
        shifted.plus_multiples(0, &x.0, &self.0)
    }
}
