//! Picks an NVRTC that can compile the kernels, of all that the machine has.

use std::path::PathBuf;

use super::device::Device;
use super::error::{CudaError, Unfit};
use super::nvrtc::Nvrtc;
use super::sources::Module;

/// Earlier ones lack parts of C++20 that the kernels use.
const OLDEST: (i32, i32) = (12, 4);

#[cfg(not(windows))]
const NAMES: &[&str] = &["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];
#[cfg(windows)]
const NAMES: &[&str] = &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"];
const SEARCH_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// What the cubins are to run on. A survey may know neither.
#[derive(Clone, Copy)]
pub struct Target {
    /// Ten times the compute capability.
    pub architecture: Option<u32>,
    /// The newest CUDA that the driver supports: 1000 × major + 10 × minor.
    pub driver_version: Option<i32>,
}

impl From<&Device> for Target {
    fn from(device: &Device) -> Self {
        Self {
            architecture: Some(device.architecture),
            driver_version: Some(device.driver_version),
        }
    }
}

pub struct Compiler {
    nvrtc: Nvrtc,
    pub file: PathBuf,
}

impl Compiler {
    /// The first that fits. The error is about the first that loads.
    pub fn find(target: Target) -> Result<Self, CudaError> {
        let mut first_error = None;
        for file in candidates() {
            let Some(nvrtc) = Nvrtc::load(&file) else { continue };
            let compiler = Self { nvrtc, file };
            let Err(cause) = compiler.check(target) else { return Ok(compiler) };
            let (version, file) = (compiler.version(), compiler.file.display().to_string());
            first_error.get_or_insert(CudaError::UnfitCompiler { version, file, cause });
        }
        Err(first_error.unwrap_or(CudaError::NoCompiler))
    }

    pub fn version(&self) -> String {
        let (major, minor) = self.nvrtc.version();
        format!("{major}.{minor}")
    }

    pub fn compile(&self, module: &Module, architecture: u32) -> Result<Vec<u8>, CudaError> {
        let headers = module.headers.iter().map(|(path, text)| (*path, *text));
        let files: Vec<_> = [(module.path, module.source)].into_iter().chain(headers).collect();
        let failure =
            |log| CudaError::Compilation { module: module.path.into(), architecture, log };
        self.nvrtc.compile(&files, &options(architecture)).map_err(failure)
    }

    fn check(&self, Target { architecture, driver_version }: Target) -> Result<(), Unfit> {
        let version = self.nvrtc.version();
        if version < OLDEST {
            return Err(Unfit::Old);
        }
        if let Some(driver) = driver_version.map(|it| it / 1000).filter(|it| version.0 > *it) {
            return Err(Unfit::NewerThanDriver(driver));
        }
        let known = self.nvrtc.architectures();
        if let Some(unknown) = architecture.filter(|it| !known.contains(&(*it as i32))) {
            return Err(Unfit::Architecture(unknown));
        }
        // It loads a second library, of built-in functions, only when it compiles.
        let trial = self.nvrtc.compile(&[("empty.cu", "")], &options(architecture.unwrap_or(90)));
        trial.map(drop).map_err(Unfit::Broken)
    }
}

pub fn options(architecture: u32) -> Vec<String> {
    // Hopper's asynchronous matrix products need a target of their own.
    let suffix = if architecture == 90 { "a" } else { "" };
    vec![
        format!("--gpu-architecture=sm_{architecture}{suffix}"),
        "--std=c++20".into(),
        "--device-int128".into(),
        "--device-as-default-execution-space".into(),
    ]
}

/// The system gives one library for a name, so the folders that the user named are searched here,
/// where an old copy cannot hide a later one.
fn candidates() -> Vec<PathBuf> {
    let path = std::env::var_os(SEARCH_PATH).unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| !folder.as_os_str().is_empty());
    let in_folder = |folder: PathBuf| NAMES.iter().map(move |name| folder.join(name));
    folders.flat_map(in_folder).chain(NAMES.iter().map(PathBuf::from)).collect()
}
