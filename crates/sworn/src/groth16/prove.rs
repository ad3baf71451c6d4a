//! circom's proving keys and witnesses.

use std::path::Path;

use sworn_groth16::circom;

use super::device::backend;
use super::{Proof, PublicSignals, VerifyingKey, about, read_mapped};
use crate::{Device, Result};

/// A `.zkey` file, checked and loaded on a device.
pub struct ProvingKey(Box<dyn circom::ProvingKey>);

debug_by_name!(ProvingKey);

impl ProvingKey {
    /// The file is not needed afterwards.
    pub fn open(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let backend = backend(device)?;
        read_mapped(path.as_ref(), |file| circom::load_proving_key(file, backend)).map(Self)
    }

    /// Each proof has fresh blinding, and has passed the key's own verifying part.
    pub fn prove(&self, witness: &Witness) -> Result<(Proof, PublicSignals)> {
        let (proof, public) = self.0.prove(&witness.0).map_err(about("the witness"))?;
        Ok((Proof(proof), PublicSignals(public)))
    }

    /// The part that checks proofs.
    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey(self.0.verifying_key())
    }
}

/// The value of each of a circuit's signals.
pub struct Witness(circom::Witness);

debug_by_name!(Witness);

impl Witness {
    /// Reads a `.wtns` file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read_mapped(path.as_ref(), |file| circom::Witness::read(file.as_ref())).map(Self)
    }

    /// Takes a `.wtns` file's contents.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        circom::Witness::read(bytes).map(Self).map_err(about("the witness"))
    }
}
