//! The keywords of schemas that must all hold. Each is enforced, or asserts nothing, or is refused.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::grammar::expressions::decimal;
use crate::grammar::refused;
use crate::json::{Json, excerpt};
use crate::{Error, Result};

const ANNOTATIONS: &str = "$comment $defs $schema contentEncoding contentMediaType contentSchema default \
                           definitions deprecated description discriminator example examples readOnly \
                           title writeOnly";
const OF_ALL_KINDS: &str = "$ref allOf anyOf const enum oneOf type";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// With its name, and the keywords that are about it.
const KINDS: [(Kind, &str, &str); 7] = [
    (Kind::Null, "null", ""),
    (Kind::Boolean, "boolean", ""),
    (Kind::Integer, "integer", ""),
    (Kind::Number, "number", "exclusiveMaximum exclusiveMinimum maximum minimum"),
    (Kind::String, "string", "format maxLength minLength pattern"),
    (Kind::Array, "array", "additionalItems items maxItems minItems prefixItems"),
    (Kind::Object, "object", "additionalProperties properties propertyNames required"),
];

impl Kind {
    pub fn of(value: &Json) -> Self {
        match value {
            Json::Null => Self::Null,
            Json::Bool(_) => Self::Boolean,
            Json::Number(number) if decimal(number).contains('.') => Self::Number,
            Json::Number(_) => Self::Integer,
            Json::String(_) => Self::String,
            Json::Array(_) => Self::Array,
            Json::Object(_) => Self::Object,
        }
    }

    pub fn widest(self) -> Self {
        if self == Self::Integer { Self::Number } else { self }
    }

    pub fn is_among(self, kinds: &[Self]) -> bool {
        kinds.contains(&self) || kinds.contains(&self.widest())
    }
}

#[derive(Clone, Default)]
pub(super) struct Schemas<'a> {
    pub each: Vec<&'a Json>,
    /// Each `anyOf` and `oneOf` whose branch is still to be chosen.
    pub choices: Vec<(&'static str, &'a [Json])>,
    /// About what it takes to read their keywords once, without the schemas in those.
    pub bytes: usize,
}

impl<'a> Schemas<'a> {
    /// Gives the schemas of its `allOf`, which are still to be added.
    pub fn add(&mut self, schema: &'a Json, is_root: bool) -> Result<&'a [Json]> {
        let keywords = match schema {
            Json::Bool(_) => return Ok(&[]),
            Json::Object(keywords) => keywords,
            _ => return Err(refused("a schema must be an object, true or false")),
        };
        let lists = [ANNOTATIONS, OF_ALL_KINDS].into_iter().chain(KINDS.map(|(.., own)| own));
        let is_known = |name: &str, value: &Json| match name {
            // Any other would move what a `$ref` means.
            "$id" => is_root,
            "uniqueItems" => *value == Json::Bool(false),
            _ => {
                name.starts_with("x-")
                    || lists.clone().flat_map(str::split_whitespace).any(|own| own == name)
            }
        };
        if let Some((name, _)) = keywords.iter().find(|(name, value)| !is_known(name, value)) {
            return Err(refused(format!("`{}` cannot be enforced; leave it out", excerpt(name))));
        }
        let list =
            |name| schema.get(name).map(|list| list.as_array().ok_or_else(|| not(name, "a list")));
        for name in ["anyOf", "oneOf"] {
            self.choices.extend(list(name).transpose()?.map(|branches| (name, branches)));
        }
        self.each.push(schema);
        self.bytes +=
            keywords.iter().map(|(name, value)| name.len() + size(name, value)).sum::<usize>();
        list("allOf").unwrap_or(Ok(&[]))
    }

    pub fn and(&self, other: &Self) -> Self {
        Self {
            each: [&self.each[..], &other.each].concat(),
            choices: vec![],
            bytes: self.bytes + other.bytes,
        }
    }

    /// What each has for this keyword.
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'a Json> {
        self.each.iter().filter_map(move |schema| schema.get(keyword))
    }

