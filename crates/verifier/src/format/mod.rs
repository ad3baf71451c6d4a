//! The commitment and proof files. Both are read as hostile input.

mod bytes;
mod commitment;
mod hidden;
mod instance;
mod layout;
mod pack;
mod proof;
mod scores;
mod statement;
mod tensors;
mod version1;

pub use bytes::{Cursor, Kind, push_section};
pub use commitment::{Commitment, Description, ModelId};
pub use instance::Instance;
pub use layout::Layout;
pub use pack::{Listing, Pack};
pub use proof::{Header, Proof, ProofId, ProofOf, Provable, Sections, Start};
pub(crate) use statement::require;
pub use statement::{Past, Statement, Stop};
pub use tensors::TensorStatement;
