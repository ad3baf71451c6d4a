//! snarkjs's JSON files, and their check. What is wrong with a proof or with its public signals is
//! a rejection, and what is wrong with a key is an error.

use std::path::Path;

use sworn_groth16::circom;

use super::about;
use crate::{Error, Rejection, Result};

const PROOF_BYTES: u64 = 1 << 20;
/// These two leave room for 100,000 public signals.
const SIGNALS_BYTES: u64 = 16 << 20;
const KEY_BYTES: u64 = 64 << 20;

/// What checks a circuit's proofs.
pub struct VerifyingKey(pub(super) Box<dyn circom::VerifyingKey>);

debug_by_name!(VerifyingKey);

impl VerifyingKey {
    /// Reads what `snarkjs zkey export verificationkey` writes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let json = sworn_files::read(path, "verification key", KEY_BYTES)?;
        circom::load_verifying_key(&json).map(Self).map_err(about(path.display()))
    }

    /// Takes such a file's contents.
    pub fn from_json(json: &str) -> Result<Self> {
        circom::load_verifying_key(json.as_bytes()).map(Self).map_err(about("the verification key"))
    }

    /// The contents of a file that snarkjs reads too.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// Every error is an [`Error::Rejected`].
    pub fn verify(&self, public: &PublicSignals, proof: &Proof) -> Result<()> {
        self.0.verify(&public.0, &proof.0).map_err(|cause| Rejection::Invalid(cause.into()).into())
    }
}

/// Three points that claim to be a proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof(pub(super) circom::Proof);

impl Proof {
    /// Reads a `proof.json`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read_claimed(path.as_ref(), "Groth16 proof", PROOF_BYTES, circom::Proof::from_json)
            .map(Self)
    }

    /// Takes such a file's contents.
    pub fn from_json(json: &str) -> Result<Self> {
        circom::Proof::from_json(json.as_bytes()).map(Self).map_err(about("the proof"))
    }

    /// The file's contents.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }
}

/// A circuit's outputs, and then its public inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicSignals(pub(super) circom::PublicSignals);

impl PublicSignals {
    /// Reads a `public.json`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let read = circom::PublicSignals::from_json;
        read_claimed(path.as_ref(), "list of public signals", SIGNALS_BYTES, read).map(Self)
    }

    /// Takes such a file's contents.
    pub fn from_json(json: &str) -> Result<Self> {
        let signals = circom::PublicSignals::from_json(json.as_bytes());
        signals.map(Self).map_err(about("the public signals"))
    }

    /// The file's contents.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// Each signal, in decimal.
    pub fn decimals(&self) -> Vec<String> {
        self.0.decimals()
    }
}

/// Reads a file that a prover sent.
fn read_claimed<T>(
    path: &Path,
    kind: &'static str,
    limit: u64,
    read: fn(&[u8]) -> sworn_groth16::Result<T>,
) -> Result<T> {
    match sworn_files::read(path, kind, limit).map_err(Error::from) {
        Err(error @ Error::TooLarge { .. }) => Err(Rejection::Invalid(error.into()).into()),
        json => read(&json?).map_err(about(path.display())),
    }
}
