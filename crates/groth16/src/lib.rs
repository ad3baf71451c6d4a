//! Groth16 (Groth 2016): circom's keys on BN254 and BLS12-381, and the computation of the
//! Coda/Mina SNARK challenge on MNT4753 and MNT6753.
//!
//! Both provers are written once, over a [`Backend`]. What other crates call is not generic, so
//! each curve is compiled here and nowhere else.

mod backend;
pub mod bench;
pub mod challenge;
pub mod circom;
mod cpu;
mod curves;
mod domain;
mod encoding;
mod error;
#[cfg(feature = "cuda")]
mod gpu;
mod matrices;
mod parallel;
mod quotient;
mod source;
pub mod synthetic;

pub use backend::{Backend, Device, Scale};
pub use cpu::Cpu;
pub use curves::{Bls12_381, Bn254, Curve, CurveName, Group, Mnt4, Mnt6, Prime, Scalar};
pub use domain::Domain;
pub use error::{Error, Result};
#[cfg(feature = "cuda")]
pub use gpu::Gpu;
pub use matrices::Matrices;
pub use quotient::Quotient;
pub use source::{Mapped, Source, map};
