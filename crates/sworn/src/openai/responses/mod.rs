//! The responses of `/v1/responses`, whose output is a list of items.

mod received;
mod writer;

pub(super) use received::Received;
pub use writer::Writer;

pub use super::request::session::{ID_PREFIX, Session, Turn};
