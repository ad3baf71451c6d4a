//! Groth16's back end for a device.

use crate::{Device, Result};

/// A key outlives the device that it was opened on, so it gets a stream of its own.
pub fn backend(device: &Device) -> Result<sworn_groth16::Device> {
    match device.is_cpu() {
        #[cfg(feature = "cuda")]
        false => sworn_groth16::Gpu::open()
            .map(sworn_groth16::Device::Gpu)
            .map_err(|cause| crate::Error::NoCuda(cause.into())),
        _ => Ok(sworn_groth16::Device::Cpu(sworn_groth16::Cpu::detect())),
    }
}
