//! A folder of safetensors files. A tensor is mapped only while it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::{Mmap, MmapOptions};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::{Floats, Role, Runs, Tensors};
use crate::{Error, Result, is_entry, refuse_stand_in};

pub const WHOLE_FILE: &str = "model.safetensors";
pub const SHARD_INDEX: &str = "model.safetensors.index.json";
const PICKLED: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];

pub struct Checkpoint {
    shards: Vec<Shard>,
}

struct Shard {
    path: PathBuf,
    file: File,
    data_start: usize,
    header: Metadata,
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let has = |name| is_entry(&folder.join(name));
        let names = if has(WHOLE_FILE) {
            BTreeSet::from([WHOLE_FILE.into()])
        } else if has(SHARD_INDEX) {
            shard_names(&folder.join(SHARD_INDEX))?
        } else if PICKLED.into_iter().any(has) {
            return Err(Error::Pickled(folder.into()));
        } else {
            return Err(Error::NoWeights(folder.into()));
        };
        let shards = names.iter().map(|name| Shard::open(&folder.join(name)));
        Ok(Self { shards: shards.collect::<Result<_>>()? })
    }

    /// Whether the folder has weights of any kind, beside an adapter's.
    pub fn is_in(folder: &Path) -> bool {
        [WHOLE_FILE, SHARD_INDEX].iter().chain(&PICKLED).any(|name| is_entry(&folder.join(name)))
    }

    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        Ok(Self { shards: vec![Shard::open(path)?] })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.shards.iter().flat_map(|shard| shard.header.offset_keys())
    }

    /// Whether two names stand for one matrix, or for two with the same entries.
    pub(crate) fn are_equal(&self, first: &str, second: &str) -> bool {
        if first == second {
            return true;
        }
        let shape = self.locate(first).map_or(&[][..], |(_, info)| &info.shape);
        let &[rows, columns @ (1..)] = shape else { return false };
        let role = Role::Embedding { width: columns };
        let [Ok(first), Ok(second)] = [first, second].map(|name| self.find(name, shape, role))
        else {
            return false;
        };
        (0..rows).all(|row| {
            let [first, second] = [&first, &second].map(|matrix| {
                let mut entries = vec![0.0; columns];
                matrix.read(Runs::one(row * columns, columns), &mut entries);
                entries
            });
            first == second
        })
    }

    fn locate(&self, name: &str) -> Option<(&Shard, &TensorInfo)> {
        // A model that was saved without its head lacks the first part of each name.
        let names = [name].into_iter().chain(name.split_once('.').map(|(_, bare)| bare));
        names
            .flat_map(|name| self.shards.iter().map(move |shard| (shard, name)))
            .find_map(|(shard, name)| Some((shard, shard.header.info(name)?)))
    }
}

/// The files that an index lists, which all lie beside it.
pub fn shard_names(index: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    refuse_stand_in(index)?;
    let damaged = |cause| Error::Damaged { path: index.into(), cause };
    let bytes = fs::read(index).map_err(|cause| Error::Read { path: index.into(), cause })?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let Index { weight_map } =
        serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
    let names: BTreeSet<_> = weight_map.into_values().collect();
    match names.iter().find(|name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => Err(damaged(format!("the shard {name} is in another folder"))),
        None => Ok(names),
    }
}

impl Shard {
    fn open(path: &Path) -> Result<Self> {
        refuse_stand_in(path)?;
        let file = File::open(path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::MissingShard(path.into()),
            _ => Error::Read { path: path.into(), cause },
        })?;
        let (header_len, header) =
            SafeTensors::read_metadata(&map(path, &file, &MmapOptions::new())?)
                .map_err(|cause| Error::Damaged { path: path.into(), cause: cause.to_string() })?;
        Ok(Self { path: path.into(), file, data_start: size_of::<u64>() + header_len, header })
    }
}

fn map(path: &Path, file: &File, part: &MmapOptions) -> Result<Mmap> {
    // SAFETY: the map is only read. As with any mapped checkpoint, the file must not be changed
    // while it is in use.
    unsafe { part.map(file) }.map_err(|cause| Error::Read { path: path.into(), cause })
}

impl Tensors for Checkpoint {
    fn find(&self, name: &str, shape: &[usize], _: Role) -> Result<Box<dyn Floats + '_>> {
        let (shard, info) = self.locate(name).ok_or_else(|| Error::MissingTensor(name.into()))?;
        let decode = match info.dtype {
            Dtype::F32 => decode_f32,
            Dtype::F16 => decode_f16,
            Dtype::BF16 => decode_bf16,
            other => return Err(Error::TensorType { name: name.into(), found: other.to_string() }),
        };
        if info.shape != shape {
            let (found, expected) = (info.shape.clone(), shape.to_vec());
            return Err(Error::TensorShape { name: name.into(), found, expected });
        }
        let (start, end) = info.data_offsets;
        let offset = (shard.data_start + start) as u64;
        let bytes =
            map(&shard.path, &shard.file, MmapOptions::new().offset(offset).len(end - start))?;
        Ok(Box::new(Stored { bytes, entry_bytes: info.dtype.bitsize() / 8, decode }))
    }

    fn stores(&self, name: &str) -> bool {
        self.locate(name).is_some()
    }
}

/// The format promises no alignment, so entries are decoded from bytes.
struct Stored {
    bytes: Mmap,
    entry_bytes: usize,
    decode: fn(&[u8], &mut [f32]),
}

impl Floats for Stored {
    fn read(&self, runs: Runs, values: &mut [f32]) {
        for (start, values) in runs.split(values) {
            let bytes = &self.bytes[start * self.entry_bytes..];
            (self.decode)(&bytes[..values.len() * self.entry_bytes], values);
        }
    }
}

fn decode_f32(bytes: &[u8], values: &mut [f32]) {
    for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
        *value = f32::from_le_bytes(*bytes);
    }
}

fn decode_f16(bytes: &[u8], values: &mut [f32]) {
    let halves: Vec<_> = bytes.as_chunks().0.iter().copied().map(f16::from_le_bytes).collect();
    halves.convert_to_f32_slice(values);
}

fn decode_bf16(bytes: &[u8], values: &mut [f32]) {
    for (value, bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
        *value = bf16::from_le_bytes(*bytes).to_f32();
    }
}
