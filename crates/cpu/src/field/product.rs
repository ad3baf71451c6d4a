//! Sums of products, reduced once.

use bytemuck::{Pod, Zeroable};

use super::residue::{DEBT, carry_through};
use super::{MODULUS, Multiplicand, Residue};
use crate::simd::{LOW_52, Lanes, for_columns, for_limbs, words_in_column};

/// −1/ℓ modulo 2^52.
const INVERSE: u64 = 0x51da312547e1b;
/// Entry k is 2^(52·(k − 4)) modulo ℓ. They add up to under 2.4ℓ.
const LOW_COLUMNS: [[u64; 5]; 4] = [
    [0x58e929545a4b, 0x552dae744ffee, 0x6f2fdbaa494d, 0x8ffa36beab1a2, 0x183614e7543],
    [0x6c738aae6979d, 0xb290a19e5f769, 0x2b51da326bab4, 0x6f2fdba84ffd, 0xfa36beab1a2],
    [0x589d119440e72, 0xc6407502be5ce, 0x1b0000013cf77, 0x2b51da312547e, 0xf2fdba84ffd],
    [0xc7b0482212e31, 0xf1f1111779fad, 0x6ac56, 0x1b00000000000, 0x51da312547e],
];

/// Σ column k · 2^(52k), with no carries made. It holds 200 products of residues. On lanes that
/// use floats a column may be negative, by up to [`DEBT`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Product<L>(pub [L; 10]);

impl<L: Lanes> Product<L> {
    #[inline(always)]
    pub fn of(a: &Residue<L>, b: &Residue<L>) -> Self {
        Self::zeroed().plus(a, b)
    }

    #[inline(always)]
    pub fn plus(self, a: &Residue<L>, b: &Residue<L>) -> Self {
        self.primed(1).plus_unprimed(&a.multiplicand(), &b.multiplicand())
    }

    /// a·b + c·d
    #[inline(always)]
    pub fn of_two([a, b, c, d]: [&Residue<L>; 4]) -> Self {
        let first = Self::zeroed().primed(2).plus_unprimed(&a.multiplicand(), &b.multiplicand());
        first.plus_unprimed(&c.multiplicand(), &d.multiplicand())
    }

    /// Ready for exactly so many calls of [`plus_unprimed`](Self::plus_unprimed).
    #[inline(always)]
    pub fn primed(mut self, products: usize) -> Self {
        for_columns!(k => {
            let (lows, highs) = words_in_column(k);
            self.0[k] = self.0[k].primed(products * lows, products * highs);
        });
        self
    }

    #[inline(always)]
    pub fn plus_unprimed(mut self, a: &Multiplicand<L>, b: &Multiplicand<L>) -> Self {
        for_columns!(k => if let [low, high, ..] = &mut self.0[k..] {
            let mut sum = L::sum(*low, *high);
            for_limbs!(i => if let Some(b) = b.0.get(k.wrapping_sub(i)) {
                sum = L::add_product(sum, a.0[i], *b);
            });
            (*low, *high) = L::split(sum);
        });
        self
    }

    /// Adds Σ word · factor, from a column on, for words under 2^52.
    #[inline(always)]
    pub fn plus_multiples<const N: usize>(
        mut self,
        column: usize,
        words: &[L; N],
        factors: &[Multiplicand<L>],
    ) -> Self {
        let own = self.0[column..].first_chunk_mut::<6>().expect("five columns are above");
        let (factors, mut multipliers) = (&factors[..N], [L::Factor::zeroed(); N]);
        for at in 0..N {
            multipliers[at] = words[at].factor();
        }
        own[0] = own[0].primed(N, 0);
        for_limbs!(k => {
            let mut sum = L::sum(own[k], own[k + 1].primed(if k < 4 { N } else { 0 }, N));
            for at in 0..N {
                sum = L::add_product(sum, multipliers[at], factors[at].0[k]);
            }
            (own[k], own[k + 1]) = L::split(sum);
        });
        self
    }

