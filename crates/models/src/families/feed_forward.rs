//! A description of a block's feed-forward part.

use sworn_math::Axis;

use super::beside_experts::BesideExperts;
use super::mixture::Mixture;
use crate::builder::{Builder, Fixed};
use crate::layers::{Activation, Dense, Normed};

#[derive(Clone, PartialEq)]
pub(super) enum FeedForward {
    Mlp(Mlp),
    Mixture(Mixture),
    BesideExperts(BesideExperts),
}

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

impl FeedForward {
    pub fn mlp(&mut self) -> Option<&mut Mlp> {
        match self {
            Self::Mlp(mlp) => Some(mlp),
            Self::Mixture(_) | Self::BesideExperts(_) => None,
        }
    }

    /// They are made once for all blocks with an equal description.
    pub fn axes(&self, model: &mut Builder) -> Vec<Axis> {
        match self {
            Self::Mlp(mlp) | Self::BesideExperts(BesideExperts { mlp, .. }) => {
                vec![model.axis(mlp.hidden)]
            }
            Self::Mixture(_) => vec![],
        }
    }

    /// Its result is their sum. `block` is the block's name in the checkpoint, and x is the stream
    /// after the part's norm.
    pub fn terms(
        &self,
        model: &mut Builder,
        block: &str,
        axes: &[Axis],
        stream: &Fixed,
        x: &Normed,
    ) -> Vec<Fixed> {
        match self {
            Self::Mlp(mlp) => mlp.terms(model, block, axes[0], x),
            Self::Mixture(mixture) => mixture.terms(model, block, x),
            Self::BesideExperts(both) => both.terms(model, block, axes[0], stream, x),
        }
    }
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
