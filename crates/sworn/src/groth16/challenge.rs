//! The Coda/Mina SNARK challenge.

use std::path::{Path, PathBuf};

use sworn_groth16::challenge;

use super::device::backend;
use super::{read_mapped, save};
use crate::output::OutputKind;
use crate::{Device, Result};

const OUTPUT: OutputKind = OutputKind { name: "output of the challenge", matches: is_output };
const ELEMENT_BYTES: usize = 96;
/// Two points of G1 and one of G2, on each curve.
const OUTPUT_ELEMENTS: [usize; 2] = [8, 10];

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

    /// Reads an input file, and writes its output file atomically. That may replace an older output
    /// or an empty file, and no other.
    pub fn compute(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<()> {
        self.run(input.as_ref(), output.as_ref(), false)
    }

    /// The same, but it may replace any file except its own two, a key, a witness or a circuit.
    pub fn force_compute(&self, input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<()> {
        self.run(input.as_ref(), output.as_ref(), true)
    }

    fn run(&self, input: &Path, output: &Path, force: bool) -> Result<()> {
        let mut output = save::output(output, OUTPUT, force, &[&self.path, input])?;
        let bytes = read_mapped(input, |file| self.loaded.compute(file.as_ref()))?;
        let _phase = tracing::info_span!("output").entered();
        output.write(&bytes)?;
        output.finish()
    }
}

/// An output has no magic. Its size tells it, and that an element's 753 bits leave a byte empty.
fn is_output(path: &Path) -> Result<bool> {
    let start = sworn_files::read_start(path, (OUTPUT_ELEMENTS[1] * ELEMENT_BYTES) as u64 + 1)?;
    let (elements, rest) = start.as_chunks::<ELEMENT_BYTES>();
    let has_size = rest.is_empty() && OUTPUT_ELEMENTS.contains(&elements.len());
    Ok(has_size && elements.iter().all(|element| element.ends_with(&[0])))
}
