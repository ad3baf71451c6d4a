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
use super::keys::{BIAS, Keys, Leaf};
use super::rows::Row;
use super::tree::{LOWER, UPPER};
use crate::field::{Affine, RADIX, Residue, add_limbs};
use crate::simd::{LOW_52, Lanes};

/// Factors are 2^52 or 2^104 times too large, and each constant is the bias's correction.
pub struct Nodes<L: Lanes> {
    keys: Arc<Keys<L>>,
    /// The base doubled and squared.
    masked: Vec<[Residue<L>; 2]>,
    without_y: Vec<Affine<L, 1>>,
    of_p: Vec<Affine<L, 3, 2>>,
    of_q: Vec<Affine<L, 6, 2>>,
    of_p_at_zero: Vec<Affine<L, 1>>,
    of_q_at_zero: Vec<Affine<L, 4>>,
}

impl<L: Lanes> Nodes<L> {
    pub fn new(keys: Arc<Keys<L>>) -> Self {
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
        }
    }

    /// Writes p and q of the nodes from `start` on to two columns of the rows.
    pub fn write(&self, group: usize, start: usize, rows: &mut [Row<L, 4>], [p, q]: [usize; 2]) {
        let pairs = self.keys.of_group(group);
        if pairs.needs.is_long {
            for (row, at) in rows.iter_mut().zip(start..) {
                let node = |&[[p0, q0], [p1, q1]]: &[[Scalar; 2]; 2]| [p0 * q1 + p1 * q0, q0 * q1];
                [row[p], row[q]] =
                    [0, 1].map(|k| self.keys.of_long(group, |pair| node(&pair(at))[k]));
            }
            return;
        }
        L::run(
            #[inline(always)]
            || {
                for (row, at) in rows.iter_mut().zip(start..) {
                    let leaves = [pairs.leaf(at, 0), pairs.leaf(at, 1)];
                    [row[p], row[q]] = self.node(leaves, pairs.needs, pairs.constants);
                }
            },
        );
    }

    #[inline(always)]
    fn node(&self, leaves: [Leaf<L>; 2], needs: Needs, constants: usize) -> [Residue<L>; 2] {
        let [Leaf { m: m0, c: c0, y: y0, p: p0 }, Leaf { m: m1, c: c1, y: y1, p: p1 }] = leaves;
        let (bias, [doubled, squared]) = (L::splat(BIAS), &self.masked[constants]);
        let (pm, mc) = ((p0 & m1) + (p1 & m0) + bias, (c0 & m1) + (c1 & m0) + bias);
        let (mut p, mut q);
        if needs.has_y {
            let (of_p, of_q) = (&self.of_p[constants], &self.of_q[constants]);
            let my = (y0 & m1) + (y1 & m0) + bias;
            let [py, py_high] = two_words(L::short_product(p0, y1) + L::short_product(p1, y0));
            let [cy, cy_high] = two_words(L::short_product(c0, y1) + L::short_product(c1, y0));
            let [yy, yy_high] = two_words(L::short_product(y0, y1));
            p = of_p.at([pm, py, py_high]);
            q = of_q.at([mc, my, cy, cy_high, yy, yy_high]);
        } else {
            let times_base = &self.without_y[constants];
            q = times_base.at([mc]);
            p = match needs.has_counts {
                true => times_base.at([pm]),
                false => doubled.masked(m0 & m1).0,
            };
        }
        let (s0, s1) = (leaves[0].s(), leaves[1].s());
        if needs.has_at_zero && (s0 | s1).words().iter().fold(0, |any, lane| any | lane) != 0 {
            let (of_p, of_q) = (&self.of_p_at_zero[constants], &self.of_q_at_zero[constants]);
            let ps = (p0 & s1) + (p1 & s0) + bias;
            let (cs, ys) = ((c0 & s1) + (c1 & s0) + bias, (y0 & s1) + (y1 & s0) + bias);
            // A mask that is set is −1.
            let (ms, ss) = (L::zero() - (m0 & s1) - (m1 & s0), L::zero() - (s0 & s1));
            let (more_p, more_q) = (of_p.at([ps]), of_q.at([cs, ys, ms, ss]));
            (p, q) = (add_limbs(p, &Residue(more_p)), add_limbs(q, &Residue(more_q)));
        }
        q = add_limbs(q, &squared.masked(m0 & m1));
        p[0] = p[0] + L::short_product(p0, c1) + L::short_product(p1, c0);
        q[0] = q[0] + L::short_product(c0, c1);
        [Residue::lift(p, 1), Residue::lift(q, 1)]
    }
}

impl<L: Lanes> Source<L, 4> for Nodes<L> {
    fn fill(&self, group: usize, start: usize, rows: &mut [Row<L, 4>]) {
        self.write(group, start, rows, LOWER);
        self.write(group, start + self.keys.pairs / 2, rows, UPPER);
    }
}

#[inline(always)]
fn two_words<L: Lanes>(signed: L) -> [L; 2] {
    [signed & L::splat(LOW_52), signed.shift_right_signed(52) + L::splat(BIAS)]
}
