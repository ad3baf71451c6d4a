//! The JSON texts that are written for a schema. Each is valid under it, and not each valid one is
//! written: properties keep their order, white space is sparse and nesting is bounded.

mod containers;
mod keywords;
mod numbers;
mod one_of;
mod strings;

use derivre::ExprRef;
use keywords::{Kind, Schemas};

use super::expressions::Expressions;
use super::refused;
use crate::Result;
use crate::json::{Json, excerpt};

/// The containers that may nest in a value of which a schema says nothing. Each doubles the states.
const FREE_DEPTH: usize = 4;
/// How often one `$ref` is followed within itself.
const RECURSION: usize = 3;
/// It bounds the stack, and lets a stored grammar be parsed again.
const DEPTH: usize = 64;

/// It may start with a space, as the first token of a SentencePiece model does.
pub(super) fn of_value(all: &Expressions, root: &Json) -> Result<ExprRef> {
    let value = Compiler::new(all, root)?.value(&[root])?;
    Ok(all.concat(&[all.fixed(" ?"), value]))
}

/// Only its objects.
pub(super) fn of_object(all: &Expressions, root: &Json) -> Result<ExprRef> {
    let object = Json::object([("type", "object".into())]);
    let value = Compiler::new(all, root)?.value(&[root, &object])?;
    let is_possible = value != ExprRef::NO_MATCH;
    is_possible.then_some(value).ok_or_else(|| refused("no JSON object can be written"))
}

fn require_shallow(depth: usize) -> Result<()> {
    (depth <= DEPTH)
        .then_some(())
        .ok_or_else(|| refused(format!("it nests more than {DEPTH} deep")))
}

struct Compiler<'a> {
    all: &'a Expressions,
    root: &'a Json,
    /// The references that lead here.
    references: Vec<&'a str>,
    depth: usize,
    /// Any value.
    free: ExprRef,
}

impl<'a> Compiler<'a> {
    fn new(all: &'a Expressions, root: &'a Json) -> Result<Self> {
        require_shallow(root.depth())?;
        let scalar = all.or(&[strings::any(all), numbers::any(all), all.fixed("true|false|null")]);
        let nest = |inner, _| {
            let list = |item| all.list(item, all.comma(), 0, u32::MAX);
            let members = list(all.pair(all.any_key(), inner));
            all.or(&[scalar, all.between("[", list(inner), "]"), all.between("{", members, "}")])
        };
        Ok(Self {
            all,
            root,
            references: vec![],
            depth: 0,
            free: (0..FREE_DEPTH).fold(scalar, nest),
        })
    }

    /// The values that are valid under all of these.
    fn value(&mut self, schemas: &[&'a Json]) -> Result<ExprRef> {
        self.within(Schemas::default(), schemas)
    }

    /// The same, beside the schemas that are gathered already.
    fn within(&mut self, gathered: Schemas<'a>, more: &[&'a Json]) -> Result<ExprRef> {
        self.gathering(gathered, more, ExprRef::NO_MATCH, |this, mut schemas| {
            let Some((keyword, branches)) = schemas.choices.pop() else {
                return this.plain(&schemas);
            };
            if keyword == "oneOf" {
                this.require_disjoint(&schemas, branches)?;
            }
            let each = branches.iter().map(|branch| this.within(schemas.clone(), &[branch]));
            each.collect::<Result<Vec<_>>>().map(|each| this.all.or(&each))
        })
    }

    /// Adds schemas, with those that they refer to, and reads the result unless it has no value.
    fn gathering<T>(
        &mut self,
        mut schemas: Schemas<'a>,
        more: &[&'a Json],
        nothing: T,
        read: impl FnOnce(&mut Self, Schemas<'a>) -> Result<T>,
    ) -> Result<T> {
        require_shallow(self.depth)?;
        let (outer, mut waiting) =
            (self.references.len(), Vec::from_iter(more.iter().rev().copied()));
        self.all.read(schemas.bytes)?;
        while let Some(schema) = waiting.pop() {
            let is_root = std::ptr::eq(schema, self.root);
            let mut has_values = *schema != Json::Bool(false);
            waiting.extend(schemas.add(schema, is_root)?.iter().rev());
            self.all.read(schemas.bytes)?;
            if let Some(reference) = schema.get("$ref") {
                let (pointer, target) = self.resolve(reference)?;
                has_values =
                    self.references.iter().filter(|own| **own == pointer).count() < RECURSION;
                self.references.push(pointer);
                waiting.push(target);
            }
            if !has_values {
                self.references.truncate(outer);
                return Ok(nothing);
            }
        }
        self.depth += 1;
        let outcome = read(self, schemas);
        self.depth -= 1;
        self.references.truncate(outer);
        outcome
    }

    fn resolve(&self, reference: &'a Json) -> Result<(&'a str, &'a Json)> {
        let pointer = reference.as_str().unwrap_or_default();
        let step = |at: &'a Json, name: &str| match at.as_array() {
            Some(items) => items.get(name.parse::<u32>().ok()? as usize),
            None => at.get(&name.replace("~1", "/").replace("~0", "~")),
        };
        let path =
            pointer.strip_prefix('#').filter(|path| path.is_empty() || path.starts_with('/'));
        let target = path.and_then(|path| path.split('/').skip(1).try_fold(self.root, step));
        let missing = || refused(format!("the `$ref` {:?} names no part of it", excerpt(pointer)));
        target.map(|target| (pointer, target)).ok_or_else(missing)
    }

    /// Of schemas with no choice left.
    fn plain(&mut self, schemas: &Schemas<'a>) -> Result<ExprRef> {
        let (all, constants) = (self.all, schemas.constants()?);
        let of_kind = |kind| match kind {
            Kind::Null => Ok(all.literal("null")),
            Kind::Boolean => Ok(all.fixed("true|false")),
            Kind::Integer | Kind::Number => numbers::of(all, schemas, kind),
            Kind::String => strings::of(all, schemas),
            Kind::Array => self.array(schemas),
            Kind::Object => self.object(schemas),
        };
        // Without a type, the other keywords say which are meant.
        let kinds = schemas.kinds()?.unwrap_or_else(|| schemas.implied_kinds());
        let is_free = kinds.is_empty() && schemas.each("type").next().is_none();
        let typed = kinds.iter().copied().map(of_kind).collect::<Result<Vec<_>>>()?;
        let Some(constants) = constants else {
            return Ok(if is_free { self.free } else { all.or(&typed) });
        };
        let (implied, has_type) = (schemas.implied_kinds(), schemas.each("type").next().is_some());
        let (has_rule, typed) =
            (|value| implied.contains(&Kind::of(value).widest()), all.or(&typed));
        let constant = |value: &'a Json| {
            all.visit()?;
            let is_of_type = !has_type || Kind::of(value).is_among(&kinds);
            Ok(match (is_of_type, has_rule(value)) {
                (false, _) => ExprRef::NO_MATCH,
                (true, false) => all.json(value),
                (true, true) => all.and(&[all.json(value), typed]),
            })
        };
        Ok(all.or(&constants.into_iter().map(constant).collect::<Result<Vec<_>>>()?))
    }
}
