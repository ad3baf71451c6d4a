//! The options that several commands share.

pub mod guidance;
pub mod machine;
pub mod prompt;
pub mod request;
pub mod sampling;
pub mod score;
pub mod secrecy;
