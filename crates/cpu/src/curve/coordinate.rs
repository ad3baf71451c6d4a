//! Integers modulo p = 2^255 − 19, in five limbs of 51 bits.
//!
//! Products come out with their carries unmade. They are added and subtracted like that, and
//! carried once, just before the next product.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use crate::simd::{Lanes, for_columns, for_limbs, words_in_column};

const LOW_51: u64 = (1 << 51) - 1;
const MODULUS: [u64; 5] = [LOW_51 - 18, LOW_51, LOW_51, LOW_51, LOW_51];

/// Each limb is under 2^51 + 2^18, so it can be a factor.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Coordinate<L>(pub [L; 5]);

/// A product's limbs are under 2^60, and those of a sum or difference of a few are under 2^64.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Loose<L>(pub [L; 5]);

#[inline(always)]
fn times_19<L: Lanes>(x: L) -> L {
    x.shift_left(4) + x + x + x
}

impl<L: Lanes> Coordinate<L> {
    #[inline(always)]
    pub fn splat(limbs: [u64; 5]) -> Self {
        let mut all = Self::zeroed();
        for_limbs!(k => all.0[k] = L::splat(limbs[k]));
        all
    }

    #[inline(always)]
    pub fn one() -> Self {
        Self::splat([1, 0, 0, 0, 0])
    }

    #[inline(always)]
    pub fn loose(self) -> Loose<L> {
        Loose(self.0)
    }

    #[inline(always)]
    pub fn select(mask: L, set: Self, mut clear: Self) -> Self {
        for_limbs!(k => clear.0[k] = L::select(mask, set.0[k], clear.0[k]));
        clear
    }

    /// A product that is not inlined, for code that runs once a point.
    #[inline(never)]
    pub fn times(&self, other: &Self) -> Self {
        L::run(
            #[inline(always)]
            || (*self * *other).carry(),
        )
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        (Loose::zeroed() - self.loose()).carry()
    }

    /// The limbs of the representative under p.
    #[inline(never)]
    pub fn canonical(&self) -> [L; 5] {
        L::run(
            #[inline(always)]
            || {
                let (mut limbs, mut carry) = (self.0, L::splat(19));
                for_limbs!(k => carry = (limbs[k] + carry).shift_right(51));
                carry = times_19(carry);
                for limb in &mut limbs {
                    (*limb, carry) =
                        ((*limb + carry) & L::splat(LOW_51), (*limb + carry).shift_right(51));
                }
                limbs
            },
        )
    }

    /// A mask of the lanes whose canonical value is odd.
    #[inline(always)]
    pub fn is_negative(&self) -> L {
        self.canonical()[0].shift_left(63).shift_right_signed(63)
    }

    #[inline(always)]
    pub fn equals(&self, other: &Self) -> L {
        let [a, b, c, d, e] = (self.loose() - other.loose()).carry().canonical();
        ((a | b | c | d | e) - L::splat(1)).shift_right_signed(63)
    }

    #[inline(always)]
    pub fn negated_if(self, mask: L) -> Self {
        Self::select(mask, self.negated(), self)
    }

    #[inline(always)]
    pub fn absolute(self) -> Self {
        self.negated_if(self.is_negative())
    }
}

impl<L: Lanes> Mul for Coordinate<L> {
    type Output = Loose<L>;

    #[inline(always)]
    fn mul(self, other: Self) -> Loose<L> {
        // Where a factor has room for it, terms past 2^255 are wrapped around before they are made.
        let (wraps, mut wrapped) = (L::FACTOR_BITS >= 57, other.0);
        for_limbs!(k => wrapped[k] = times_19(wrapped[k]));
        let (split, mut columns) = (L::LOWEST_SPLIT, [L::zero(); 10]);
        if L::USES_FLOATS {
            // Signed low words take a limb at most 77·2^50 under zero.
            for_limbs!(k => columns[k] = L::splat(64 * MODULUS[k]));
        }
        for_columns!(k => {
            let (lows, highs) = words_in_column(k);
            columns[k] = columns[k].primed_at(split, lows, highs);
        });
        for_columns!(k => if let (true, [low, high, ..]) = (k < 5 || !wraps, &mut columns[k..]) {
            let mut sum = L::sum(*low, *high);
            for_limbs!(i => if let Some(other) = other.0.get(k.wrapping_sub(i)) {
                sum = L::add_product_at(split, sum, self.0[i].factor(), other.factor());
            } else if wraps {
                let other = wrapped[(k + 5 - i) % 5];
                sum = L::add_product_at(split, sum, self.0[i].factor(), other.factor());
            });
            (*low, *high) = L::split(sum);
            // Limbs split at bit 51. Lanes that split a bit later start their high words at zero.
            if split == 52 {
                *high = *high + *high;
            }
        });
        let mut product = Loose::zeroed();
        for_limbs!(k => product.0[k] = columns[k] + times_19(columns[k + 5]));
        product
    }
}

impl<L: Lanes> Loose<L> {
    #[inline(always)]
    pub fn carry(self) -> Coordinate<L> {
        let mut limbs = self.0;
        for_limbs!(k => {
            let carry = self.0[(k + 4) % 5].shift_right(51);
            limbs[k] = (limbs[k] & L::splat(LOW_51)) + if k == 0 { times_19(carry) } else { carry };
        });
        Coordinate(limbs)
    }
}

impl<L: Lanes> Add for Loose<L> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for_limbs!(k => self.0[k] = self.0[k] + other.0[k]);
        self
    }
}

/// `other` is at most a sum of three products.
impl<L: Lanes> Sub for Loose<L> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        for_limbs!(k => self.0[k] = self.0[k] + L::splat(2048 * MODULUS[k]) - other.0[k]);
        self
    }
}
