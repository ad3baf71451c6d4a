//! An element in each lane, and its ways in and out.

use std::ops::{Add, Mul};

use ark_ff::{AdditiveGroup, BigInt, PrimeField};
use bytemuck::{Pod, Zeroable};
use sworn_math::Scalar;

use super::{MODULUS, Product};
use crate::simd::{LOW_52, Lanes, Single, for_limbs};

/// How far under zero a limb or a column may be: as far as the low words of 2^11 products go.
pub const DEBT: u64 = 1 << 62;

/// Each limb is under 2^52.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Residue<L>(pub [L; 5]);

/// A residue's limbs as [factors](Lanes::factor), for one that is multiplied many times.
#[derive(Clone, Copy)]
pub struct Multiplicand<L: Lanes>(pub [L::Factor; 5]);

impl Residue<Single> {
    /// The limbs that a scalar has in memory. They stand for `value` / [`SCALAR_SCALE`](super::SCALAR_SCALE).
    #[inline(always)]
    pub fn raw(value: &Scalar) -> Self {
        Self::from_words(value.0.0.map(Single))
    }

    /// Stands for `value`.
    pub fn of(value: Scalar) -> Self {
        Self::raw(&value.double().double().double().double())
    }

    /// The integer `value`.
    pub fn integer(value: Scalar) -> Self {
        Self::from_words(value.into_bigint().0.map(Single))
    }
}

impl<L: Lanes> Residue<L> {
    #[inline(always)]
    pub fn splat(one: &Residue<Single>) -> Self {
        let mut all = Self::zeroed();
        for_limbs!(k => all.0[k] = L::splat(one.0[k].0));
        all
    }

    #[inline(always)]
    pub fn multiplicand(&self) -> Multiplicand<L> {
        let mut factors = [L::Factor::zeroed(); 5];
        for_limbs!(k => factors[k] = self.0[k].factor());
        Multiplicand(factors)
    }

    /// The lanes that `elements` does not reach are zero.
    pub fn gather(elements: impl Iterator<Item = Residue<Single>>) -> Self {
        let mut all = Self::zeroed();
        elements.take(L::WIDTH).enumerate().for_each(|(lane, one)| all.set_lane(lane, one));
        all
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, one: Residue<Single>) {
        for_limbs!(k => self.0[k].words_mut()[lane] = one.0[k].0);
    }

    /// The [`raw`](Residue::raw) limbs of up to a vector of scalars.
    #[inline(always)]
    pub fn load(scalars: &[Scalar]) -> Self {
        let mut words = [L::zero(); 4];
        for lane in 0..L::WIDTH {
            let own = scalars.get(lane).map_or([0; 4], |scalar| scalar.0.0);
            for (words, own) in words.iter_mut().zip(own) {
                words.words_mut()[lane] = own;
            }
        }
        Self::from_words(words)
    }

    /// The inverse of [`load`](Self::load), for values under 2ℓ.
    #[inline(always)]
    pub fn store(self, scalars: &mut [Scalar]) {
        let mut less = self.0;
        for_limbs!(k => less[k] = less[k] - L::splat(MODULUS[k]));
        let Self(mut limbs) = Self::carry(less);
        let is_negative = limbs[4].shift_right_signed(63);
        for_limbs!(k => limbs[k] = L::select(is_negative, self.0[k], limbs[k]));
        let [a, b, c, d, e] = limbs;
        let words = [
            a | b.shift_left(52),
            b.shift_right(12) | c.shift_left(40),
            c.shift_right(24) | d.shift_left(28),
            d.shift_right(36) | e.shift_left(16),
        ];
        for (lane, scalar) in scalars.iter_mut().take(L::WIDTH).enumerate() {
            let [a, b, c, d] = &words;
            let own = [a.words()[lane], b.words()[lane], c.words()[lane], d.words()[lane]];
            *scalar = Scalar::new_unchecked(BigInt(own));
        }
    }

    /// Writes what the lanes stand for, times `scale`. They must be under R/2.
    pub fn export(&self, scale: &Scalar, scalars: &mut [Scalar]) {
        L::run(
            #[inline(always)]
            || (*self * Self::splat(&Residue::raw(scale))).store(scalars),
        );
    }

    /// The top limb has the sign of the top word.
    #[inline(always)]
    pub fn from_words([a, b, c, d]: [L; 4]) -> Self {
        let mask = L::splat(LOW_52);
        Self([
            a & mask,
            (a.shift_right(52) | b.shift_left(12)) & mask,
            (b.shift_right(40) | c.shift_left(24)) & mask,
            (c.shift_right(28) | d.shift_left(36)) & mask,
            d.shift_right_signed(16),
        ])
    }

    /// Takes signed limbs of at least −[`DEBT`], whose value is in [0, R).
    #[inline(always)]
    pub fn carry(limbs: [L; 5]) -> Self {
        Self(carry_through(limbs))
    }

    /// Takes signed limbs whose value is at least −`moduli`·ℓ, and adds that much.
    #[inline(always)]
    pub fn lift(mut limbs: [L; 5], moduli: u64) -> Self {
        for_limbs!(k => limbs[k] = limbs[k] + L::splat(moduli * MODULUS[k]));
        Self::carry(limbs)
    }

    /// A signed integer within 62 bits.
    #[inline(always)]
    pub fn signed(word: L) -> Self {
        Self::lift([word, L::zero(), L::zero(), L::zero(), L::zero()], 1)
    }

    /// The difference plus 64ℓ, for `other` under 64ℓ.
    #[inline(always)]
    pub fn minus(mut self, other: &Self) -> Self {
        for_limbs!(k => self.0[k] = self.0[k] - other.0[k]);
        Self::lift(self.0, 64)
    }

    /// Zero where the mask is clear.
    #[inline(always)]
    pub fn masked(mut self, mask: L) -> Self {
        for_limbs!(k => self.0[k] = self.0[k] & mask);
        self
    }
}

/// Takes signed limbs of at least −[`DEBT`], and leaves the first four in [0, 2^52).
#[inline(always)]
pub fn carry_through<L: Lanes>(mut limbs: [L; 5]) -> [L; 5] {
    // Those lanes have no signed shift, so each limb borrows from the next enough to need none.
    if L::USES_FLOATS {
        for_limbs!(k => {
            let (borrowed, lent) = ([DEBT, 0][k / 4], [0, DEBT >> 52][k.min(1)]);
            limbs[k] = limbs[k] + L::splat(borrowed.wrapping_sub(lent));
        });
    }
    for k in 0..4 {
        let own = limbs[k];
        let carry = if L::USES_FLOATS { own.shift_right(52) } else { own.shift_right_signed(52) };
        (limbs[k], limbs[k + 1]) = (own & L::splat(LOW_52), limbs[k + 1] + carry);
    }
    limbs
}

#[inline(always)]
pub fn add_limbs<L: Lanes>(mut limbs: [L; 5], other: &Residue<L>) -> [L; 5] {
    for_limbs!(k => limbs[k] = limbs[k] + other.0[k]);
    limbs
}

impl<L: Lanes> Add for Residue<L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::carry(add_limbs(self.0, &other))
    }
}

impl<L: Lanes> Mul for Residue<L> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Product::of(&self, &other).reduce()
    }
}
