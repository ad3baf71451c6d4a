//! A description of a gated MLP.

use sworn_math::Axis;

use crate::builder::{Builder, Fixed};
use crate::layers::{Dense, Normed};
use crate::tables::Activation;

/// down(activation(gate(x)) · up(x))
#[derive(Clone, PartialEq)]
pub(super) struct Mlp {
    /// Its name within what holds it.
    pub module: &'static str,
    pub hidden: usize,
    pub activation: Activation,
    pub has_bias: bool,
    /// Whether one module has the gate's rows and then those of up.
    pub is_fused: bool,
}

impl Mlp {
    pub fn terms(&self, model: &mut Builder, parent: &str, hidden: Axis, x: &Normed) -> Vec<Fixed> {
        self.terms_times(None, model, parent, hidden, x)
    }

    /// With each row's result multiplied by a share.
    pub fn terms_times(
        &self,
        share: Option<Fixed>,
        model: &mut Builder,
        parent: &str,
        hidden: Axis,
        x: &Normed,
    ) -> Vec<Fixed> {
        let dense = |name| Dense::linear(format!("{parent}.{}.{name}", self.module), self.has_bias);
        let [gate, up] = match self.is_fused {
            true => dense("gate_up_proj").split(1),
            false => ["gate_proj", "up_proj"].map(dense),
        };
        let mut gate = model.activate(self.activation, &gate, x, hidden);
        if let Some(share) = share {
            gate = model.multiply("MLP gate with its share", &gate, &share);
        }
        let up = model.read("MLP up", &up, x, &[hidden]);
        let product = model.multiply("MLP product", &gate, &up);
        model.output_terms("MLP", &dense("down_proj"), &product)
    }
}
