//! The key: the weights, the seed of their blinders, and the commitment.
//!
//! The file is the magic and version; each weight's arrays, each at a multiple of 64 bytes so that
//! they can be used where they are mapped; the commitment, as a section; the seed, as a section; a
//! `u32` that is 1 if the commitment hides and else 0; for each weight its number of row
//! multipliers, as a `u32` that is 0 for wide values; the commitment's offset, as a `u64`; and the
//! BLAKE3 hash of all that. Integers are little-endian.

mod admission;
mod choice;
mod prefix;
mod reader;
mod secrets;
mod sizes;
mod watch;
mod writer;

use bytes::Bytes;
pub(crate) use choice::Circumstances;
pub use sizes::{BlankCommitment, KeySize};
use sworn_backend::Weight;
use sworn_math::Shape;
use sworn_verifier::format::Kind;
use sworn_verifier::{Commitment, Rule};
pub use writer::{Blinding, KeyWriter};
use zeroize::Zeroizing;

use crate::randomness::{SecretScalars, Seed};
use crate::{Error, Result};

const _: () = assert!(cfg!(target_endian = "little"), "weights are mapped as native integers");

const ALIGNMENT: usize = 64;

pub struct Key {
    commitment: Commitment,
    commitment_bytes: Bytes,
    secrets: secrets::Secrets,
    /// For each stage.
    weights: Vec<Vec<Weight>>,
    /// For a key that is mapped from a file.
    source: Option<Source>,
}

struct Source {
    watch: watch::Watch,
    /// The file's checksum as it was read, and where it is mapped. Times are coarse, and a copy
    /// can keep them, but another key has another checksum.
    checksum: ([u8; 32], Bytes),
}

impl Key {
    pub const KIND: Kind = Kind { name: "key", magic: *b"SWORNKEY" };

    pub fn commitment(&self) -> &Commitment {
        &self.commitment
    }

    /// The commitment's file.
    pub fn commitment_bytes(&self) -> &[u8] {
        &self.commitment_bytes
    }

    /// Whether the commitment has no blinders.
    pub fn is_public(&self) -> bool {
        !self.secrets.is_hiding
    }

    /// Fails if the file has been written to since it was opened. Whatever was computed from the
    /// weights may leave only after this.
    pub fn check_unchanged(&self) -> Result<()> {
        let Some(Source { watch, checksum: (read, mapped) }) = &self.source else { return Ok(()) };
        if watch.has_changed(|| mapped[..] == read[..]) { Err(Error::ChangedKey) } else { Ok(()) }
    }

    pub(crate) fn weights(&self, stage: usize) -> &[Weight] {
        &self.weights[stage]
    }

    pub(crate) fn blinders(&self, stage: usize, slot: usize) -> SecretScalars {
        self.secrets.weight_blinders(stage, slot, self.commitment.weight_rows(stage, slot).len())
    }

    /// What a text is sampled with: its prefix's secret, or else the model's.
    pub(crate) fn secret(&self, rule: Rule) -> Zeroizing<Vec<u16>> {
        self.secrets_under(rule).secret()
    }

    pub(crate) fn secret_blinders(&self, rule: Rule) -> SecretScalars {
        self.secrets_under(rule).secret_blinders(self.commitment.secret_rows().len())
    }

    fn secrets_under(&self, rule: Rule) -> secrets::Secrets {
        rule.prefix.map_or_else(|| self.secrets.clone(), |span| self.secrets.of_prefix(&span.rows))
    }

    pub(crate) fn memo_key(&self) -> Seed {
        self.secrets.memo_key()
    }
}

/// Whether a weight keeps the promises of [`Weight`] for this shape, which back ends rely on.
fn fits(weight: &Weight, shape: &Shape) -> bool {
    match weight {
        Weight::Wide { values } => bytemuck::try_cast_slice::<u8, i64>(values)
            .is_ok_and(|all| all.len() == shape.entries()),
        Weight::Scaled { values, multipliers } => {
            let (Ok(values), Ok(multipliers)) = (
                bytemuck::try_cast_slice::<u8, i16>(values),
                bytemuck::try_cast_slice::<u8, i32>(multipliers),
            ) else {
                return false;
            };
            let rows = |rank| shape.dims[..rank].iter().map(|dim| dim.len).product::<usize>();
            values.len() == shape.entries()
                && (0..=shape.rank()).any(|rank| rows(rank) == multipliers.len())
                && multipliers.iter().all(|multiplier| (1..=1 << 16).contains(multiplier))
        }
    }
}
