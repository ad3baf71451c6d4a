//! The prover behind trait objects, so that no public type names a back end. It is compiled here once
//! for each device.

#![forbid(unsafe_code)]

mod device;
mod engine;
mod memory_file;

#[cfg(feature = "cuda")]
pub use device::cuda;
pub use device::{Backend, CommitError, Committed, cpu};
pub use engine::{Engine, Obey};
pub use memory_file::MemoryFile;
use sworn_backend::Algebra;

trait Profiled: Algebra + 'static {
    /// Logs the time that each kernel took since the last call, if the user asked for that.
    fn log_profile(&self) {}
}

impl Profiled for sworn_cpu::Cpu {}

#[cfg(feature = "cuda")]
impl Profiled for sworn_cuda::Cuda {
    fn log_profile(&self) {
        if let Ok(Some(table)) = self.take_profile() {
            table.lines().for_each(|line| tracing::info!("{line}"));
        }
    }
}
