//! The parts that families are made of, as methods of the builder.
//!
//! Products stay exact and wide. A tensor is rounded only where a table needs an index, or where
//! 128 bits would run out, because each rounding costs the proof lookup keys.

mod attention;
mod experts;
mod latent;
mod linear_attention;
mod mlp;
mod norm;
mod projection;
mod recipe1;
mod rope;
mod router;
mod soft_cap;
mod softmax;
mod stream;

pub(crate) use attention::{Attention, HeadNorms, Heads, NormSpan, Window};
pub(crate) use experts::{ExpertNames, Experts, Gating, Joint};
pub(crate) use latent::Latent;
pub(crate) use linear_attention::LinearAttention;
pub(crate) use norm::Normed;
pub(crate) use projection::Dense;
pub(crate) use rope::{ByLayerType, Rope};
pub(crate) use router::{Router, Routes, Rule};
