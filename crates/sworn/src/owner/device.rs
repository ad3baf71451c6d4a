//! Where the work is done.

use super::engine::Backend;

/// The CPU, on rayon's threads, or one GPU.
pub struct Device(pub(super) Box<dyn Backend>);

debug_by_name!(Device);

impl Device {
    /// The CPU, with the widest vector instructions that it has.
    pub fn cpu() -> Self {
        Self(Box::new(sworn_cpu::Cpu::new()))
    }

    /// The first GPU that `CUDA_VISIBLE_DEVICES` leaves visible, or else what is missing.
    #[cfg(feature = "cuda")]
    pub fn cuda() -> crate::Result<Self> {
        let cuda = sworn_cuda::Cuda::new().map_err(|cause| crate::Error::NoCuda(cause.into()))?;
        Ok(Self(Box::new(cuda)))
    }

    /// For people.
    pub fn name(&self) -> String {
        self.0.name()
    }

    #[cfg(any(feature = "groth16", feature = "tensors"))]
    pub(crate) fn is_cpu(&self) -> bool {
        self.backend::<sworn_cpu::Cpu>().is_some()
    }

    /// The back end, if it has this type.
    #[cfg(any(feature = "groth16", feature = "tensors"))]
    pub(crate) fn backend<B: 'static>(&self) -> Option<&B> {
        (&*self.0 as &dyn std::any::Any).downcast_ref()
    }
}
