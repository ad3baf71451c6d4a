//! The part that needs the prover.

#[cfg(feature = "cuda")]
pub use sworn_cuda::Survey;
pub use sworn_prover::Interrupt;

pub use crate::certify::{Certified, certify, check_certificate_destination, check_requests};
pub use crate::file_kind::FileKind;
#[cfg(feature = "groth16")]
pub use crate::groth16::{device::backend as groth16_backend, save::ProofFiles};
pub use crate::prover::{check_own, prove_all_unchecked};
pub use crate::save::{check_proof_destination, save_proof};
pub use crate::self_check::check_new;
use crate::{Device, Error, Key, Result};

/// The vector instructions that [`Device::cpu`] has its field arithmetic on.
pub fn vectors() -> Option<&'static str> {
    sworn_cpu::Cpu::new().vectors()
}

/// What a prover on this device would plan with.
pub fn free_bytes(device: &Device) -> Result<u64> {
    device.0.free_bytes().map_err(Error::prover)
}

/// Whether the planner found too little memory, or the device ran out of it.
pub fn is_lack_of_memory(error: &Error) -> bool {
    use sworn_backend::Error::OutOfMemory;
    match error {
        Error::Prover(cause) => {
            matches!(cause.downcast_ref(), Some(sworn_prover::Error::Backend(OutOfMemory { .. })))
        }
        _ => matches!(error, Error::TooLittleMemory { .. }),
    }
}

/// False once the key's file has been written over, after which it answers no more.
pub fn is_unchanged(key: &Key) -> bool {
    key.inner.check_unchanged().is_ok()
}
