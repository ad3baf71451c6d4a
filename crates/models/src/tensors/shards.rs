//! The tensors of several safetensors files, by name.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;

use super::stored::{Shard, Stored};
use crate::Result;

pub(super) struct Shards {
    shards: Vec<Shard>,
    /// For each name, the first shard that has it.
    places: BTreeMap<String, usize>,
}

impl Shards {
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let shards = paths.into_iter().map(|path| Shard::open(path.as_ref()));
        let (shards, mut places) = (shards.collect::<Result<Vec<_>>>()?, BTreeMap::new());
        for (place, shard) in shards.iter().enumerate().rev() {
            places.extend(shard.names().into_iter().map(|name| (name, place)));
        }
        Ok(Self { shards, places })
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.places.keys().cloned()
    }

    pub fn get(&self, name: &str) -> Option<Stored<'_>> {
        let (name, &place) = self.places.get_key_value(name)?;
        self.shards[place].get(name)
    }

    pub fn starting_with(&self, start: &str) -> impl Iterator<Item = Stored<'_>> {
        let later = self.places.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let within = later.take_while(move |(name, _)| name.starts_with(start));
        within.filter_map(|(name, &place)| self.shards[place].get(name))
    }
}
