//! The prover's side of the check on products of hidden values.

use sworn_math::Scalar;

/// X(0), Y(0), and X·Y at 0 and at m + 1 … 2m, from X's and Y's values at 0 … m.
pub(super) fn extend(x: &[Scalar], y: &[Scalar]) -> Vec<Scalar> {
    let beyond = continued(x).zip(continued(y)).map(|(x, y)| x * y).take(x.len() - 1);
    [x[0], y[0], x[0] * y[0]].into_iter().chain(beyond).collect()
}

/// A polynomial's next values, by finite differences.
fn continued(values: &[Scalar]) -> impl Iterator<Item = Scalar> {
    let mut differences = values.to_vec();
    for last in (1..values.len()).rev() {
        (0..last).for_each(|at| differences[at] = differences[at + 1] - differences[at]);
    }
    std::iter::repeat_with(move || {
        (1..differences.len())
            .for_each(|at| differences[at] = differences[at] + differences[at - 1]);
        differences[differences.len() - 1]
    })
}
