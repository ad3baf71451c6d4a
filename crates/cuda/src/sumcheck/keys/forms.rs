//! The coefficients that take keys to a tree's nodes.

use std::array::from_fn;

use sworn_backend::LeafColumn;
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::super::constants::{Element, SIGN_BIT, TWO_WORDS, WORD};
use super::tiles::Kind;
use crate::Cuda;

/// Three words and a flag. `Nodes` in `sumcheck/keys/nodes.cuh` says what the words are.
const TERMS: usize = 4;

/// A constant, and a coefficient for each term.
type Form = [Scalar; 1 + TERMS];

fn scaled<const N: usize>(form: [Scalar; N]) -> [Element; N] {
    form.map(|coefficient| Element(coefficient * TWO_WORDS))
}

/// A leaf that exists has q = `base` − x − β·y − `at_zero`·flag, for its keys x and y.
#[derive(PartialEq)]
pub struct Leaf {
    base: Scalar,
    beta: Scalar,
    at_zero: Scalar,
}

impl Leaf {
    pub fn new(column: &LeafColumn<Cuda>, beta: Scalar, lowest: [i32; 2]) -> Self {
        let [x, y] = lowest.map(Scalar::from);
        Self { base: column.base - x - beta * y, beta, at_zero: column.at_zero }
    }

    fn q(&self) -> Form {
        [self.base, -ONE, -self.beta, ZERO, -self.at_zero]
    }
}

/// The twin of `LevelForms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LevelForms {
    columns: [[Element; 1 + TERMS]; 4],
    of_slopes: [[Element; TERMS]; TERMS],
}

impl LevelForms {
    /// `mu` is 1/λ.
    pub fn of_leaves(leaf: &Leaf, kind: Kind, lambda: Scalar, mu: Scalar) -> Self {
        let mut q = leaf.q();
        if kind == Kind::Padded {
            (q[0], q[3]) = (ONE, leaf.base - ONE);
            return Self::of_fraction([ZERO, ZERO, ZERO, ONE, ZERO], q, lambda);
        }
        q[0] += mu;
        Self::new([Form::default(), Form::default(), q, q.map(|own| lambda * own)])
    }

    /// Over two keys, p = 2·base − (a + b) and q = base² − base·(a + b) + a·b.
    pub fn of_range_parents(&Leaf { base, .. }: &Leaf, lambda: Scalar) -> Self {
        let p = [base + base, -ONE, ZERO, ZERO, ZERO];
        Self::of_fraction(p, [base * base, -base, ONE, SIGN_BIT, ZERO], lambda)
    }

    fn of_fraction(p: Form, q: Form, lambda: Scalar) -> Self {
        Self::new([p, q, q, from_fn(|at| p[at] + lambda * q[at])])
    }

    fn new(columns: [Form; 4]) -> Self {
        let [a, b, c, d] = &columns;
        let of_slopes = |i: usize, j: usize| Element(a[i] * b[j] + c[i] * d[j]);
        Self {
            columns: columns.map(scaled),
            of_slopes: from_fn(|i| from_fn(|j| of_slopes(1 + i, 1 + j))),
        }
    }
}

/// The twin of `ClimbForms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ClimbForms {
    leaf: [Element; 4],
    p: [Element; 7],
    q: [Element; 11],
}

impl ClimbForms {
    /// Over four keys, q = Σ (−1)^k·e_k·base^(4 − k), and p is its derivative by the base.
    pub fn new(leaf: &Leaf) -> Self {
        let [base, of_x, of_y, _, of_flag] = leaf.q();
        let (square, number) = (base * base, |number: u64| Scalar::from(number));
        let p = [number(4) * square * base, -number(3) * square, number(2) * base, -ONE];
        let q = [square * square, -square * base, square, -base, ONE];
        Self { leaf: scaled([base, of_x, of_y, of_flag]), p: by_words(&p), q: by_words(&q) }
    }
}

/// From the coefficients of 1, e_1, e_2, …, where e_k has k words.
fn by_words<const N: usize>(coefficients: &[Scalar]) -> [Element; N] {
    let mut words = coefficients.iter().enumerate().flat_map(|(k, coefficient)| {
        std::iter::successors(Some(*coefficient), |below| Some(*below * WORD)).take(k.max(1))
    });
    scaled(from_fn(|_| words.next().expect("the form has an element for each word")))
}
