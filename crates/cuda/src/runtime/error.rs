//! What can go wrong with a GPU, in words that name the way out.

use cudarc::driver::sys::CUresult;
use sworn_backend::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CudaError {
    #[error("no NVIDIA driver was found (libcuda does not load); check nvidia-smi")]
    NoDriver,
    #[error("the NVIDIA driver supports CUDA {}.{}, and 12.0 is needed; update it", .0 / 1000, .0 % 1000 / 10)]
    OldDriver(i32),
    #[error("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    NoDevice,
    #[error("{name} has compute capability {}.{}, and 8.0 (Ampere) is needed", architecture / 10, architecture % 10)]
    OldDevice { name: String, architecture: u32 },
    #[error(
        "the kernels must be compiled once, and NVRTC (libnvrtc) does not load; install the CUDA \
         toolkit or the Python package nvidia-cuda-nvrtc, and put its lib folder on \
         LD_LIBRARY_PATH"
    )]
    NoCompiler,
    #[error("the kernels must be compiled once, and NVRTC {version} ({file}) {cause}")]
    UnfitCompiler { version: String, file: String, cause: Unfit },
    #[error("NVRTC could not compile {module} for sm_{architecture}:\n{log}")]
    Compilation { module: String, architecture: u32, log: String },
    #[error("the kernel cache {path} cannot be written ({cause}); set SWORN_CACHE_DIR")]
    Cache { path: String, cause: String },
    #[error("kernel {name} takes {expected} bytes of arguments, and {given} were given")]
    Arguments { name: &'static str, expected: usize, given: usize },
    #[error("CUDA failed to {action}: {code:?}")]
    Driver { action: String, code: CUresult },
}

/// Why an NVRTC cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unfit {
    #[error("is too old; put the lib folder of version 12.4 or later on LD_LIBRARY_PATH")]
    Old,
    #[error("is newer than the driver; update the driver, or use the NVRTC of CUDA {0}")]
    NewerThanDriver(i32),
    #[error("does not know the architecture sm_{0}; update it")]
    Architecture(u32),
    #[error("cannot compile anything; put its lib folder on LD_LIBRARY_PATH. It says: {0}")]
    Broken(String),
}

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        Self::Device(error.to_string())
    }
}

pub trait Check {
    /// `action` completes "CUDA failed to …".
    fn check(self, action: impl std::fmt::Display) -> Result<(), CudaError>;
}

impl Check for CUresult {
    fn check(self, action: impl std::fmt::Display) -> Result<(), CudaError> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            code => Err(CudaError::Driver { action: action.to_string(), code }),
        }
    }
}
