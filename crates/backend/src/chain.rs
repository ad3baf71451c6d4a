//! An operation, and then others on each entry of its result. Only the last result is wanted, so a
//! device can do them all in one kernel.

use sworn_math::Interval;

use crate::{Bits, Forward, Function, Output, Reaches, Reduction, Result, Spread, Tensor};

/// What a chain begins with. Each variant but the first is the operation of its name.
pub enum Start<'a, B: Forward> {
    Tensor(&'a Tensor<B>),
    Einsum([&'a Tensor<B>; 2], Output),
    Routed(Spread<'a, B>, &'a Tensor<B>, Output),
    SumsOfStore([&'a Tensor<B>; 2], &'a Reaches<B>, Output),
    ReduceRuns(Reduction, &'a Tensor<B>, &'a Reaches<B>, Output),
}

/// Its output has the shape of x, the result before it.
pub struct Link<B: Forward> {
    pub action: Action<B>,
    pub output: Output,
}

pub enum Action<B: Forward> {
    /// The given bits of `constant` + `factor`·x + Σ factor·other.
    Linear {
        factor: i128,
        others: Vec<(i128, Tensor<B>)>,
        constant: i128,
        bits: Bits,
    },
    /// By a tensor with some of x's axes.
    Times(Tensor<B>),
    Map(Function),
    LookUp {
        table: Tensor<B>,
        lowest: i64,
    },
}

impl<B: Forward> Action<B> {
    /// The given bits of x + `offset`.
    pub fn bits(offset: i128, bits: Bits) -> Self {
        Self::Linear { factor: 1, others: vec![], constant: offset, bits }
    }
}

impl<B: Forward> Link<B> {
    /// As an operation of its own.
    pub fn apply(&self, backend: &B, x: &Tensor<B>) -> Result<Tensor<B>> {
        match &self.action {
            Action::Linear { factor, others, constant, bits } => {
                let others = others.iter().map(|(factor, other)| (*factor, other));
                let terms: Vec<_> = [(*factor, x)].into_iter().chain(others).collect();
                backend.linear(&terms, *constant, *bits, &self.output)
            }
            Action::Times(other) => backend.einsum(x, other, &self.output),
            Action::Map(function) => backend.map(*function, x, &self.output),
            Action::LookUp { table, lowest } => backend.look_up(table, *lowest, x, &self.output),
        }
    }
}

impl<B: Forward> Start<'_, B> {
    /// Those of its result.
    pub fn bounds(&self) -> Interval {
        match self {
            Self::Tensor(x) => x.bounds,
            Self::Einsum(_, output)
            | Self::Routed(.., output)
            | Self::SumsOfStore(.., output)
            | Self::ReduceRuns(.., output) => output.bounds,
        }
    }

    /// [`Forward::chain`], one operation at a time.
    pub(crate) fn one_by_one(self, backend: &B, links: &[Link<B>]) -> Result<Tensor<B>> {
        let first = match self {
            Self::Tensor(x) => x.clone(),
            Self::Einsum([left, right], output) => backend.einsum(left, right, &output)?,
            Self::Routed(spread, weight, output) => backend.routed(spread, weight, &output)?,
            Self::SumsOfStore(operands, reaches, output) => {
                backend.sums_of_store(operands, reaches, &output)?
            }
            Self::ReduceRuns(reduction, flat, reaches, output) => {
                backend.reduce_runs(reduction, flat, reaches, &output)?
            }
        };
        links.iter().try_fold(first, |x, link| link.apply(backend, &x))
    }
}
