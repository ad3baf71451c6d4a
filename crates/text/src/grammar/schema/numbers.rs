//! The numbers of a schema. One with a bound has no exponent, and is compared digit by digit.

use derivre::ExprRef;

use super::keywords::{Kind, Schemas, not};
use crate::Result;
use crate::grammar::expressions::{Expressions, decimal};
use crate::json::Json;

const WHOLE: &str = "-?(0|[1-9][0-9]*)";
const FRACTION: &str = r"(\.[0-9]+)?";

pub(super) fn any(all: &Expressions) -> ExprRef {
    all.fixed(&format!("{WHOLE}{FRACTION}([eE][+-]?[0-9]{{1,2}})?"))
}

pub(super) fn of(all: &Expressions, schemas: &Schemas, kind: Kind) -> Result<ExprRef> {
    let mut rules = Vec::new();
    // At most b is not above b, and under b is not at least b.
    for (keyword, is_lower, or_equal) in [
        ("minimum", true, true),
        ("exclusiveMinimum", true, false),
        ("maximum", false, false),
        ("exclusiveMaximum", false, true),
    ] {
        for bound in schemas.each(keyword) {
            all.visit()?;
            let Json::Number(bound) = bound else { return Err(not(keyword, "a number")) };
            let above = above(all, &decimal(bound), or_equal);
            rules.push(if is_lower { above } else { all.not(above) });
        }
    }
    if rules.is_empty() {
        return Ok(if kind == Kind::Integer { all.fixed(WHOLE) } else { any(all) });
    }
    let fraction = if kind == Kind::Integer { "" } else { FRACTION };
    rules.extend([all.fixed(&format!("{WHOLE}{fraction}")), all.not(all.fixed(r"-0(\.0+)?"))]);
    Ok(all.and(&rules))
}

/// It is right for every number with no exponent, but for a zero with a sign.
fn above(all: &Expressions, bound: &str, or_equal: bool) -> ExprRef {
    let Some(magnitude) = bound.strip_prefix('-') else { return larger(all, bound, or_equal) };
    let smaller = all.not(larger(all, magnitude, !or_equal));
    all.or(&[all.fixed("[0-9][0-9.]*"), all.concat(&[all.literal("-"), smaller])])
}

/// The same for magnitudes.
fn larger(all: &Expressions, bound: &str, or_equal: bool) -> ExprRef {
    let (whole, fraction) = bound.split_once('.').unwrap_or((bound, ""));
    let digits = |count: usize| all.repeat(all.fixed("[0-9]"), count as u32, count as u32);
    // A number that has the bound's digits so far has a larger one here, or the same and is larger later.
    let from = |digit: u8, any_end: ExprRef, larger_end: ExprRef| {
        let larger: Vec<_> =
            (digit + 1..=b'9').map(|own| all.literal(&char::from(own).to_string())).collect();
        let same = all.literal(&char::from(digit).to_string());
        all.or(&[all.concat(&[all.or(&larger), any_end]), all.concat(&[same, larger_end])])
    };
    let mut end = all.fixed(if or_equal { "[0-9]*" } else { "0*[1-9][0-9]*" });
    for digit in fraction.bytes().rev() {
        end = from(digit, all.fixed("[0-9]*"), end);
    }
    end = all.concat(&[all.literal("."), end]);
    if or_equal && fraction.is_empty() {
        end = all.optional(end);
    }
    for (after, digit) in whole.bytes().rev().enumerate() {
        end = from(digit, all.concat(&[digits(after), all.fixed(FRACTION)]), end);
    }
    all.or(&[end, all.concat(&[digits(whole.len() + 1), all.fixed("[0-9.]*")])])
}
