//! The coefficients that take keys to a tree's nodes.

use std::array::from_fn;

use ark_ff::Field;
use sworn_backend::LeafColumn;
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::super::constants::{Element, SIGN_BIT, TWO_WORDS, WORD};
use crate::Cuda;
use crate::runtime::constant;

/// A constant, and coefficients for three words and a flag. `Nodes` in `sumcheck/keys/nodes.cuh`
/// says what the words are.
type Form = [Scalar; FORM_LEN];

const FORM_LEN: usize = constant!("sumcheck/keys/nodes.cuh", FORM_LEN);
const UNIT: Form = [ONE, ZERO, ZERO, ZERO, ZERO];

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

    pub fn unit(&self) -> Fraction {
        Fraction { p: UNIT, q: self.q() }
    }

    /// Padding is 0 / 1.
    pub fn padded(&self) -> Fraction {
        let [base, of_x, of_y, _, of_flag] = self.q();
        Fraction { p: [ZERO, ZERO, ZERO, ONE, ZERO], q: [ONE, of_x, of_y, base - ONE, of_flag] }
    }

    /// Over two keys of a range, p = 2·base − (a + b) and q = base² − base·(a + b) + a·b.
    pub fn parent(&self) -> Fraction {
        let base = self.base;
        Fraction {
            p: [base + base, -ONE, ZERO, ZERO, ZERO],
            q: [base * base, -base, ONE, SIGN_BIT, ZERO],
        }
    }
}

pub struct Fraction {
    p: Form,
    q: Form,
}

/// The twin of `Summand` in `sumcheck/keys/gram.cu`.
pub type Summand = [[Element; FORM_LEN]; FORM_LEN];

/// The twin of `Forms` in `sumcheck/keys/store.cu`.
pub type Forms = [[Element; FORM_LEN]; 2];

impl Fraction {
    /// p_0·q_1 + q_0·(p_1 + λ·q_1). The kernel sums integers, so it needs the factor R.
    pub fn summand(&self, lambda: Scalar) -> Summand {
        let r = TWO_WORDS.square().square();
        let (q, mixed) = (self.q.map(|own| r * own), self.mixed(lambda));
        from_fn(|i| from_fn(|j| Element(self.p[i] * q[j] + q[i] * mixed[j])))
    }

    pub fn forms(&self, lambda: Scalar) -> Forms {
        [self.q, if self.p == UNIT { self.mixed(lambda) } else { self.p }].map(scaled)
    }

    fn mixed(&self, lambda: Scalar) -> Form {
        from_fn(|at| self.p[at] + lambda * self.q[at])
    }
}

/// The twin of `ClimbForms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ClimbForms {
    leaf: [Element; 4],
    p: [Element; 7],
    q: [Element; 10],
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

/// From the coefficients of 1, e_1, e_2, …, where e_k has k words, and e_4 has three.
fn by_words<const N: usize>(coefficients: &[Scalar]) -> [Element; N] {
    let mut words = coefficients.iter().enumerate().flat_map(|(k, coefficient)| {
        std::iter::successors(Some(*coefficient), |below| Some(*below * WORD)).take(k.max(1))
    });
    scaled(from_fn(|_| words.next().expect("the form has an element for each word")))
}
