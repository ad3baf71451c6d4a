//! Tells Sworn's files apart.

#![allow(missing_docs, reason = "only `internal` offers it")]

use std::path::Path;

use sworn_verifier::{Commitment, Proof, ProofOf, TensorStatement};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Commitment,
    Key,
    Proof,
    TensorProof,
    Certificate,
}

impl FileKind {
    /// What a file's first bytes say that it is.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        Ok(Self::of_start(&sworn_files::read_start(path, Proof::KIND.magic.len() as u64)?))
    }

    pub(crate) fn of_start(start: &[u8]) -> Option<Self> {
        let all = [Self::Commitment, Self::Key, Self::Proof, Self::TensorProof, Self::Certificate];
        all.into_iter().find(|kind| start.starts_with(&kind.format().magic))
    }

    pub fn name(self) -> &'static str {
        self.format().name
    }

    fn format(self) -> sworn_verifier::format::Kind {
        match self {
            Self::Commitment => Commitment::KIND,
            Self::Key => sworn_prover::Key::KIND,
            Self::Proof => Proof::KIND,
            Self::TensorProof => ProofOf::<TensorStatement>::KIND,
            Self::Certificate => sworn_verifier::certificate::KIND,
        }
    }
}
