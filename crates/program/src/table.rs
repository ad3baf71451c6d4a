//! Lookup tables. A row's input is its place, so no input can have two rows.

use serde::{Deserialize, Serialize};
use sworn_math::Interval;

/// A function on the 2^`bits` integers from `lowest` up. It is constant before the rows that are
/// stored and a straight line after them, so a wide domain costs no file size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub lowest: i32,
    pub bits: u32,
    /// The row of `values[0]`, counted from `lowest`.
    pub first_stored: usize,
    pub values: Vec<i32>,
    /// What each row after the stored ones adds to the one before.
    pub slope: i32,
}

impl Table {
    /// Tabulates `function`, and stores only the rows where it varies.
    pub fn new(lowest: i32, bits: u32, function: impl Fn(i32) -> i32) -> Self {
        Self::with_slope(lowest, bits, 0, function)
    }

    /// The same for a function that ends in a line of this slope.
    pub fn with_slope(lowest: i32, bits: u32, slope: i32, function: impl Fn(i32) -> i32) -> Self {
        let rows: Vec<_> = (lowest..).take(1 << bits).map(function).collect();
        let rise = |pair: &[i32]| i64::from(pair[1]) - i64::from(pair[0]);
        let last_stored = rows.windows(2).rposition(|pair| rise(pair) != slope.into());
        let last_stored = last_stored.map_or(0, |row| row + 1);
        let first_stored = rows.windows(2).position(|pair| rise(pair) != 0).unwrap_or(0);
        let first_stored = first_stored.min(last_stored);
        let values = rows[first_stored..=last_stored].to_vec();
        Self { lowest, bits, first_stored, values, slope }
    }

    pub fn inputs(&self) -> Interval {
        Interval::new(self.lowest.into(), i128::from(self.lowest) + (1 << self.bits) - 1)
    }

    /// In a program that has loaded, every row's value fits an `i32`.
    pub fn row(&self, row: usize) -> i64 {
        let place = row.saturating_sub(self.first_stored);
        let stored = place.min(self.values.len() - 1);
        i64::from(self.values[stored]) + i64::from(self.slope) * (place - stored) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_varying_rows_are_stored() {
        let table = Table::new(-8, 4, |x| x.clamp(-1, 2));
        assert_eq!(table.values, [-1, 0, 1, 2]);
        assert!((0..16).all(|row| table.row(row) == (row as i64 - 8).clamp(-1, 2)));
    }

    #[test]
    fn a_line_at_the_end_is_not_stored() {
        let table = Table::with_slope(-8, 4, 3, |x| 3 * x.max(0));
        assert_eq!(table.values, [0]);
        assert!((0..16).all(|row| table.row(row) == 3 * (row as i64 - 8).max(0)));
    }
}
