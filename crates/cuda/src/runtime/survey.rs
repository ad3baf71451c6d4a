//! What this machine has of all that a GPU needs, each part on its own.

use std::path::PathBuf;

use sworn_backend::Result;

use super::cache;
use super::compiler::{Compiler, Target};
use super::device::{self, Device};

/// An error says how to get the part.
pub struct Survey {
    /// The newest CUDA that it supports.
    pub driver: Result<String>,
    /// Its name and compute capability. Without a driver it is unknown.
    pub gpu: Option<Result<String>>,
    /// The version and the file of the NVRTC that would be used.
    pub compiler: Result<String>,
    pub cache: PathBuf,
}

impl Survey {
    pub fn take() -> Self {
        let driver = device::driver_version();
        let gpu = driver.is_ok().then(Device::open);
        let target = match &gpu {
            Some(Ok(gpu)) => gpu.into(),
            _ => Target { architecture: None, driver_version: driver.clone().ok() },
        };
        let compiler = Compiler::find(target)
            .map(|found| format!("version {} ({})", found.version(), found.file.display()));
        let describe = |Device { name, architecture, .. }: &Device| {
            format!("{name}, compute capability {}.{}", architecture / 10, architecture % 10)
        };
        let driver =
            driver.map(|version| format!("CUDA {}.{}", version / 1000, version % 1000 / 10));
        Self {
            driver: driver.map_err(Into::into),
            gpu: gpu.map(|gpu| gpu.map(|gpu| describe(&gpu))),
            compiler: compiler.map_err(Into::into),
            cache: cache::folder(),
        }
    }
}
