//! The arrays and the objects of a schema.

use derivre::ExprRef;
use indexmap::IndexSet;

use super::Compiler;
use super::keywords::{Schemas, not};
use crate::Result;
use crate::grammar::expressions::fewer;
use crate::grammar::refused;
use crate::json::Json;

impl<'a> Compiler<'a> {
    pub(super) fn array(&mut self, schemas: &Schemas<'a>) -> Result<ExprRef> {
        let (all, (least, most)) = (self.all, schemas.limits("minItems", "maxItems")?);
        let shapes = schemas.each.iter().map(|schema| shape(schema)).collect::<Result<Vec<_>>>()?;
        let firsts =
            shapes.iter().map(|(firsts, _)| firsts.len() as u32).fold(0, u32::max).min(most);
        let mut item = |at: u32| {
            let own = shapes.iter().filter_map(|(firsts, rest)| firsts.get(at as usize).or(*rest));
            self.value(&own.collect::<Vec<_>>())
        };
        if firsts == 0 {
            return Ok(all.between("[", all.list(item(0)?, all.comma(), least, most), "]"));
        }
        let later = all.concat(&[all.comma(), item(firsts)?]);
        let mut tail = all.repeat(later, least.saturating_sub(firsts), fewer(most, firsts));
        for at in (0..firsts).rev() {
            let comma = if at == 0 { ExprRef::EMPTY_STRING } else { all.comma() };
            let from_here = all.concat(&[comma, item(at)?, tail]);
            tail = if at < least { from_here } else { all.optional(from_here) };
        }
        Ok(all.between("[", tail, "]"))
    }

    /// Named properties come in their order, and then any others.
    pub(super) fn object(&mut self, schemas: &Schemas<'a>) -> Result<ExprRef> {
        let (all, required, mut names) = (self.all, schemas.required()?, IndexSet::new());
        for properties in schemas.each("properties") {
            let properties =
                properties.as_object().ok_or_else(|| not("properties", "an object"))?;
            names.extend(properties.keys().map(String::as_str));
        }
        names.extend(&required);
        let of_names: Vec<_> = schemas.each("propertyNames").collect();
        if !all.is_json() {
            if !of_names.is_empty() {
                return Err(refused("`propertyNames` cannot be enforced in this model's calls"));
            }
            // Gemma's template sorts them, so that is the order in which the model writes them.
            names.sort_by_cached_key(|name| name.to_ascii_lowercase());
        }
        let key_rule = (!of_names.is_empty()).then(|| self.value(&of_names)).transpose()?;
        let key = |texts| all.and(&Vec::from_iter([texts].into_iter().chain(key_rule)));

        // A schema that lists properties gets no others, unless it speaks of them.
        let of_others: Vec<_> = schemas.each("additionalProperties").collect();
        let mut other = ExprRef::NO_MATCH;
        if !of_others.is_empty() || schemas.each("properties").next().is_none() {
            let taken: Vec<_> = names.iter().map(|name| all.key(name)).collect();
            let unnamed = all.and(&[all.any_key(), all.not(all.or(&taken))]);
            other = all.pair(key(unnamed), self.value(&of_others)?);
        }
        // The members from here on, at the object's start and after another.
        let mut at_start = all.list(other, all.comma(), 0, u32::MAX);
        let mut later = all.repeat(all.concat(&[all.comma(), other]), 0, u32::MAX);
        for name in names.into_iter().rev() {
            let member = all.pair(key(all.key(name)), self.value(&schemas.of_property(name))?);
            let (with, after_comma) =
                (all.concat(&[member, later]), all.concat(&[all.comma(), member]));
            (at_start, later) = match required.contains(name) {
                true => (with, all.concat(&[after_comma, later])),
                false => {
                    (all.or(&[with, at_start]), all.concat(&[all.optional(after_comma), later]))
                }
            };
        }
        Ok(all.between("{", at_start, "}"))
    }
}

/// The schemas of an array's first items, and that of the rest, in the words of either draft.
fn shape(schema: &Json) -> Result<(&[Json], Option<&Json>)> {
    match (schema.get("prefixItems"), schema.get("items")) {
        (None, Some(Json::Array(firsts))) => Ok((firsts, schema.get("additionalItems"))),
        (Some(Json::Array(firsts)), rest) => Ok((firsts, rest)),
        (None, rest) => Ok((&[], rest)),
        (Some(_), _) => Err(not("prefixItems", "a list")),
    }
}
