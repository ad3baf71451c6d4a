//! Commits to a model's weights.

use std::io::Write;
use std::path::{Path, PathBuf, is_separator};

use sworn_program::Program;
use sworn_prover::{BlankCommitment, Blinding, Randomness};
use sworn_verifier::Description;

use crate::{Commitment, Device, Error, Key, Model, Result};
use sworn_engine::MemoryFile;
use sworn_engine::{CommitError, Committed};
use sworn_files::{Draft, Readers, unwritable};

/// How to [`commit`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CommitOptions {
    /// Hide nothing, so that anyone with the checkpoint can recompute the model's id.
    pub public: bool,
    /// Replace an existing key and commitment. No more proofs can be made for the old one.
    pub force: bool,
}

impl CommitOptions {
    /// Fails if [`commit`] could not write under this name, so that no time is lost on it.
    pub fn check_destination(&self, name: impl AsRef<Path>) -> Result<()> {
        self.drafts(name.as_ref()).map(drop)
    }

    fn drafts(&self, name: &Path) -> Result<[(PathBuf, Draft); 2]> {
        if matches!(name.to_string_lossy().rsplit(is_separator).next(), Some("" | "." | "..")) {
            return Err(Error::NoName(name.into()));
        }
        let draft = |suffix: &str, readers| {
            let mut path = name.as_os_str().to_owned();
            path.push(suffix);
            let path = PathBuf::from(path);
            if !self.force && path.symlink_metadata().is_ok() {
                return Err(Error::Exists(path));
            }
            Ok((path.clone(), Draft::new(&path, readers)?))
        };
        Ok([draft(".key", Readers::Owner)?, draft(".commitment", Readers::Anyone)?])
    }
}

/// Writes `NAME.key`, which only its owner may read, and `NAME.commitment`.
pub fn commit(
    model: &Model,
    name: impl AsRef<Path>,
    options: &CommitOptions,
    device: &Device,
) -> Result<Commitment> {
    blank_commitment(model.0.model.program(), &model.0.description)?;
    let write = key_writer(model, device);
    let commitment = write_files(name.as_ref(), options, write, Commitment::from_bytes)?;
    if !commitment.has_tokenizer() {
        tracing::warn!(
            "note: the model has no tokenizer.json, so prompts must be token ids; transformers' \
             `AutoTokenizer` and `save_pretrained` make one from a tokenizer.model"
        );
    }
    Ok(commitment)
}

/// Fails if no verifier would read a commitment of its size.
pub(crate) fn blank_commitment(
    program: &Program,
    description: &Description,
) -> Result<BlankCommitment> {
    let blank = BlankCommitment::new(program, description);
    if blank.bytes() > Commitment::MAX_BYTES {
        let (parameters, bytes, limit) =
            (program.parameters(), blank.bytes(), Commitment::MAX_BYTES);
        let cause = format!(
            "with {parameters} parameters, this model's commitment would have {bytes} bytes, past \
             the limit of {limit}; use a smaller model"
        );
        return Err(Error::Model(cause.into()));
    }
    Ok(blank)
}

impl Key {
    /// Commits without writing a file, for benchmarks and tests. The key cannot be saved.
    pub fn ephemeral(model: &Model, device: &Device) -> Result<Self> {
        // Two bytes a weight, with room for the rows' multipliers.
        let bytes = model.0.model.program().parameters() as usize / 8 * 17;
        Self::new(key_in_memory(bytes, key_writer(model, device))?)
    }
}

fn key_writer(
    model: &Model,
    device: &Device,
) -> impl FnOnce(Blinding, &mut dyn Write) -> Committed {
    |blinding, key| {
        let weight = |stage, slot| Ok(model.0.model.weight(stage, slot)?);
        device.0.commit(model.0.model.program(), &model.0.description, &weight, blinding, key)
    }
}

/// `open` checks the commitment before any file gets its name.
pub(crate) fn write_files<C>(
    name: &Path,
    options: &CommitOptions,
    write: impl FnOnce(Blinding, &mut dyn Write) -> Committed,
    open: impl FnOnce(&[u8]) -> Result<C>,
) -> Result<C> {
    let [(key_path, mut key), (_, mut commitment)] = options.drafts(name)?;
    let blinding = if options.public { Blinding::Public } else { HIDING };
    let bytes = write(blinding, key.file()).map_err(explain(&key_path))?;
    let checked = open(&bytes)?;

    // Both are on disk before either has its name, and no commitment appears without its key.
    let _span = tracing::info_span!("write key").entered();
    commitment.write(&bytes)?;
    commitment.sync()?;
    key.finish(options.force)?;
    commitment.finish(options.force)?;
    Ok(checked)
}

pub(crate) fn key_in_memory(
    weight_bytes: usize,
    write: impl FnOnce(Blinding, &mut dyn Write) -> Committed,
) -> Result<sworn_prover::Key> {
    let place = Path::new("the key in memory");
    let with_commitment = weight_bytes + (32 << 20);
    let mut file = MemoryFile::with_capacity(with_commitment).map_err(unwritable(place))?;
    write(HIDING, &mut file).map_err(explain(place))?;
    let _span = tracing::info_span!("read key").entered();
    sworn_prover::Key::from_bytes(file.into_bytes()).map_err(Error::prover)
}

const HIDING: Blinding = Blinding::Hiding(Randomness::System);

fn explain(path: &Path) -> impl FnOnce(CommitError) -> Error {
    move |error| match error {
        CommitError::Weight(cause) => Error::Model(cause),
        CommitError::Prover(sworn_prover::Error::Io(cause)) => unwritable(path)(cause).into(),
        CommitError::Prover(cause) => Error::prover(cause),
    }
}
