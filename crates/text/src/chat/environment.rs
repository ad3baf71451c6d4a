//! The Jinja that transformers gives a chat template, less what has no bounded cost.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value};

use super::{json, portable, source};
use crate::json::excerpt;

/// An instruction takes one, and so do 64 bytes of new data.
pub(super) const FUEL: u64 = 1 << 22;
const RECURSION: usize = 100;

/// They sort, or are quadratic, or a number sets their result's size, or Jinja does not have them.
const REMOVED_FILTERS: &str = "batch chain groupby max min pprint round slice sort sum unique zip";

/// What a template says through `raise_exception`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Raised(String);

pub(super) fn new<'source>() -> Environment<'source> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(RECURSION);
    portable::install(&mut environment);
    environment.add_global(source::ONE, 1);
    environment.remove_global("debug");
    REMOVED_FILTERS.split(' ').for_each(|name| environment.remove_filter(name));

    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("dictsort", dictsort);
    environment.add_filter("format", format);
    environment.add_filter("tojson", json::tojson);
    environment.add_filter("trim", |value: Value, characters: Option<&str>| {
        let is_stripped = |next| characters.map_or(is_space(next), |all| all.contains(next));
        value.to_string().trim_matches(is_stripped).to_owned()
    });
    environment.add_test("iterable", is_iterable);
    environment.add_test("sequence", is_iterable);
    environment.set_unknown_method_callback(method);
    environment
}

fn method(state: &mut State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    let mut args = args.to_vec();
    portable::prepare_method(value, name, &mut args)?;
    match (value.as_str(), name, args.as_slice()) {
        (_, "format", _) => Err(ErrorKind::UnknownMethod.into()),
        (Some(text), "strip", []) => Ok(text.trim_matches(is_space).into()),
        (Some(text), "lstrip", []) => Ok(text.trim_start_matches(is_space).into()),
        (Some(text), "rstrip", []) => Ok(text.trim_end_matches(is_space).into()),
        _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, name, &args),
    }
}

/// Jinja's, with no argument and only texts as keys. It ignores case, and keeps the order of ties.
fn dictsort(state: &State, dictionary: &Value) -> Result<Vec<Value>, Error> {
    let object = dictionary.as_object().filter(|_| portable::is_dict(dictionary));
    let pairs = object.and_then(|object| object.try_iter_pairs());
    let keyed = pairs.ok_or(ErrorKind::InvalidOperation)?.map(|(key, item)| {
        // A pair is three values, and takes part in up to 15 comparisons.
        state.consume_fuel(4)?;
        portable::check_letters(&mut [key.clone()])?;
        let lowercase = key.as_str().ok_or(ErrorKind::InvalidOperation)?.to_lowercase();
        Ok((lowercase, Value::from((key, item))))
    });
    let mut keyed = keyed.collect::<Result<Vec<_>, Error>>()?;
    keyed.sort_by(|left, right| left.0.cmp(&right.0));
    Ok(keyed.into_iter().map(|(_, pair)| pair).collect())
}

/// With `%s` alone, since a width would set the result's size.
fn format(form: &str, values: Rest<Value>) -> Result<String, Error> {
    let parts: Vec<_> = form.split("%s").collect();
    if parts.len() != values.len() + 1 || parts.iter().any(|part| part.contains('%')) {
        return Err(ErrorKind::InvalidOperation.into());
    }
    let values = values.iter().map(Value::to_string).chain([String::new()]);
    Ok(parts.into_iter().zip(values).map(|(part, value)| part.to_owned() + &value).collect())
}

/// Python counts ASCII's four separators too.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

/// As in Python, `none` is not.
fn is_iterable(value: &Value) -> bool {
    use ValueKind::{Iterable, Map, Seq, String, Undefined};
    matches!(value.kind(), Iterable | Map | Seq | String | Undefined)
}

fn raise_exception(reason: Value) -> Result<Value, Error> {
    let reason = excerpt(&reason.to_string());
    Err(Error::from(ErrorKind::InvalidOperation).with_source(Raised(reason)))
}

/// It is always the start of 26 July 2024, the day that Llama 3's templates use without a clock.
/// A real clock would make proofs expire, and a date of the prover's choice could steer an answer.
fn strftime_now(format: &str) -> Result<String, Error> {
    let (mut text, mut characters) = (String::new(), format.chars());
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        let mut flagged = characters.next();
        let is_unpadded = flagged == Some('-');
        if is_unpadded {
            flagged = characters.next();
        }
        let field = flagged.and_then(date_field).ok_or(ErrorKind::InvalidOperation)?;
        text += field.strip_prefix('0').filter(|_| is_unpadded).unwrap_or(field);
    }
    Ok(text)
}

fn date_field(directive: char) -> Option<&'static str> {
    Some(match directive {
        'Y' => "2024",
        'y' => "24",
        'm' => "07",
        'B' => "July",
        'b' => "Jul",
        'd' | 'e' => "26",
        'j' => "208",
        'A' => "Friday",
        'a' => "Fri",
        'H' | 'M' | 'S' => "00",
        'I' => "12",
        'p' => "AM",
        'F' => "2024-07-26",
        'T' => "00:00:00",
        'z' | 'Z' => "",
        '%' => "%",
        _ => return None,
    })
}
