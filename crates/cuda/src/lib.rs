//! Sworn's CUDA back end (internal).
//!
//! The crate builds with no CUDA installed. It loads the driver at run time, and compiles the
//! sources under `kernels/`, whose folders mirror these modules, with NVRTC.

mod algebra;
mod commit;
mod fields;
mod forward;
pub mod groth16;
mod runtime;
mod sumcheck;
mod tensor;

pub use runtime::{Cuda, compile_kernels};
