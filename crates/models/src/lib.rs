//! Hugging Face checkpoints in, integer programs and their weights out.
//!
//! [`Architecture::compile`] turns a `config.json` into a program and a formula for each weight,
//! without seeing a tensor. A [`Model`] joins that to a source of float tensors, and quantises one
//! weight at a time. Both steps give the same bytes on every platform: they use `libm`, and add
//! floats in a fixed order.
//!
//! A family is one file in `families`, which describes its blocks or calls the builders in `layers`.

pub mod adapter;
mod builder;
mod config;
mod error;
mod families;
mod files;
mod json;
mod layers;
mod model;
mod names;
mod outline;
mod precision;
pub mod presets;
mod tables;
pub mod tensors;
mod weights;

pub use builder::DEFAULT_CONTEXT;
pub use error::{Error, Result};
pub use files::{is_entry, refuse_stand_in};
pub use json::quote_non_finite;
pub use model::{Architecture, Model};
pub use precision::Precision;

/// Names the compiler in a commitment. One number stands for one mapping from checkpoints to
/// programs and weights, so it changes with that mapping and not with Sworn's version.
pub const COMPILER: &str = "sworn recipe 2";
