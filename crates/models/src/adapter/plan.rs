//! Says where each tensor of the merged model comes from, and leaves none of the adapter's over.

use std::collections::BTreeMap;

use super::{Ends, Settings};
use crate::names::{is_in_tower, moved};
use crate::weights::Storage;
use crate::{Error, Result};

/// Buffers that hold nothing learnt.
const BUFFERS: [&str; 4] = [".attention.bias", ".attn.bias", ".inv_freq", ".masked_bias"];
/// Beside a saved embedding, peft can write it again, and the one that it replaced.
const COPIES: [&str; 2] = [".modules_to_save.weight", ".original_module.weight"];

pub(super) struct Origin {
    pub source: Source,
    pub update: Option<Update>,
}

/// A tensor's name in its file.
#[derive(Clone)]
pub(super) enum Source {
    Base(String),
    Adapter(String),
}

/// What is added to a source, from tensors of the adapter.
pub(super) enum Update {
    /// scale · B · A, for B of `[outputs, rank]` and A of `[rank, inputs]`, or its transpose.
    Product { a: String, b: String, rank: usize, scale: f64, is_transposed: bool },
    /// scale · bias
    Bias { bias: String, scale: f64 },
}

pub(super) struct Planner {
    pub settings: Settings,
    /// The adapter's tensors that have no place yet.
    pub keys: BTreeMap<String, String>,
    pub own: Ends,
    pub stored: Ends,
    pub is_tied: bool,
}

impl Planner {
    pub fn plan(mut self, wanted: BTreeMap<String, Storage>) -> Result<BTreeMap<String, Origin>> {
        let mut origins = BTreeMap::new();
        for (name, &storage) in &wanted {
            let (module, part) = split(name);
            let matrix = wanted.get(&format!("{module}.weight")).copied().unwrap_or(storage);
            let source = self.source(module, part)?;
            let update = self.update(module, part, matrix)?;
            origins.insert(name.clone(), Origin { source, update });
        }
        if self.is_tied {
            self.share(&self.own.embedding, &self.own.head, &mut origins);
            self.share(&self.own.head, &self.own.embedding, &mut origins);
        }
        let is_idle = |name: &str| BUFFERS.iter().chain(&COPIES).any(|end| name.ends_with(end));
        match self.keys.into_keys().find(|name| !is_idle(name) && !is_in_tower(name)) {
            Some(name) => Err(Error::AdapterExceeds(name)),
            None => Ok(origins),
        }
    }

    /// A tensor that the adapter has whole replaces the base's, whatever setting made peft save it.
    fn source(&mut self, module: &str, part: &str) -> Result<Source> {
        let name = format!("{module}.{part}");
        let wrapped = format!("{module}.base_layer.{part}");
        if let Some(key) = self.keys.remove(&name).or_else(|| self.keys.remove(&wrapped)) {
            return Ok(Source::Adapter(key));
        }
        if self.followed(module).any(|module| self.settings.is_saved(module)) {
            return Err(Error::AdapterLacks(name));
        }
        Ok(Source::Base(match name {
            _ if name == self.own.embedding => self.stored.embedding.clone(),
            _ if name == self.own.head => self.stored.head.clone(),
            _ => moved(&name, self.own.body, self.stored.body),
        }))
    }

    /// `matrix` is how the module keeps its weight.
    fn update(&mut self, module: &str, part: &str, matrix: Storage) -> Result<Option<Update>> {
        if matrix == Storage::Vector || !self.is_target(module, matrix)? {
            return Ok(None);
        }
        let (rank, scale) = self.settings.rank_and_scale(module)?;
        let mut take = |end: &str| {
            let name = format!("{module}.{end}");
            self.keys.remove(&name).ok_or(Error::AdapterLacks(name))
        };
        if part == "bias" {
            let bias = self.settings.has_bias.then(|| take("lora_B.bias")).transpose()?;
            return Ok(bias.map(|bias| Update::Bias { bias, scale }));
        }
        let [a, b] = match matrix {
            Storage::Embedding => ["lora_embedding_A", "lora_embedding_B"],
            _ => ["lora_A.weight", "lora_B.weight"],
        };
        let is_transposed = matrix != Storage::Linear;
        Ok(Some(Update::Product { a: take(a)?, b: take(b)?, rank, scale, is_transposed }))
    }

    fn is_target(&self, module: &str, matrix: Storage) -> Result<bool> {
        let is_inner_linear = matrix != Storage::Embedding && module != split(&self.own.head).0;
        self.followed(module).try_fold(false, |found, module| {
            Ok(found || self.settings.is_target(module, is_inner_linear)?)
        })
    }

    /// The modules whose settings hold for this one. peft keeps a tie only under this one name.
    fn followed<'a>(&'a self, module: &'a str) -> impl Iterator<Item = &'a str> {
        let [embedding, head] = [&self.own.embedding, &self.own.head].map(|name| split(name).0);
        let keeps_tie =
            self.is_tied && self.settings.keeps_tie && embedding.ends_with("embed_tokens");
        [module].into_iter().chain((keeps_tie && module == head).then_some(embedding))
    }

    /// A tied pair is one tensor, which peft overwrites unless the module has a copy of its own.
    fn share(&self, from: &str, to: &str, origins: &mut BTreeMap<String, Origin>) {
        let source = origins[from].source.clone();
        let is_shared =
            matches!(source, Source::Adapter(_)) && !self.settings.is_saved(split(from).0);
        if let Some(other @ Origin { source: Source::Base(_), .. }) = origins.get_mut(to)
            && is_shared
        {
            other.source = source;
        }
    }
}

/// A tensor's module, and `weight` or `bias`.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once('.').unwrap_or((name, ""))
}
