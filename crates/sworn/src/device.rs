//! Where the work is done.

use sworn_engine::Backend;

/// The CPU, on rayon's threads, or one GPU.
pub struct Device(pub(crate) Box<dyn Backend>);

debug_by_name!(Device);

impl Device {
    /// The CPU, with the widest vector instructions that it has.
    pub fn cpu() -> Self {
        Self(sworn_engine::cpu())
    }

    /// The first GPU that `CUDA_VISIBLE_DEVICES` leaves visible, or else what is missing.
    #[cfg(feature = "cuda")]
    pub fn cuda() -> crate::Result<Self> {
        sworn_engine::cuda().map(Self).map_err(|cause| crate::Error::NoCuda(cause.into()))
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
