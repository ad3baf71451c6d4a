//! Opens the GPU for a test.

use sworn_cuda::Cuda;

pub fn gpu() -> Option<Cuda> {
    sworn_cuda::for_tests(Cuda::new())
}
