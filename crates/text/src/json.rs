//! JSON with one reading, and its keys in their order, which a template and a schema both see.
//!
//! Parsers differ on which value of a repeated key they keep, so that is an error. serde_json's own
//! values keep the order only under a Cargo feature, which any crate of a build can set.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// Twice the ids of the longest context. A value can take a hundred times its bytes.
const VALUES: usize = 1 << 19;

pub type Object = IndexMap<String, Json>;

/// A repeated key and too many values are errors of the category `Data`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

impl Json {
    pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// None if it is no object, or lacks the key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(entries) = self { Some(entries) } else { None }
    }

    /// How many lists and objects nest in it.
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(items) => 1 + items.iter().map(Self::depth).fold(0, usize::max),
            Self::Object(entries) => 1 + entries.values().map(Self::depth).fold(0, usize::max),
            _ => 0,
        }
    }

    /// Client libraries write a null or an empty list for what they lack.
    pub fn says_nothing(&self) -> bool {
        *self == Self::Null || self.as_array().is_some_and(<[_]>::is_empty)
    }
}

/// The start of a stranger's text, short enough for a message.
pub fn excerpt(text: &str) -> String {
    text.chars().take(300).collect()
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.into(),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(entries) => entries.into_iter().collect(),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Json {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: de::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Strict { values_left: &Cell::new(VALUES) }.deserialize(reader)
    }
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    values_left: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Json;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Json, D::Error> {
        let too_many = || de::Error::custom(format_args!("it has more than {VALUES} values"));
        self.values_left.set(self.values_left.get().checked_sub(1).ok_or_else(too_many)?);
        reader.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty => $variant:ident),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Json, E> {
            Ok(Json::$variant(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Json;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(
        visit_bool: bool => Bool, visit_i64: i64 => Number, visit_u64: u64 => Number,
        visit_str: &str => String
    );

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Json, E> {
        Number::from_f64(value).map(Json::Number).ok_or_else(|| E::custom("a number is not finite"))
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let items = std::iter::from_fn(|| items.next_element_seed(self).transpose());
        items.collect::<Result<_, _>>().map(Json::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Json, A::Error> {
        let mut object = Object::new();
        while let Some(key) = entries.next_key::<String>()? {
            if object.contains_key(&key) {
                let key = excerpt(&key);
                return Err(de::Error::custom(format_args!("the key {key:?} comes twice")));
            }
            object.insert(key, entries.next_value_seed(self)?);
        }
        Ok(Json::Object(object))
    }
}
