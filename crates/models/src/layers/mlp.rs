//! The feed-forward layer's activation: its input is rounded, and its value looked up.

use sworn_math::Axis;

use super::{Activation, Dense, Function, Normed};
use crate::builder::{Builder, Fixed};
use crate::precision::Format;

impl Builder {
    /// The activation of what a module makes of the normalised stream.
    pub fn activate(&mut self, kind: Activation, dense: &Dense, x: &Normed, hidden: Axis) -> Fixed {
        let gate = self.read("MLP gate", dense, x, &[hidden]);
        if self.precision.is_recipe_1 {
            return self.share_of_gate(kind, &gate);
        }
        self.activation("MLP", kind, &gate, x)
    }

    /// For a gate that was made of x. The families that fold no gain into x normalise the MLP's result,
    /// which magnifies the error of small gates. They get g·Φ[g], with g finer than the table's index.
    pub(super) fn activation(
        &mut self,
        part: &str,
        kind: Activation,
        gate: &Fixed,
        x: &Normed,
    ) -> Fixed {
        let (name, result, format) =
            (format!("{part} gate"), format!("{part} activation"), self.precision.gate);
        if x.affine.is_some() {
            let index = self.round(&name, gate, format);
            return self.look_up(&result, Function::Activation(kind), &index);
        }
        let fine = self.round(
            &name,
            gate,
            Format { whole: format.whole + 1, fraction: self.precision.fine_gate },
        );
        let index = self.round(&name, &fine, format);
        let share = self.look_up(&format!("{name} share"), Function::Share(kind), &index);
        self.multiply(&result, &fine, &share)
    }
}
