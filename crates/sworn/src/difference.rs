//! Says where what was proven differs from what was expected. A proof's text is a stranger's, so
//! it is never quoted.

use std::fmt::{Debug, Display};

use crate::{Error, Rejection, Result};

/// `name` is what to call the expected text.
pub(crate) fn between_texts(proven: &str, expected: &str, name: &str) -> Option<String> {
    let place = between("byte", proven.as_bytes(), expected.as_bytes())?;
    Some(place + &editors_hint(proven, expected, name))
}

/// Names the differences that saving a text in an editor makes, and that nobody can see.
pub(crate) fn editors_hint(proven: &str, expected: &str, name: &str) -> String {
    let only_expected = |has: fn(&str) -> bool| has(expected) && !has(proven);
    let hint = if only_expected(|text| text.starts_with('\u{feff}')) {
        "starts with a byte-order mark"
    } else if only_expected(|text| text.ends_with('\n')) {
        "ends with a line break"
    } else if only_expected(|text| text.contains("\r\n")) {
        "has CRLF line breaks"
    } else {
        return String::new();
    };
    format!("; only {name} {hint}")
}

pub(crate) fn between<T: PartialEq>(unit: &str, proven: &[T], expected: &[T]) -> Option<String> {
    let (has, wanted) = (proven.len(), expected.len());
    match proven.iter().zip(expected).position(|(proven, expected)| proven != expected) {
        Some(at) => Some(format!("they differ at {unit} {}", at + 1)),
        None => (has != wanted).then(|| format!("it has {has} {unit}s, not {wanted}")),
    }
}

pub(crate) fn same<T: PartialEq + Debug>(part: &'static str, proven: T, expected: T) -> Result<()> {
    agree(part, (proven != expected).then(|| format!("it is {proven:?}, not {expected:?}")))
}

pub(crate) fn agree(part: &'static str, difference: Option<String>) -> Result<()> {
    difference.map_or(Ok(()), |difference| Err(unexpected(part, difference)))
}

pub(crate) fn unexpected(part: &'static str, difference: impl Display) -> Error {
    Rejection::Unexpected { part, difference: difference.to_string() }.into()
}
