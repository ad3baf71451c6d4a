//! The stored tensors that make up one quantised tensor. Each is used, known to be idle, or refused.

use std::collections::BTreeMap;

use safetensors::Dtype;

use crate::tensors::shards::Shards;
use crate::tensors::stored::Stored;
use crate::{Error, Result};

/// The ends of names that say nothing of a weight's values: its module's bias, its shape, and how
/// activations and the cache of keys and values are rounded.
const IDLE: [&str; 13] = [
    "bias",
    "weight_shape",
    "activation_scale",
    "input_scale",
    "input_scale_ub",
    "input_global_scale",
    "input_zero_point",
    "output_scale",
    "output_zero_point",
    "k_scale",
    "q_scale",
    "v_scale",
    "kv_scale",
];

/// A part that starts with a dot belongs to the tensor's module. Any other lengthens its own name.
pub(super) fn part_name(tensor: &str, part: &str) -> String {
    let module = tensor.strip_suffix(".weight").filter(|_| part.starts_with('.'));
    format!("{}{part}", module.unwrap_or(tensor))
}

pub(super) struct Parts<'a> {
    tensor: &'a str,
    /// Those that have not been taken.
    left: BTreeMap<&'a str, Stored<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(shards: &'a Shards, tensor: &'a str) -> Self {
        let all = shards.starting_with(tensor.strip_suffix("weight").unwrap_or(tensor));
        Self { tensor, left: all.map(|stored| (stored.name, stored)).collect() }
    }

    pub fn dtype(&self, part: &str) -> Option<Dtype> {
        self.left.get(part_name(self.tensor, part).as_str()).map(|stored| stored.dtype)
    }

    fn optional(&mut self, part: &str) -> Option<Stored<'a>> {
        self.left.remove(part_name(self.tensor, part).as_str())
    }

    /// The first that is there.
    pub fn any(&mut self, parts: &[&str]) -> Result<Stored<'a>> {
        let found = parts.iter().find_map(|part| self.optional(part));
        found.ok_or_else(|| Error::MissingTensor(part_name(self.tensor, parts[0])))
    }

    pub fn required(&mut self, part: &str) -> Result<Stored<'a>> {
        self.any(&[part])
    }

    pub fn required_if(&mut self, is_required: bool, part: &str) -> Result<Option<Stored<'a>>> {
        if is_required { self.required(part).map(Some) } else { Ok(self.optional(part)) }
    }

    pub fn finish(self) -> Result<()> {
        match self.left.into_keys().find(|name| !IDLE.iter().any(|end| name.ends_with(end))) {
            Some(part) => Err(Error::StrayPart { name: self.tensor.into(), part: part.into() }),
            None => Ok(()),
        }
    }
}
