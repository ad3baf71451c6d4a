//! The level above the leaves, made from small integers whenever it is needed.
//!
//! With leaves as [`keys`](super::keys) has them, and ⟨a, b⟩ = a_0·b_1 + a_1·b_0, a node is
//!
//! ```text
//! p = ⟨p, m⟩·base + ⟨p, c⟩ − ⟨p, y⟩·β
//! q = m_0·m_1·base² + ⟨m, c⟩·base + c_0·c_1 − ⟨m, y⟩·β·base − ⟨c, y⟩·β + y_0·y_1·β²
//! ```
//!
//! so it takes no product of two field elements. Its residues are the integers p and q.
//! With z = −at_zero, the few nodes with a leaf whose s is 1 have more:
//!
//! ```text
//! p += ⟨p, s⟩·z
//! q += ⟨c, s⟩·z − ⟨y, s⟩·β·z + ⟨m, s⟩·base·z + s_0·s_1·z²
//! ```

use std::sync::Arc;

use ark_ff::Field;
use sworn_math::Scalar;

use super::Source;
use super::columns::{Constants, Needs};
use super::keys::{BIAS, Keys, Leaf, Pairs};
use super::rows::{Row, columns_of_half};
use crate::field::{Affine, RADIX, Residue, add_limbs};
use crate::simd::{LOW_52, Lanes};

/// Factors are 2^52 or 2^104 times too large, and each constant is the bias's correction.
pub struct Nodes<L: Lanes> {
    keys: Arc<Keys<L>>,
    /// The group of the keys that is its group 0.
    first_group: usize,
    /// The base doubled and squared.
    masked: Vec<[Residue<L>; 2]>,
    without_y: Vec<Affine<L, 1>>,
    of_p: Vec<Affine<L, 3, 2>>,
    of_q: Vec<Affine<L, 6, 2>>,
    of_p_at_zero: Vec<Affine<L, 1>>,
    of_q_at_zero: Vec<Affine<L, 4>>,
}

impl<L: Lanes> Nodes<L> {
    pub fn new(keys: Arc<Keys<L>>, first_group: usize) -> Self {
        let (bias, twice) = (-Scalar::from(BIAS), RADIX.square());
        let (linear, square) = (-keys.beta, keys.beta.square());
        let (linear_high, square_high) = (linear * RADIX, square * RADIX);
        let [e, f, g, h] = [linear, linear_high, square, square_high].map(|own| own * twice);
        Self {
            masked: keys.for_constants(|&Constants { base, .. }| [base + base, base.square()]),
            without_y: keys.affine(|&Constants { base, .. }| [base * RADIX, base * bias]),
            of_p: keys.affine(|&Constants { base, .. }| {
                [base * twice, e, f, (base + linear_high) * bias]
            }),
            of_q: keys.affine(|&Constants { base, .. }| {
                let biased = base + base * linear + linear_high + square_high;
                [base * twice, base * e, e, f, g, h, biased * bias]
            }),
            of_p_at_zero: keys.affine(|own| [RADIX, bias].map(|by| -own.at_zero * by)),
            of_q_at_zero: keys.affine(|&Constants { base, at_zero }| {
                let (z, shifted) = (-at_zero, -at_zero * RADIX);
                [shifted, shifted * linear, shifted * base, shifted * z, (z + z * linear) * bias]
            }),
            keys,
            first_group,
        }
    }

    /// Writes the nodes from `start` on to the columns of one half of their level.
    pub fn write<const C: usize>(
        &self,
        group: usize,
        start: usize,
        rows: &mut [Row<L, C>],
        half: usize,
    ) {
        let group = self.first_group + group;
        let (pairs, (p, q)) = (self.keys.of_group(group), columns_of_half::<C>(half));
        if pairs.needs.is_long {
            for (row, at) in rows.iter_mut().zip(start..) {
                let node = |&[[p0, q0], [p1, q1]]: &[[Scalar; 2]; 2]| [p0 * q1 + p1 * q0, q0 * q1];
                let part = |k: usize| self.keys.of_long(group, |pair| node(&pair(at))[k]);
                p.into_iter().for_each(|p| row[p] = part(0));
                row[q] = part(1);
            }
            return;
        }
        L::run(
            #[inline(always)]
            || {
                for (row, at) in rows.iter_mut().zip(start..) {
                    let leaves = [pairs.leaf(at, 0), pairs.leaf(at, 1)];
                    if let Some(p) = p {
                        row[p] = self.numerator(&leaves, &pairs);
                    }
                    row[q] = self.denominator(&leaves, &pairs);
                }
            },
        );
    }

