//! Saves results, and never over something that they were made from.

use std::io;
use std::path::{Path, PathBuf};

use super::{Proof, PublicSignals};
use crate::output::{Output, OutputKind};
use crate::{Error, Result};

const PROOF: OutputKind =
    OutputKind { name: "Groth16 proof", matches: |path| Ok(Proof::open(path).is_ok()) };
const SIGNALS: OutputKind = OutputKind {
    name: "list of public signals",
    matches: |path| Ok(PublicSignals::open(path).is_ok()),
};

/// Where a proof and its public signals will go. Dropping it leaves nothing behind.
pub struct ProofFiles([Output; 2]);

debug_by_name!(ProofFiles);

impl ProofFiles {
    /// Fails now if the files cannot be written, so that no proving time is lost on that. They may
    /// replace older ones, and by force any file but a key, a witness or a circuit.
    pub fn create(proof: &Path, public: &Path, force: bool) -> Result<Self> {
        Ok(Self([output(proof, PROOF, force, &[])?, output(public, SIGNALS, force, &[proof])?]))
    }

    /// Both are whole and on disk before either takes its name.
    pub fn write(mut self, proof: &Proof, public: &PublicSignals) -> Result<()> {
        for (output, json) in self.0.iter_mut().zip([proof.to_json(), public.to_json()]) {
            output.write(json.as_bytes())?;
        }
        self.0.into_iter().try_for_each(Output::finish)
    }
}

/// `others` are the remaining files of the same job.
pub(super) fn output(
    path: &Path,
    kind: OutputKind,
    force: bool,
    others: &[&Path],
) -> Result<Output> {
    let refuse = |why: &str| {
        let cause = io::Error::other(format!("{why}; choose another name"));
        Err(Error::Write { path: path.into(), cause })
    };
    if others.iter().any(|other| place(other) == place(path)) {
        return refuse("it is also named as another of the files");
    }
    let start = if path.is_file() { sworn_files::read_start(path, 4)? } else { Vec::new() };
    match sworn_groth16::circom::binary_kind(&start) {
        Some(kind) => refuse(&format!("it is a .{kind} file, which a proof never replaces")),
        None => Output::new(path, kind, force),
    }
}

/// The same for each spelling of a path, whether or not its file exists.
fn place(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or(path)
}