    /// Adds `sums[k]` · 2^(52k).
    #[inline(always)]
    pub fn plus_sums<const N: usize>(mut self, sums: &[L::Sum; N]) -> Self {
        for_columns!(k => if let (Some(sum), [low, high, ..]) = (sums.get(k), &mut self.0[k..]) {
            let (more_low, more_high) = L::split(*sum);
            (*low, *high) = (*low + more_low, *high + more_high);
        });
        self
    }

    /// Divides by R, which adds under ℓ.
    #[inline(always)]
    pub fn reduce(mut self) -> Residue<L> {
        for_limbs!(column => self.clear(column));
        Residue::carry(self.limbs_from(5))
    }

    /// Divides by R, which adds under 4ℓ. Two at once hide each other's latency.
    #[inline(always)]
    pub fn reduce_both([mut a, mut b]: [Self; 2]) -> [Residue<L>; 2] {
        if L::USES_FLOATS {
            (a, b) = (a.without_low_columns(), b.without_low_columns());
        }
        for_limbs!(column => if column == 4 || !L::USES_FLOATS {
            a.clear(column);
            b.clear(column);
        });
        [Residue::carry(a.limbs_from(5)), Residue::carry(b.limbs_from(5))]
    }

    /// Moves four columns up with products that do not wait for each other, as four steps of
    /// [`clear`](Self::clear) would have to.
    #[inline(always)]
    fn without_low_columns(mut self) -> Self {
        let [words @ .., carried] = carry_through(self.limbs_from(0));
        self.0[4] = carried;
        let mut factors = [Residue::zeroed().multiplicand(); 4];
        for_limbs!(k => if let Some(factor) = factors.get_mut(k) {
            for_limbs!(i => factor.0[i] = L::splat(LOW_COLUMNS[k % 4][i]).factor());
        });
        self.plus_multiples(4, &words, &factors)
    }

    /// Adds the multiple of ℓ that leaves nothing in the lowest column that is left.
    #[inline(always)]
    pub(super) fn clear(&mut self, column: usize) {
        let own = self.0[column..].first_chunk_mut::<6>().expect("five columns are above");
        let multiple = L::low_product(own[0], L::splat(INVERSE));
        own[1] = own[1].primed(1, 1) + carry_of_cleared(own[0]);
        own[1] = own[1].add_high_word(multiple.factor(), L::splat(MODULUS[0]).factor());
        (own[2], own[3]) = (own[2].primed(1, 1), own[3].primed(0, 1));
        for_limbs!(k => if k == 1 || k == 2 {
            let limb = L::splat(MODULUS[k]).factor();
            let sum = L::add_product(L::sum(own[k], own[k + 1]), multiple.factor(), limb);
            (own[k], own[k + 1]) = L::split(sum);
        });
        // The modulus's next limb is 0, and its last is 2^44.
        own[4] = own[4] + multiple.shift_left(56).shift_right(12);
        own[5] = own[5] + multiple.shift_right(8);
    }

    /// The limbs from a column on, with their carries still to be made.
    #[inline(always)]
    pub(super) fn limbs_from(&self, column: usize) -> [L; 5] {
        *self.0[column..].first_chunk().expect("five columns are left")
    }
}

/// What a column carries once the low word of a product with ℓ's first limb has made it a multiple
/// of 2^52, which spares computing that word.
#[inline(always)]
fn carry_of_cleared<L: Lanes>(column: L) -> L {
    if !L::USES_FLOATS {
        return (column + L::splat(LOW_52)).shift_right(52);
    }
    // Half of that limb is a tie that rounds down to even, so the word is never −2^51.
    const { assert!(MODULUS[0] % 4 == 1) };
    (column + L::splat(DEBT + (1 << 51))).shift_right(52) - L::splat(DEBT >> 52)
}
