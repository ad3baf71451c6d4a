//! A setting of a quantisation, with the path that a refusal names it by.

use std::num::NonZero;

use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Result};

/// A group that no row outgrows.
pub(super) const WHOLE_ROW: usize = usize::MAX;

/// What is absent is null.
#[derive(Clone)]
pub(super) struct Field<'a> {
    file: &'static str,
    path: String,
    pub value: &'a Value,
}

impl<'a> Field<'a> {
    pub fn root(file: &'static str, value: &'a Value) -> Self {
        Self { file, path: String::new(), value }
    }

    pub fn get(&self, name: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            file: self.file,
            path: format!("{}{dot}{name}", self.path),
            value: &self.value[name],
        }
    }

    pub fn members(&self) -> Vec<Self> {
        self.value.as_object().into_iter().flatten().map(|(name, _)| self.get(name)).collect()
    }

    pub fn or(self, other: Self) -> Self {
        if self.value.is_null() { other } else { self }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_null() || self.value.as_object().is_some_and(|members| members.is_empty())
    }

    pub fn lowercase(&self) -> Option<String> {
        self.value.as_str().map(str::to_ascii_lowercase)
    }

    /// It may be absent, or one of these names in any case.
    pub fn allow(&self, names: &[&str]) -> Result<()> {
        let is_it =
            |name: &&str| self.value.as_str().is_some_and(|own| own.eq_ignore_ascii_case(name));
        if self.value.is_null() || names.iter().any(is_it) {
            return Ok(());
        }
        Err(self.refuse(&format!("it must be {}", names.join(" or "))))
    }

    /// It may be absent, empty or false.
    pub fn forbid(&self, cause: &str) -> Result<()> {
        if self.is_empty() || *self.value == false { Ok(()) } else { Err(self.refuse(cause)) }
    }

    /// How many columns share a scale.
    pub fn group(&self, default: usize) -> Result<usize> {
        match self.value.as_i64() {
            Some(-1) => Ok(WHOLE_ROW),
            Some(len @ 1..) => Ok(usize::try_from(len).unwrap_or(WHOLE_ROW)),
            _ if self.value.is_null() => Ok(default),
            _ => Err(self.refuse("it must be a positive integer, or -1 for a whole row")),
        }
    }

    /// How many rows and columns share a scale.
    pub fn block(&self) -> Result<Option<[usize; 2]>> {
        let block = Option::<[NonZero<usize>; 2]>::deserialize(self.value);
        let block = block.map_err(|_| self.refuse("it must be two positive integers"))?;
        Ok(block.map(|sides| sides.map(NonZero::get)))
    }

    pub fn refuse(&self, cause: &str) -> Error {
        let stated = match self.value {
            Value::Null => format!("lacks `{}`", self.path),
            Value::Object(_) => format!("has `{}`", self.path),
            value => format!("sets `{}` to {value}", self.path),
        };
        Error::Quantisation { file: self.file, stated, cause: cause.into() }
    }
}
