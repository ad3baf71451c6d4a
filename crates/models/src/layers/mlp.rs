//! The feed-forward layer's activation: its input is rounded, and its value looked up.

use sworn_math::Axis;
use sworn_program::Op;

use super::{Dense, Normed};
use crate::builder::{Builder, Fixed};
use crate::precision::Format;
use crate::tables::{Activation, Function};

impl Builder {
    /// The activation of what a module makes of the normalised stream.
    pub fn activate(&mut self, kind: Activation, dense: &Dense, x: &Normed, hidden: Axis) -> Fixed {
        let gate = self.read("MLP gate", dense, x, &[hidden]);
        if self.precision.is_recipe_1 {
            return self.share_of_gate("MLP", kind, &gate);
        }
        self.activation("MLP", kind, &gate, x)
    }

    /// For a gate that was made of x. The families that fold no gain into x normalise the MLP's
    /// result, which magnifies the error of small gates.
    pub(super) fn activation(
        &mut self,
        part: &str,
        kind: Activation,
        gate: &Fixed,
        x: &Normed,
    ) -> Fixed {
        let precision = self.precision;
        if x.affine.is_some() {
            let index = self.round(&format!("{part} gate"), gate, precision.gate);
            return self.look_up(&format!("{part} activation"), Function::Activation(kind), &index);
        }
        let fraction = if x.is_raw { precision.raw.fraction } else { precision.fine_gate };
        let gate =
            self.round(&format!("fine {part} gate"), gate, Format { fraction, ..precision.gate });
        self.share_of_gate(part, kind, &gate)
    }

    /// g·Φ[g], with g exact and only the table's index rounded, so a small g keeps its digits.
    pub(super) fn share_of_gate(&mut self, part: &str, kind: Activation, gate: &Fixed) -> Fixed {
        let format = self.precision.gate;
        let op = Op::Shift {
            x: gate.node,
            bits: gate.fraction - format.fraction,
            nearest: kind != Activation::Relu,
            result: format.signed(),
        };
        let index = self.push(&format!("{part} gate"), op, &gate.axes, format.fraction);
        let share = self.look_up(&format!("{part} gate share"), Function::Share(kind), &index);
        self.multiply(&format!("{part} activation"), gate, &share)
    }
}
