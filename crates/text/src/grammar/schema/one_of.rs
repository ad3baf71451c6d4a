//! A `oneOf` is enforced as an `anyOf`, where no value can be valid under two of its branches.

use super::Compiler;
use super::keywords::{Kind, Schemas};
use crate::Result;
use crate::grammar::refused;
use crate::json::Json;

impl<'a> Compiler<'a> {
    pub(super) fn require_disjoint(
        &mut self,
        beside: &Schemas<'a>,
        branches: &'a [Json],
    ) -> Result<()> {
        let mut earlier = Vec::new();
        for branch in branches {
            let own = self.known_of(beside, &[branch])?;
            for other in &earlier {
                if !self.are_disjoint(&own, other)? {
                    return Err(refused(
                        "`oneOf` needs branches that differ in their types or constants, or in those \
                         of a required property; use `anyOf`",
                    ));
                }
            }
            earlier.push(own);
        }
        Ok(())
    }

    /// Schemas that every valid value keeps to, also one that is too deep to be written.
    fn known_of(&mut self, beside: &Schemas<'a>, more: &[&'a Json]) -> Result<Schemas<'a>> {
        let outer = std::mem::take(&mut self.references);
        let known = self.gathering(beside.clone(), more, beside.clone(), |_, own| Ok(own));
        self.references = outer;
        known
    }

    fn are_disjoint(&mut self, one: &Schemas<'a>, other: &Schemas<'a>) -> Result<bool> {
        self.all.read(one.bytes + other.bytes)?;
        if exclude(one, other)? {
            return Ok(true);
        }
        if ![one.kinds()?, other.kinds()?].contains(&Some(vec![Kind::Object])) {
            return Ok(false);
        }
        for name in one.required()?.intersection(&other.required()?) {
            let mut known =
                |own: &Schemas<'a>| self.known_of(&Schemas::default(), &own.of_property(name));
            if exclude(&known(one)?, &known(other)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether their types or their constants rule each other out.
fn exclude(one: &Schemas, other: &Schemas) -> Result<bool> {
    let both = one.and(other);
    let kinds = both.kinds()?;
    let may_be = |value: &&Json| kinds.as_ref().is_none_or(|kinds| Kind::of(value).is_among(kinds));
    Ok(kinds == Some(vec![]) || both.constants()?.is_some_and(|all| !all.iter().any(may_be)))
}
