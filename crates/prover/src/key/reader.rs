//! Opens a key without copying its weights.

use std::fs::File;

use bytes::Bytes;
use sworn_backend::Weight;
use sworn_verifier::format::Cursor;
use sworn_verifier::{Commitment, FormatError, Version};
use zeroize::Zeroizing;

use super::secrets::Secrets;
use super::watch::Watch;
use super::{ALIGNMENT, Key, Source, fits};
use crate::{Error, Randomness, Result};

impl Key {
    pub fn open(file: &File) -> Result<Self> {
        let watch = Watch::start(file)?;
        // SAFETY: a map is unsound only if the file changes under it. Sworn replaces a key by
        // renaming. Against other writers, all but the weights is copied out, any bytes are valid
        // weights, and no result leaves once the watch has seen a change.
        let map = Bytes::from_owner(unsafe { memmap2::Mmap::map(file) }?);
        let checksum = *map.last_chunk().unwrap_or(&[0; 32]);
        let key = Self::from_bytes(map.clone())?;
        let checksum = (checksum, map.slice(map.len() - 32..));
        let key = Self { source: Some(Source { watch, checksum }), ..key };
        key.check_unchanged().map(|()| key)
    }

    /// The bytes must start at a multiple of 8, as maps and heap allocations do.
    pub fn from_bytes(file: Bytes) -> Result<Self> {
        let (version, _) = Self::KIND.open(&file)?;
        let (hashed, checksum) = file.split_last_chunk::<32>().ok_or(Error::DamagedKey)?;
        if Zeroizing::new(blake3::Hasher::new()).update_rayon(hashed).finalize() != *checksum {
            return Err(Error::DamagedKey);
        }
        let (body, offset) = hashed.split_last_chunk().ok_or(FormatError::Truncated)?;
        let parts = body.split_at_checked(u64::from_le_bytes(*offset) as usize);
        let (arrays, index) = parts.ok_or(FormatError::Truncated)?;

        let mut index = Cursor(index);
        let commitment_bytes =
            Bytes::copy_from_slice(index.section("commitment", Commitment::MAX_BYTES)?);
        let commitment = Commitment::from_bytes(&commitment_bytes)?;
        let secrets = read_secrets(version, &mut index)?;

        let (_, mut cursor) = Self::KIND.open(arrays)?;
        let mut array = |len: usize| {
            let read = arrays.len() - cursor.0.len();
            cursor.take(read.next_multiple_of(ALIGNMENT) - read)?;
            cursor.take(len).map(|array| file.slice_ref(array))
        };
        let program = commitment.program();
        let mut weights = vec![Vec::new(); program.stages()];
        for (stage, weights) in weights.iter_mut().enumerate() {
            for (slot, shape) in program.weight_shapes(stage).iter().enumerate() {
                let weight = match index.u32()? as usize {
                    0 => Weight::Wide { values: array(shape.entries() * size_of::<i64>())? },
                    rows => Weight::Scaled {
                        values: array(shape.entries() * size_of::<i16>())?,
                        multipliers: array(rows * size_of::<i32>())?,
                    },
                };
                if !fits(&weight, shape) {
                    return Err(Error::WeightShape { stage: program.stage_name(stage), slot });
                }
                weights.push(weight);
            }
        }
        cursor.finish().and(index.finish())?;
        Ok(Self { commitment, commitment_bytes, secrets, weights, source: None })
    }
}

fn read_secrets(version: Version, index: &mut Cursor) -> Result<Secrets> {
    let malformed = || FormatError::Malformed { part: "seed" };
    let seed = match (version, index.section("seed", 32)?) {
        // A public key of version 1 has no seed, so only this process can read its memos.
        (Version::One, []) => {
            return Ok(Secrets { seed: Randomness::System.seed(0)?, is_hiding: false });
        }
        (_, seed) => Zeroizing::new(seed.try_into().map_err(|_| malformed())?),
    };
    match if version == Version::One { 1 } else { index.u32()? } {
        flag @ (0 | 1) => Ok(Secrets { seed, is_hiding: flag == 1 }),
        _ => Err(malformed().into()),
    }
}
