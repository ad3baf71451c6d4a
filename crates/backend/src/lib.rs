//! The operations that the prover asks of a device.
//!
//! [`Forward`] runs the integer model and [`Algebra`] does the proof's field and group work.
//! Every result is exact, so all back ends return the same values. [`plain::Plain`] states each
//! operation in the simplest code, and is what the fast ones are tested against.

#![forbid(unsafe_code)]

mod algebra;
mod chain;
mod choice;
mod delta_rule;
mod forward;
mod ids;
mod interrupt;
pub mod plain;
mod reaches;
mod routing;
mod tensor;
mod thresholds;
mod tile_weights;

pub use algebra::{
    Algebra, COMMITMENT_SCRATCH_BYTES, FieldTensor, GENERATORS_SHARES, Halves,
    LEAST_BYTES_A_GENERATOR, LeafColumn, MOST_GENERATORS_BYTES, Operand, Regrouping, RoundSums,
    SHORT_TILE_BITS,
};
pub use chain::{Action, Link, Start};
pub use choice::{Choice, Chosen, Draw};
pub use delta_rule::{Carried, Course, DeltaRule, HeadSizes, Resumption, Solution, Stretch};
pub use forward::{Bits, Comparison, Forward, Function, Reduction, Replay};
pub use ids::{Ids, NO_SLICE};
pub use interrupt::{Interrupt, Interrupted};
pub use reaches::{Reaches, store_shape};
pub use routing::Spread;
pub use tensor::{Label, Output, Tensor, Weight};
pub use thresholds::thresholds_on_host;
pub use tile_weights::TileWeights;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{device} is out of memory: {needed} more bytes were needed")]
    OutOfMemory { device: String, needed: u64 },
    #[error("{0}")]
    Device(String),
}

pub type Result<T> = std::result::Result<T, Error>;