    #[inline(always)]
    fn numerator(&self, leaves: &[Leaf<L>; 2], pairs: &Pairs<L>) -> Residue<L> {
        let [Leaf { m: m0, c: c0, y: y0, p: p0 }, Leaf { m: m1, c: c1, y: y1, p: p1 }] = *leaves;
        let (&Pairs { needs, constants, .. }, bias) = (pairs, L::splat(BIAS));
        let pm = (p0 & m1) + (p1 & m0) + bias;
        let mut p = if needs.has_y {
            let [py, py_high] = two_words(L::short_product(p0, y1) + L::short_product(p1, y0));
            self.of_p[constants].at([pm, py, py_high])
        } else if needs.has_counts {
            self.without_y[constants].at([pm])
        } else {
            self.masked[constants][0].masked(m0 & m1).0
        };
        if let Some([s0, s1]) = zeros(leaves, needs) {
            let ps = (p0 & s1) + (p1 & s0) + bias;
            p = add_limbs(p, &Residue(self.of_p_at_zero[constants].at([ps])));
        }
        p[0] = p[0] + L::short_product(p0, c1) + L::short_product(p1, c0);
        Residue::lift(p, 1)
    }

    #[inline(always)]
    fn denominator(&self, leaves: &[Leaf<L>; 2], pairs: &Pairs<L>) -> Residue<L> {
        let [Leaf { m: m0, c: c0, y: y0, .. }, Leaf { m: m1, c: c1, y: y1, .. }] = *leaves;
        let (&Pairs { needs, constants, .. }, bias) = (pairs, L::splat(BIAS));
        let mc = (c0 & m1) + (c1 & m0) + bias;
        let mut q = if needs.has_y {
            let my = (y0 & m1) + (y1 & m0) + bias;
            let [cy, cy_high] = two_words(L::short_product(c0, y1) + L::short_product(c1, y0));
            let [yy, yy_high] = two_words(L::short_product(y0, y1));
            self.of_q[constants].at([mc, my, cy, cy_high, yy, yy_high])
        } else {
            self.without_y[constants].at([mc])
        };
        if let Some([s0, s1]) = zeros(leaves, needs) {
            let (cs, ys) = ((c0 & s1) + (c1 & s0) + bias, (y0 & s1) + (y1 & s0) + bias);
            // A mask that is set is −1.
            let (ms, ss) = (L::zero() - (m0 & s1) - (m1 & s0), L::zero() - (s0 & s1));
            q = add_limbs(q, &Residue(self.of_q_at_zero[constants].at([cs, ys, ms, ss])));
        }
        q = add_limbs(q, &self.masked[constants][1].masked(m0 & m1));
        q[0] = q[0] + L::short_product(c0, c1);
        Residue::lift(q, 1)
    }
}

impl<L: Lanes, const C: usize> Source<L, C> for Nodes<L> {
    fn fill(&self, group: usize, start: usize, rows: &mut [Row<L, C>]) {
        (0..2).for_each(|half| self.write(group, start + half * self.keys.pairs / 2, rows, half));
    }
}

/// The masks s_0 and s_1, if they count and any lane is set.
#[inline(always)]
fn zeros<L: Lanes>([a, b]: &[Leaf<L>; 2], needs: Needs) -> Option<[L; 2]> {
    let (s0, s1) = (a.s(), b.s());
    let matters =
        needs.has_at_zero && (s0 | s1).words().iter().fold(0, |any, lane| any | lane) != 0;
    matters.then_some([s0, s1])
}

#[inline(always)]
fn two_words<L: Lanes>(signed: L) -> [L; 2] {
    [signed & L::splat(LOW_52), signed.shift_right_signed(52) + L::splat(BIAS)]
}
