//! The parts that families are made of, as methods of the builder.
//!
//! Products stay exact and wide. A tensor is rounded only where a table needs an index, or where
//! 128 bits would run out, because each rounding costs the proof lookup keys.

mod attention;
mod mlp;
mod norm;
mod projection;
mod recipe1;
mod rope;
mod soft_cap;
mod stream;
mod tables;

pub(crate) use attention::{Attention, HeadNorms, Heads, NormSpan, Window};
pub(crate) use norm::{Norm, Normed};
pub(crate) use projection::Dense;
pub(crate) use rope::{ByLayerType, Rope};
pub(crate) use tables::{Activation, Function};
