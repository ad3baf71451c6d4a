//! What a tensor program's verifier has.

use std::collections::BTreeMap;
use std::path::Path;

use sworn_verifier::{Provable, TensorStatement, screen};

use super::Program;
use crate::{Error, ModelId, Result, screened};
use sworn_files::Source;

/// A tensor program, and hiding commitments to its weights.
pub struct Commitment {
    inner: sworn_verifier::Commitment,
    bytes: Vec<u8>,
}

debug_by_name!(Commitment);

impl Commitment {
    /// Reads and checks a commitment's file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&screened::commitment(Source::open(path.as_ref())?)?)
    }

    /// Checks a commitment's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let inner = sworn_verifier::Commitment::from_bytes(bytes);
        let inner = inner.map_err(|cause| Error::Commitment(cause.into()))?;
        if inner.program().graph().is_model() {
            return Err(Error::Commitment(
                "it is of a language model, not a tensor program".into(),
            ));
        }
        Ok(Self { inner, bytes: bytes.into() })
    }

    /// The file's contents.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash of the commitment's bytes, which every proof names.
    pub fn id(&self) -> ModelId {
        ModelId(self.inner.id())
    }

    /// Whether this is the program that was committed. A proof says nothing of any other.
    pub fn is_of(&self, program: &Program) -> bool {
        self.inner.program().graph() == program.loaded().graph()
    }

    /// The statement must have been checked against this commitment.
    pub(crate) fn by_name(&self, statement: TensorStatement) -> Statement {
        let ports = self.inner.program().ports().into_iter().filter(|port| port.is_public());
        let values = ports.map(|port| (port.name.into(), statement.public[port.entries].to_vec()));
        Statement { values: values.collect(), nonce: statement.nonce }
    }
}

/// Says that some private inputs within their widths, with these public inputs, give these outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// The entries of each public input and each output, by name.
    pub values: BTreeMap<String, Vec<i64>>,
    /// What the prover was asked to bind the proof to.
    pub nonce: Option<String>,
}

/// Reads a proof's file for [`verify`], and stops early at a section that cannot be part of a proof
/// for this commitment.
pub fn open_proof(path: impl AsRef<Path>, commitment: &Commitment) -> Result<Vec<u8>> {
    let screen = |start: &[u8]| screen::tensors(&commitment.inner, start);
    screened::proof(Source::open(path.as_ref())?, TensorStatement::KIND, screen)
}

/// The statement that the proof establishes for this commitment, or else [`Error::Rejected`].
/// Compare its public inputs and its nonce with those that you asked for.
pub fn verify(commitment: &Commitment, proof: &[u8]) -> Result<Statement> {
    let statement = sworn_verifier::verify_tensors(&commitment.inner, proof);
    Ok(commitment.by_name(statement.map_err(Error::invalid)?))
}
