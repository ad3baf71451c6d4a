//! The segmented softmax of zkLLM (Sun, Li and Zhang, CCS 2024), with a proved maximum and sum.

use sworn_math::Interval;

use crate::error::{Result, require};
use crate::nodes::{Nodes, Value};
use crate::{Builder, Tensor};

const MOST_BASE: u32 = 1 << 20;

/// How an exponential is computed, as a product of table lookups.
///
/// An entry's distance below its row's maximum is written in digits, the lowest first. Let B_k be
/// the product of the bases under digit k. Digit k maps through the table
/// round(θ_k · exp(−B_k · digit / (γ·√d))), and the exponential is the product of those.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Softmax {
    /// γ: an input of this size stands for 1. In attention it is γ_Q · γ_K.
    pub input_scale: f64,
    /// Without them, Sworn picks digits that allow any input, with the error that
    /// [`Builder::softmax`] states.
    pub digits: Option<Digits>,
}

/// The digits of a [`Softmax`]. Where a distance does not fit them, there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Digits {
    /// b_0 … b_(K−1), each from 2 to 2^20.
    pub bases: Vec<u32>,
    /// L: so many of the lowest digits are only range-checked.
    pub low: usize,
    /// M: so many of the highest map to 1 if they are zero, and to 0 otherwise.
    pub high: usize,
    /// θ for each digit between, from 1 to 2^31 − 1. There must be one such digit or more.
    pub thetas: Vec<u32>,
}

impl Digits {
    /// With b_0 … b_(K−1), L, M and each θ.
    pub fn new(bases: &[u32], low: usize, high: usize, thetas: &[u32]) -> Self {
        Self { bases: bases.into(), low, high, thetas: thetas.into() }
    }
}

impl Softmax {
    /// With the default digits.
    pub fn new(input_scale: f64) -> Self {
        Self { input_scale, digits: None }
    }

    /// With your own digits.
    pub fn with_digits(input_scale: f64, digits: Digits) -> Self {
        Self { input_scale, digits: Some(digits) }
    }

    /// The exponential of each entry less its row's maximum, and what that is at the maximum.
    pub(crate) fn exponentials(
        &self,
        nodes: &mut Nodes,
        x: &Value,
        d: usize,
    ) -> Result<(Value, i128)> {
        let unit = self.input_scale * libm::sqrt(d as f64);
        let is_scale = (1.0..=2f64.powi(64)).contains(&self.input_scale);
        require(is_scale, "the input's scale", "from 1 to 2^64")?;
        let mut rest = nodes.below_max(x)?;
        let digits =
            self.digits.clone().unwrap_or_else(|| Digits::default_for(unit, rest.interval));
        let (mut below, middle, capacity) = digits.split()?;
        if rest.interval.high >= capacity {
            rest = nodes.confine(&rest, 0, capacity - 1)?;
        }
        if below > 1 {
            rest = nodes.divide(&rest, below)?;
        }

        let mut factors = Vec::new();
        for (place, (&base, &theta)) in middle.iter().zip(&digits.thetas).enumerate() {
            // A table that ends where the digit's range does also proves that range.
            let rows = i128::from(base).min(1 << (rest.interval.signed_bits() - 1).min(20));
            let mut digit = rest.clone();
            if place + 1 < middle.len() || digits.high > 0 {
                rest = nodes.divide(&rest, base.into())?;
                digit = nodes.linear(&[(1, &digit), (-i128::from(base), &rest)], 0)?;
            }
            let row = |x| {
                libm::round(f64::from(theta) * libm::exp(-(below as f64) * x as f64 / unit)) as i32
            };
            factors.push(nodes.look_up(&digit, 0, rows as usize, row)?);
            below *= i128::from(base);
        }
        if digits.high > 0 {
            factors.push(nodes.is_zero(&rest)?);
        }
        let product =
            factors[1..].iter().try_fold(factors[0].clone(), |all, one| nodes.times(&all, one))?;
        Ok((product, digits.thetas.iter().map(|theta| i128::from(*theta)).product()))
    }
}

impl Digits {
    /// Steps of at most 2^−16 up to a distance of at least 16, in two tables.
    fn default_for(unit: f64, distances: Interval) -> Self {
        let unit_bits = (unit as u128).ilog2();
        let dropped = unit_bits.saturating_sub(16);
        let kept = unit_bits + 5 - dropped;
        let rest = (distances.signed_bits() - 1).saturating_sub(dropped + kept);
        let bases = |bits: u32| (0..bits).step_by(20).map(move |at| 1 << (bits - at).min(20));
        let middle = [1 << (kept / 2), 1 << kept.div_ceil(2)];
        Self {
            bases: bases(dropped).chain(middle).chain(bases(rest)).collect(),
            low: bases(dropped).count(),
            high: bases(rest).count(),
            thetas: vec![1 << 18, 1 << 24],
        }
    }

    /// The product of the low bases, the bases that have tables, and the product of all.
    fn split(&self) -> Result<(i128, &[u32], i128)> {
        let is_base = |base: &u32| (2..=MOST_BASE).contains(base);
        require(self.bases.iter().all(is_base), "a base", "from 2 to 2^20")?;
        let middle = self.bases.get(self.low..self.bases.len().saturating_sub(self.high));
        let middle = middle.unwrap_or_default();
        let is_matched = !middle.is_empty() && middle.len() == self.thetas.len();
        require(is_matched, "the number of thetas", "K − L − M, and at least 1")?;
        let is_theta = |theta: &u32| (1..1 << 31).contains(theta);
        require(self.thetas.iter().all(is_theta), "a theta", "from 1 to 2^31 − 1")?;
        let product = |bases: &[u32]| {
            bases.iter().fold(1, |all: i128, base| all.saturating_mul((*base).into()))
        };
        let below = product(&self.bases[..self.low]);
        require(below <= 1 << 62, "the product of the low bases", "at most 2^62")?;
        require(product(&self.bases) <= 1 << 120, "the product of the bases", "at most 2^120")?;
        Ok((below, middle, product(&self.bases)))
    }
}

impl Builder {
    /// The softmax along the last axis, with d = 1, in units of 1 / `output_scale`.
    ///
    /// The maximum and the division by the row's sum are exact, so the output is unique: it is
    /// `output_scale` · exponential / sum, rounded to the nearest integer. With the default digits
    /// and rows of n entries, each probability is within 2^−15 + n·2^−22 of the true softmax's
    /// before that rounding.
    pub fn softmax(&mut self, x: Tensor, softmax: &Softmax, output_scale: u32) -> Result<Tensor> {
        require(output_scale >= 1, "the output's scale", "at least 1")?;
        self.apply("softmax", [x], |nodes, [x]| {
            nodes.by_rows(&x, |nodes, x| {
                let (exponentials, at_max) = softmax.exponentials(nodes, x, 1)?;
                let sums = sums(nodes, &exponentials, at_max)?;
                let scaled = nodes.linear(&[(output_scale.into(), &exponentials)], 0)?;
                nodes.rounded_quotient(&scaled, &sums, Interval::new(0, output_scale.into()))
            })
        })
    }
}

/// Each row holds its maximum, so no sum is zero.
pub(crate) fn sums(nodes: &mut Nodes, exponentials: &Value, at_max: i128) -> Result<Value> {
    let sums = nodes.sum(exponentials)?;
    nodes.committed(&sums.clone().within(at_max, sums.interval.high))
}
