//! A model as a graph of exact integer tensor operations.
//!
//! A [`Graph`] is untrusted data. [`Program::load`] checks that it is causal and that each
//! operation has at most one output. [`Program::lower`] turns a stage into a [`circuit::Circuit`]:
//! committed tensors, expressions over them, and the relations that a proof establishes.
//! [`interpreter`] says what a program means, with no lowering.

#![forbid(unsafe_code)]

pub mod circuit;
mod decay;
mod decoding;
mod delta_rule;
mod fixed_point;
mod graph;
pub mod interpreter;
mod loader;
mod lookback;
mod lowering;
mod packing;
mod picks;
mod ports;
mod rotation;
mod span;
mod table;
pub mod version1;

pub use decay::Decay;
pub use decoding::{
    Chance, Constraint, Decoding, LOGIT_BITS, Lexicon, Mask, Occasion, Rule, SECRET_BITS,
    SECRET_LEN, Sampling, Score, Softmax, Spelling, State, Trie, is_in,
};
pub use delta_rule::{Carry, DeltaRule};
pub use graph::{Graph, Node, NodeId, Op, Range, RowId, Stage, Version};
pub use loader::{LoadError, Program, limits};
pub use lookback::{Horizon, Remembered};
pub use lowering::{Method, PROJECTION_LEN, projection_row};
pub use packing::Packing;
pub use picks::{ChunkPicks, Picks, Positions};
pub use ports::{Flow, Port};
pub use rotation::Rotation;
pub use span::Span;
pub use table::Table;
