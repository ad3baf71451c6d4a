//! Saves results, and never over something that they were made from.

use std::io;
use std::path::{Path, PathBuf};

use super::{Proof, PublicSignals};
use crate::owner::draft::{Draft, Readers};
use crate::{Error, Result, files};

/// Where a proof and its public signals will go. Dropping it leaves nothing behind.
pub struct ProofFiles([Draft; 2]);

debug_by_name!(ProofFiles);

impl ProofFiles {
    /// Fails now if the files cannot be written, so that no proving time is lost on that. They may
    /// replace older ones, but no key, witness or circuit.
    pub fn create(proof: impl AsRef<Path>, public: impl AsRef<Path>) -> Result<Self> {
        let (proof, public) = (proof.as_ref(), public.as_ref());
        Ok(Self([draft(proof, &[])?, draft(public, &[proof])?]))
    }

    /// Both are whole and on disk before either takes its name.
    pub fn write(mut self, proof: &Proof, public: &PublicSignals) -> Result<()> {
        for (draft, json) in self.0.iter_mut().zip([proof.to_json(), public.to_json()]) {
            draft.write(json.as_bytes())?;
            draft.sync()?;
        }
        self.0.into_iter().try_for_each(|draft| draft.finish(true))
    }
}

/// `others` are the remaining files of the same job.
pub(super) fn draft(path: &Path, others: &[&Path]) -> Result<Draft> {
    let refuse = |why: &str| {
        let cause = io::Error::other(format!("{why}; choose another name"));
        Err(Error::Write { path: path.into(), cause })
    };
    crate::Proof::check_destination(path)?;
    if others.iter().any(|other| place(other) == place(path)) {
        return refuse("it is also named as another of the files");
    }
    let start = if path.exists() { files::read_start(path, 4)? } else { Vec::new() };
    match sworn_groth16::circom::binary_kind(&start) {
        Some(kind) => refuse(&format!("it is a .{kind} file, which a proof never replaces")),
        None => Draft::new(path, Readers::Anyone),
    }
}

/// The same for each spelling of a path, whether or not its file exists.
fn place(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or(path)
}
