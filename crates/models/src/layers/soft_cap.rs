//! A soft cap, c·tanh(x / c): its input is rounded, and its value looked up.

use crate::builder::{Builder, Fixed};
use crate::tables::Function;

impl Builder {
    pub(super) fn soft_cap(&mut self, name: &str, cap: f64, x: &Fixed) -> Fixed {
        let index = self.round(&format!("{name} before its cap"), x, self.precision.uncapped);
        self.look_up(&format!("capped {name}"), Function::SoftCap(cap), &index)
    }
}
