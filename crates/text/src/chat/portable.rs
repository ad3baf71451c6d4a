//! Keeps a template from what differs between processes, machines or builds.
//!
//! | in minijinja | would differ by | so |
//! |---|---|---|
//! | an integer past 2^53 can equal a float with another hash | process | no operand is that large |
//! | a NaN is ordered by its sign | processor | every operand is finite |
//! | a power of a float is the C library's | system | powers are of integers |
//! | slices, `split`, `range` and attribute paths count in words | word size | all fit 32 bits |
//! | letters have the compiler's case and class | compiler | only settled ones are asked |
//! | a function prints as its Rust type, or does not | Cargo features | none is an operand |
//! | `sameas` compares the addresses of a loop's methods | optimiser | it takes only data |

use indexmap::IndexMap;
use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters, functions, tests};

use crate::tokenizer::unicode;

/// Up to here, integers and floats convert exactly.
const NUMBERS: u128 = 1 << 53;
/// Longer than any operand, and three such numbers add up within 32 bits.
const SIZES: i64 = 1 << 29;

/// The methods of a text that read its characters' case or class.
const UNICODE_METHODS: &str =
    "capitalize isalnum isalpha isdigit islower isnumeric isupper lower title upper";

/// What a template did that has no one result.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unportable(&'static str);

fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    let refusal = || Error::from(ErrorKind::InvalidOperation).with_source(Unportable(otherwise));
    holds.then_some(()).ok_or_else(refusal)
}

/// For each literal, and for each operand and part of one.
pub(super) fn check_number(value: &Value) -> Result<(), Error> {
    let is_exact = if value.is_integer() {
        i128::try_from(value.clone()).is_ok_and(|integer| integer.unsigned_abs() <= NUMBERS)
    } else {
        !value.is_number() || f64::try_from(value.clone())?.abs() <= NUMBERS as f64
    };
    require(is_exact, "a number that is not within ±2^53")
}

pub(super) fn check_printable(value: &Value) -> Result<(), Error> {
    require(value.kind() != ValueKind::Plain, "a function as a value")
}

pub(super) fn check_power(base: &Value, exponent: &Value) -> Result<(), Error> {
    let is_whole = base.is_integer() && exponent.is_integer() && *exponent >= Value::from(0);
    require(is_whole, "a power with a float or a negative exponent")
}

/// Brings each bound or count within 32 bits. No text or list is long enough to notice.
pub(super) fn clamp(sizes: &mut [Value]) {
    for size in sizes {
        if let Some(large) = size.as_i64().filter(|size| !(-SIZES..=SIZES).contains(size)) {
            *size = large.clamp(-SIZES, SIZES).into();
        }
    }
}

pub(super) fn prepare_method(value: &Value, name: &str, args: &mut [Value]) -> Result<(), Error> {
    if name == "split" {
        clamp(args);
    }
    if UNICODE_METHODS.split(' ').any(|method| method == name) {
        check_letters(&mut [value.clone()])?;
    }
    Ok(())
}

/// Guards the functions themselves, since `map` and `select` call them by name.
pub(super) fn install(environment: &mut Environment) {
    let guarded_filters: [(_, _, Guard); 9] = [
        ("capitalize", Value::from_function(filters::capitalize), check_letters),
        ("lower", Value::from_function(filters::lower), check_letters),
        ("title", Value::from_function(filters::title), check_letters),
        ("upper", Value::from_function(filters::upper), check_letters),
        ("join", Value::from_function(filters::join), |args| check_paths(args, Some(2))),
        ("map", Value::from_function(filters::map), |args| check_paths(args, None)),
        ("rejectattr", Value::from_function(filters::rejectattr), |args| {
            check_paths(args, Some(1))
        }),
        ("selectattr", Value::from_function(filters::selectattr), |args| {
            check_paths(args, Some(1))
        }),
        ("split", Value::from_function(filters::split), |args| {
            clamp(args);
            Ok(())
        }),
    ];
    for (name, filter, guard) in guarded_filters {
        environment.add_filter(name, guarded(filter, guard));
    }
    environment.add_test("lower", guarded(Value::from_function(tests::is_lower), check_letters));
    environment.add_test("upper", guarded(Value::from_function(tests::is_upper), check_letters));
    environment.add_test("sameas", guarded(Value::from_function(tests::is_sameas), check_data));
    environment.add_function("range", guarded(Value::from_function(functions::range), check_range));
    // It exists only under a Cargo feature.
    environment.remove_filter("urlencode");
}

type Guard = fn(&mut [Value]) -> Result<(), Error>;

fn guarded(
    function: Value,
    guard: Guard,
) -> impl Fn(&mut State, Rest<ValueOrKwargs>) -> Result<Value, Error> {
    move |state, args| {
        let mut args = args.into_values();
        guard(&mut args)?;
        function.call(state, &args)
    }
}

pub(super) fn check_letters(args: &mut [Value]) -> Result<(), Error> {
    let is_settled = args.iter().all(|text| unicode::is_settled(&text.to_string()));
    require(is_settled, "the case or class of a character that is new or changed since Unicode 16")
}

/// A part of a path, such as `a.0`, is an index if it fits a word, and otherwise a name.
fn check_paths(args: &[Value], position: Option<usize>) -> Result<(), Error> {
    let named = args.last().filter(|last| last.is_kwargs()).map(|last| last.get_attr("attribute"));
    let named = named.transpose()?;
    let is_wide = |part: &str| part.parse::<u64>().is_ok() && part.parse::<u32>().is_err();
    let mut paths = position.and_then(|at| args.get(at)).into_iter().chain(&named);
    require(!paths.any(|path| path.to_string().split('.').any(is_wide)), "an index past 32 bits")
}

fn check_range(args: &mut [Value]) -> Result<(), Error> {
    let fit = args.iter().filter_map(Value::as_i64).all(|size| (-SIZES..=SIZES).contains(&size));
    require(fit, "a range that is not within ±2^29")
}

fn check_data(args: &mut [Value]) -> Result<(), Error> {
    let is_data = |value: &Value| value.kind() != ValueKind::Map || is_dict(value);
    require(args.iter().any(is_data), "`sameas` between loops, macros or namespaces")
}

pub(super) fn is_dict(value: &Value) -> bool {
    value.downcast_object_ref::<IndexMap<Value, Value>>().is_some()
}
