//! The Coda/Mina SNARK challenge.

use std::path::{Path, PathBuf};

use sworn_groth16::challenge;

use super::device::backend;
use super::{read_mapped, save};
use crate::{Device, Result};

/// The challenge's files do not say which curve they are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChallengeCurve {
    /// With G2 over a quadratic extension.
    Mnt4753,
    /// With G2 over a cubic extension.
    Mnt6753,
}

/// A parameter file, checked and loaded on a device.
pub struct ChallengeParameters {
    loaded: Box<dyn challenge::Parameters>,
    path: PathBuf,
}

debug_by_name!(ChallengeParameters);

impl ChallengeParameters {
    /// The file is not needed afterwards.
    pub fn open(curve: ChallengeCurve, path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let (path, backend) = (path.as_ref(), backend(device)?);
        let loaded = read_mapped(path, |file| match curve {
            ChallengeCurve::Mnt4753 => challenge::load_mnt4(file, backend),
            ChallengeCurve::Mnt6753 => challenge::load_mnt6(file, backend),
        })?;
        Ok(Self { loaded, path: path.into() })
    }

    /// Reads an input file, and writes its output file atomically.
    pub fn compute(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<()> {
        let mut draft = save::draft(output.as_ref(), &[&self.path, input.as_ref()])?;
        let bytes = read_mapped(input.as_ref(), |file| self.loaded.compute(file))?;
        let _phase = tracing::info_span!("output").entered();
        draft.write(&bytes)?;
        draft.finish(true)
    }
}