    /// The tightest limits on a count. `u32::MAX` is none.
    pub fn limits(&self, least: &str, most: &str) -> Result<(u32, u32)> {
        let counts = |keyword| {
            let count = |value: &Json| match value {
                Json::Number(count) => decimal(count).parse::<u64>().ok(),
                _ => None,
            };
            let count = |value| count(value).map(|count| count.min(u64::from(u32::MAX - 1)) as u32);
            let all = self.each(keyword).map(count).collect::<Option<Vec<_>>>();
            all.ok_or_else(|| not(keyword, "a count"))
        };
        Ok((
            counts(least)?.into_iter().fold(0, u32::max),
            counts(most)?.into_iter().fold(u32::MAX, u32::min),
        ))
    }

    /// Those that every `type` allows, if there is one.
    pub fn kinds(&self) -> Result<Option<Vec<Kind>>> {
        let mut common: Option<Vec<Kind>> = None;
        for given in self.each("type") {
            let names = given.as_array().unwrap_or(std::slice::from_ref(given));
            let kind = |name: &Json| {
                KINDS.iter().find(|own| Some(own.1) == name.as_str()).map(|own| own.0)
            };
            let own = names.iter().map(kind).collect::<Option<Vec<_>>>();
            let own = own.ok_or_else(|| not("type", "the name of one, or a list of names"))?;
            let before = common.unwrap_or_else(|| KINDS.map(|own| own.0).into());
            common = Some(before.into_iter().filter(|kind| kind.is_among(&own)).collect());
        }
        Ok(common)
    }

    /// Those that a keyword is about.
    pub fn implied_kinds(&self) -> Vec<Kind> {
        let is_used = |keyword| self.each(keyword).next().is_some();
        let implied = KINDS.iter().filter(|(.., own)| own.split_whitespace().any(is_used));
        implied.map(|own| own.0).collect()
    }

    /// The values that every `const` and `enum` allows, if there is one.
    pub fn constants(&self) -> Result<Option<Vec<&'a Json>>> {
        let lists =
            self.each("enum").map(|list| list.as_array().ok_or_else(|| not("enum", "a list")));
        let mut common: Option<Vec<&Json>> = None;
        for list in self.each("const").map(|one| Ok(std::slice::from_ref(one))).chain(lists) {
            let (list, before) =
                (list?, common.map(|all| HashSet::<_>::from_iter(all.into_iter().map(identity))));
            let is_common =
                |own: &&Json| before.as_ref().is_none_or(|all| all.contains(&identity(own)));
            common = Some(list.iter().filter(is_common).collect());
        }
        Ok(common)
    }

    pub fn required(&self) -> Result<IndexSet<&'a str>> {
        let names =
            |list: &'a Json| list.as_array()?.iter().map(Json::as_str).collect::<Option<Vec<_>>>();
        let lists = self.each("required").map(names).collect::<Option<Vec<_>>>();
        Ok(lists.ok_or_else(|| not("required", "a list of names"))?.into_iter().flatten().collect())
    }

    /// The schemas that a property of this name must keep to.
    pub fn of_property(&self, name: &str) -> Vec<&'a Json> {
        let of = |schema: &&'a Json| {
            schema
                .get("properties")
                .and_then(|all| all.get(name))
                .or(schema.get("additionalProperties"))
        };
        self.each.iter().filter_map(of).collect()
    }
}

fn size(keyword: &str, value: &Json) -> usize {
    const ITEM: usize = 16;
    ITEM + match (keyword, value) {
        ("$ref" | "const" | "enum" | "required" | "type", _) => value.to_string().len(),
        ("properties", Json::Object(all)) => all.keys().map(|name| ITEM + name.len()).sum(),
        _ => 0,
    }
}

/// The same for two values just if a schema takes them for equal, as it does 1 and 1.0.
fn identity(value: &Json) -> String {
    match value {
        Json::Number(number) => decimal(number),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(identity)).join(",")),
        Json::Object(entries) => {
            let member = |(key, item): (&String, _)| {
                format!("{}:{}", Json::from(key.as_str()), identity(item))
            };
            let mut members: Vec<_> = entries.iter().map(member).collect();
            members.sort_unstable();
            format!("{{{}}}", members.join(","))
        }
        scalar => scalar.to_string(),
    }
}

pub(super) fn not(keyword: &str, kind: &str) -> Error {
    refused(format!("`{keyword}` must be {kind}"))
}
