//! A folder of safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::quantised::{self, Quantisation};
use super::shards::Shards;
use super::{Floats, Role, Runs, Tensors};
use crate::{Error, Result, is_entry, refuse_stand_in};

pub const WHOLE_FILE: &str = "model.safetensors";
pub const SHARD_INDEX: &str = "model.safetensors.index.json";
pub const PICKLED: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];

pub struct Checkpoint {
    shards: Shards,
    quantisation: Option<Quantisation>,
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
        let shards = Shards::open(names.iter().map(|name| folder.join(name)))?;
        Ok(Self { shards, quantisation: None })
    }

    /// Without one, a quantised tensor is refused.
    pub fn with_quantisation(self, quantisation: Option<Quantisation>) -> Self {
        Self { quantisation, ..self }
    }

    /// Whether the folder has weights of any kind, beside an adapter's.
    pub fn is_in(folder: &Path) -> bool {
        [WHOLE_FILE, SHARD_INDEX].iter().chain(&PICKLED).any(|name| is_entry(&folder.join(name)))
    }

    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        Ok(Self { shards: Shards::open([path])?, quantisation: None })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        self.shards.names()
    }

    /// Whether two names stand for one matrix, or for two with the same entries.
    pub(crate) fn are_equal(&self, first: &str, second: &str) -> bool {
        if first == second {
            return true;
        }
        let stored = self.locate(first).and_then(|name| self.shards.get(name));
        let shape = stored.as_ref().map_or(&[][..], |stored| &stored.shape);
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

    /// What this checkpoint calls a tensor.
    fn locate<'n>(&self, name: &'n str) -> Option<&'n str> {
        // A model that was saved without its head lacks the first part of each name.
        let mut names = [name].into_iter().chain(name.split_once('.').map(|(_, bare)| bare));
        names.find(|name| {
            self.shards.get(name).is_some() || quantised::is_packed(&self.shards, name)
        })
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

impl Tensors for Checkpoint {
    fn find(&self, name: &str, shape: &[usize], _: Role) -> Result<Box<dyn Floats + '_>> {
        let missing = || Error::MissingTensor(name.into());
        let name = self.locate(name).ok_or_else(missing)?;
        match quantised::open(&self.shards, self.quantisation.as_ref(), name, shape)? {
            Some(dequantised) => Ok(dequantised),
            None => Ok(Box::new(self.shards.get(name).ok_or_else(missing)?.floats(shape)?)),
        }
    }

    fn stores(&self, name: &str) -> bool {
        self.locate(name).is_some()
    }
}
