//! [`Forward::thresholds`] for a back end that has no way of its own.

use crate::{Forward, Output, Result, Tensor};

/// One row at a time.
pub fn thresholds_on_host<B: Forward>(
    backend: &B,
    keys: &Tensor<B>,
    weights: Option<&Tensor<B>>,
    goals: &Tensor<B>,
    output: &Output,
) -> Result<Tensor<B>> {
    let mut found = Vec::new();
    for (row, goal) in (0..).zip(backend.download(goals)?) {
        let own = |tensor: &Tensor<B>| backend.download(&tensor.slices(backend, &[row])?);
        let weights =
            weights.map(own).transpose()?.into_iter().flatten().chain(std::iter::repeat(1));
        found.push(threshold(&mut Vec::from_iter(own(keys)?.into_iter().zip(weights)), goal));
    }
    backend.upload(&found, output)
}

/// Halves the keys that it can be, which is cheaper than sorting them.
fn threshold(mut weighted: &mut [(i128, i128)], mut goal: i128) -> i128 {
    while weighted.len() > 1 {
        let half = weighted.len() / 2;
        weighted.select_nth_unstable(half);
        let (lower, upper) = weighted.split_at_mut(half);
        let weight: i128 = lower.iter().map(|(_, weight)| weight).sum();
        (weighted, goal) = if weight >= goal { (lower, goal) } else { (upper, goal - weight) };
    }
    weighted[0].0
}
