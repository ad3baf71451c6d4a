//! Shows a quantised checkpoint's tensors as the floats that they stand for.
//!
//! In every format, entry = (code − zero point) · scale, where a group of entries shares the last
//! two. The difference is exact and the product is rounded once, to `f32`, so all platforms agree.

mod field;
mod formats;
mod groups;
mod numbers;
mod parts;
mod settings;
mod view;

pub(super) use formats::{is_packed, open};
pub use settings::{MODELOPT_CONFIG, Quantisation};
use view::View;

use super::{Floats, Runs};

struct Dequantised {
    columns: usize,
    codes: View,
    zero_points: Option<View>,
    scales: View,
}

impl Floats for Dequantised {
    fn read(&self, runs: Runs, values: &mut [f32]) {
        for (start, mut rest) in runs.split(values) {
            let (mut row, mut column) = (start / self.columns, start % self.columns);
            while !rest.is_empty() {
                let (values, later) = rest.split_at_mut(rest.len().min(self.columns - column));
                self.codes.combine(row, column, values, |_, code| code);
                if let Some(zero_points) = &self.zero_points {
                    zero_points.combine(row, column, values, |code, zero| code - zero);
                }
                self.scales.combine(row, column, values, |steps, scale| steps * scale);
                (row, column, rest) = (row + 1, 0, later);
            }
        }
    }
}
