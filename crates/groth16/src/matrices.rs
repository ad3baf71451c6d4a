//! The constraints' matrices A and B. A key has no C: where the constraints hold, it gives a·b.

use crate::{Prime, parallel};

/// A signal, and the index of its factor.
pub type Entry = [u32; 2];

/// Each constraint has a row of A, and then a row of B.
pub struct Matrices<F> {
    /// Where each row starts, and where the last one ends.
    pub(crate) starts: Vec<u32>,
    pub(crate) entries: Vec<Entry>,
    /// Times R, so that a product with a plain integer is in Montgomery form.
    pub(crate) factors: Vec<F>,
}

impl<F: Prime> Matrices<F> {
    /// The three sides of each constraint.
    pub(crate) fn sides(&self, witness: &[F::BigInt]) -> [Vec<F>; 3] {
        let term = |&[signal, factor]: &Entry| {
            self.factors[factor as usize] * F::from_montgomery(witness[signal as usize])
        };
        let row = |row: usize| -> F {
            let entries = &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize];
            entries.iter().map(term).sum()
        };
        let constraints = self.starts.len() / 2;
        let [a, b] = [0, 1].map(|matrix| parallel::map(constraints, |at| row(2 * at + matrix)));
        let c = parallel::map(constraints, |at| a[at] * b[at]);
        [a, b, c]
    }
}
