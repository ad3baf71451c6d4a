//! A tensor as a safetensors file holds it. It is mapped only while it is read.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::{Mmap, MmapOptions};
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::{Floats, Runs};
use crate::{Error, Result, refuse_stand_in};

pub(super) struct Shard {
    path: PathBuf,
    file: File,
    data_start: usize,
    header: Metadata,
}

pub(super) struct Stored<'a> {
    pub name: &'a str,
    pub dtype: Dtype,
    /// A reader may put another with as many entries in its place.
    pub shape: Vec<usize>,
    shard: &'a Shard,
    bytes: (usize, usize),
}

impl Shard {
    pub fn open(path: &Path) -> Result<Self> {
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

    pub fn names(&self) -> Vec<String> {
        self.header.offset_keys()
    }

    pub fn get<'a>(&'a self, name: &'a str) -> Option<Stored<'a>> {
        let info = self.header.info(name)?;
        let (dtype, shape) = (info.dtype, info.shape.clone());
        Some(Stored { name, dtype, shape, shard: self, bytes: info.data_offsets })
    }
}

fn map(path: &Path, file: &File, part: &MmapOptions) -> Result<Mmap> {
    // SAFETY: the map is only read. As with any mapped checkpoint, the file must not be changed
    // while it is in use.
    unsafe { part.map(file) }.map_err(|cause| Error::Read { path: path.into(), cause })
}

impl Stored<'_> {
    pub fn map(&self) -> Result<Mmap> {
        let (Shard { path, file, data_start, .. }, (start, end)) = (self.shard, self.bytes);
        map(path, file, MmapOptions::new().offset((data_start + start) as u64).len(end - start))
    }

    pub fn floats(&self, shape: &[usize]) -> Result<Plain> {
        let decode = match self.dtype {
            Dtype::F32 => decode_f32,
            Dtype::F16 => decode_f16,
            Dtype::BF16 => decode_bf16,
            _ => return Err(self.wrong_type()),
        };
        self.require_shape(shape)?;
        Ok(Plain { bytes: self.map()?, entry_bytes: self.dtype.bitsize() / 8, decode })
    }

    pub fn is_scalar(&self) -> bool {
        self.shape.iter().all(|len| *len == 1)
    }

    pub fn scalar(&self) -> Result<f32> {
        let entries = self.floats(&vec![1; self.shape.len()])?.finite_entries(1);
        Ok(entries.ok_or_else(|| Error::NotFinite(self.name.into()))?[0])
    }

    pub fn require_shape(&self, shape: &[usize]) -> Result<()> {
        if self.shape != shape {
            let (found, expected) = (self.shape.clone(), shape.to_vec());
            return Err(Error::TensorShape { name: self.name.into(), found, expected });
        }
        Ok(())
    }

    pub fn of_type(self, dtype: Dtype) -> Result<Self> {
        if self.dtype == dtype { Ok(self) } else { Err(self.wrong_type()) }
    }

    pub fn wrong_type(&self) -> Error {
        Error::TensorType { name: self.name.into(), found: self.dtype.to_string() }
    }
}

/// The format promises no alignment, so entries are decoded from bytes.
pub(super) struct Plain {
    bytes: Mmap,
    entry_bytes: usize,
    decode: fn(&[u8], &mut [f32]),
}

impl Floats for Plain {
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
