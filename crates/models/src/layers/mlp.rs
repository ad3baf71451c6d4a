//! The feed-forward layer's activation: its input is rounded, and its value looked up.

use sworn_math::Axis;

use super::{Activation, Dense, Function, Normed};
use crate::builder::{Builder, Fixed};

impl Builder {
    /// The activation of what a module makes of the normalised stream.
    pub fn activate(&mut self, kind: Activation, dense: &Dense, x: &Normed, hidden: Axis) -> Fixed {
        let gate = self.read("MLP gate", dense, x, &[hidden]);
        if self.precision.is_recipe_1 {
            return self.share_of_gate(kind, &gate);
        }
        let index = self.round("MLP gate", &gate, self.precision.gate);
        self.look_up("MLP activation", Function::Activation(kind), &index)
    }
}
