//! The feed-forward layer's activation: its input is rounded, and its value looked up.

use sworn_math::Axis;
use sworn_program::Op;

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
        if x.is_raw {
            let fine = Format { fraction: self.precision.raw.fraction, ..self.precision.gate };
            let gate = self.round("fine MLP gate", &gate, fine);
            return self.share_of_gate(kind, &gate);
        }
        let index = self.round("MLP gate", &gate, self.precision.gate);
        self.look_up("MLP activation", Function::Activation(kind), &index)
    }

    /// g·Φ[g], with g exact and only the table's index rounded, so a small g keeps its digits.
    fn share_of_gate(&mut self, kind: Activation, gate: &Fixed) -> Fixed {
        let format = self.precision.gate;
        let op = Op::Shift {
            x: gate.node,
            bits: gate.fraction - format.fraction,
            nearest: kind != Activation::Relu,
            result: format.signed(),
        };
        let index = self.push("MLP gate", op, &gate.axes, format.fraction);
        let share = self.look_up("MLP gate share", Function::Share(kind), &index);
        self.multiply("MLP activation", gate, &share)
    }
}
