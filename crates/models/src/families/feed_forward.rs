//! A description of a block's feed-forward part.

use sworn_math::Axis;

use super::beside_experts::BesideExperts;
use super::mixture::Mixture;
use super::mlp::Mlp;
use crate::builder::{Builder, Fixed};
use crate::layers::Normed;

#[derive(Clone, PartialEq)]
pub(super) enum FeedForward {
    Mlp(Mlp),
    Mixture(Mixture),
    BesideExperts(BesideExperts),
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
