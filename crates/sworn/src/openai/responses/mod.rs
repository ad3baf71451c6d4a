//! The bodies of `/v1/responses`, whose input and output are lists of items.

mod items;
mod received;
mod session;
mod writer;

pub(super) use received::Received;
pub use session::{Session, Turn};
pub use writer::Writer;

/// What a response's id starts with. The rest is also in the id of each of its items.
pub const ID_PREFIX: &str = "resp_";
