//! Sworn's CUDA back end (internal).
//!
//! The crate builds with no CUDA installed. It loads the driver at run time, and compiles the
//! sources under `kernels/`, whose folders mirror these modules, with NVRTC.

mod algebra;
mod commit;
mod fields;
mod forward;
pub mod groth16;
#[cfg(feature = "koala-bear")]
mod koala_bear;
mod runtime;
mod sumcheck;
mod tensor;
mod testing;

#[cfg(feature = "koala-bear")]
pub use koala_bear::KoalaBearArray;
pub use runtime::{Cuda, Survey, compile_kernels};
pub use testing::for_tests;
