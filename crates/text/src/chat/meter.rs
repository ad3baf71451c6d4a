//! Makes each instruction of a template pay for its operands before it runs.
//!
//! Fuel pays for making a value, not for reading one. But values share their parts: 60 rounds of
//! `x = [x, x]` are cheap, and the result takes for ever to print or compare. A namespace can even
//! hold itself. So operands are weighed as if nothing were shared, within limits on their weight
//! and depth, and only plain data may go into a namespace.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use minijinja::machinery::Instruction;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value};

use super::portable;

/// A value weighs this much, plus its bytes or the weights of its parts.
const VALUE_WEIGHT: u64 = 64;
/// Changing the case of a text or escaping it is so much slower than copying it.
const DECODING: u64 = 16;
const OPERANDS_WEIGHT: u64 = 4 << 20;
const DEPTH: usize = 32;

/// Filters and methods that are known to read each argument once.
const LINEAR: [&str; 10] = [
    "default",
    "endswith",
    "find",
    "format",
    "get",
    "indent",
    "replace",
    "split",
    "startswith",
    "tojson",
];
/// Tests that look at no byte and no item.
const KIND_TESTS: [&str; 7] =
    ["defined", "iterable", "mapping", "none", "sequence", "string", "undefined"];

/// What an instruction pays. Each is a filter, from a list of the operands to the same reversed.
#[derive(Clone, Copy, PartialEq)]
enum Price {
    /// The sum of their weights.
    Sum,
    /// The same, but a list or a function is free as the first: at most its length or one item is read.
    Peek,
    /// The sum, and the first must be plain data.
    Store,
    /// The sum, and every other one must be a key.
    Pairs,
    /// The sum, and they must be a base and an exponent.
    Power,
    /// The sum, and all but the first are bounds.
    Slice,
    /// The sum, with each byte at the price of decoding it.
    Decode,
    /// That, and a reading of the others for each item of the first.
    PerItem,
    /// That, and the price of decoding the first for each value and byte of the others.
    Product,
}

/// In the order of the variants.
const FILTERS: [(Price, &str); 9] = [
    (Price::Sum, "#sum"),
    (Price::Peek, "#peek"),
    (Price::Store, "#store"),
    (Price::Pairs, "#pairs"),
    (Price::Power, "#power"),
    (Price::Slice, "#slice"),
    (Price::Decode, "#decode"),
    (Price::PerItem, "#per-item"),
    (Price::Product, "#product"),
];

/// Turns a lazy sequence into a list, since a chain of lazy ones has a depth that nothing shows.
const COLLECT: &str = "#collect";

impl Price {
    fn of(self, operands: &mut [Value]) -> Result<u64, Error> {
        match (self, &mut *operands) {
            (Self::Pairs, pairs) => pairs.iter().step_by(2).try_for_each(check_key)?,
            (Self::Power, [base, exponent]) => portable::check_power(base, exponent)?,
            (Self::Slice, [_, bounds @ ..]) => portable::clamp(bounds),
            _ => {}
        }
        let Some((first, others)) = operands.split_first() else { return Ok(0) };
        let mut all = Scale::default();
        if self != Self::Peek || !matches!(first.kind(), ValueKind::Seq | ValueKind::Plain) {
            all.add(first, 0)?;
        }
        if self == Self::Store && all.has_state {
            return Err(ErrorKind::InvalidOperation.into());
        }
        let head = all;
        others.iter().try_for_each(|operand| all.add(operand, 0))?;
        let others = (all.values - head.values) + (all.bytes - head.bytes);
        let items = || first.len().map_or(head.values, |len| len as u64);
        Ok(match self {
            Self::Sum | Self::Peek | Self::Store | Self::Pairs | Self::Power | Self::Slice => {
                all.weight(1)
            }
            Self::Decode => all.weight(DECODING),
            Self::PerItem => all.weight(DECODING) + VALUE_WEIGHT * items() * others,
            Self::Product => all.weight(DECODING) + head.weight(DECODING) * others,
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Scale {
    values: u64,
    bytes: u64,
    /// Whether it met a namespace, a loop or anything else that can lead to other values.
    has_state: bool,
}

impl Scale {
    fn weight(self, of_a_byte: u64) -> u64 {
        VALUE_WEIGHT * self.values + of_a_byte * self.bytes
    }

    fn add(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.values += 1;
        self.bytes += value.as_str().map_or(0, str::len) as u64;
        if self.weight(1) > OPERANDS_WEIGHT || depth > DEPTH {
            return Err(ErrorKind::OutOfFuel.into());
        }
        let Some(object) = value.as_object() else { return portable::check_number(value) };
        portable::check_printable(value)?;
        self.has_state |= !portable::is_dict(value) && value.kind() != ValueKind::Seq;
        if value.kind() == ValueKind::Map {
            return object.try_iter_pairs().into_iter().flatten().try_for_each(|(key, item)| {
                check_key(&key)?;
                [key, item].iter().try_for_each(|part| self.add(part, depth + 1))
            });
        }
        object.try_iter().into_iter().flatten().try_for_each(|part| self.add(&part, depth + 1))
    }
}

/// Other values can be chosen to share one hash, which makes a dictionary quadratic.
fn check_key(key: &Value) -> Result<(), Error> {
    let is_key = key.as_str().is_some() || key.as_i64().is_some();
    if is_key { Ok(()) } else { Err(ErrorKind::NonKey.into()) }
}

/// Adds the filters that [`filters`] names. They keep count of what is paid, and fail past `limit`.
pub(super) fn install(environment: &mut Environment, limit: u64) -> Arc<AtomicU64> {
    let paid = Arc::new(AtomicU64::new(0));
    for (price, name) in FILTERS {
        let paid = paid.clone();
        environment.add_filter(name, move |operands: &Value| {
            // An argument of the type `Vec<Value>` could not hold keyword arguments.
            let mut operands: Vec<_> = operands.try_iter()?.collect();
            let cost = price.of(&mut operands)?;
            if paid.fetch_add(cost, Ordering::Relaxed) + cost > limit {
                return Err(Error::from(ErrorKind::OutOfFuel));
            }
            operands.reverse();
            Ok(operands)
        });
    }
    environment.add_filter(COLLECT, |state: &State, results: Vec<Value>| {
        results.into_iter().map(|result| collect(state, result)).collect::<Result<Vec<_>, _>>()
    });
    paid
}

fn collect(state: &State, value: Value) -> Result<Value, Error> {
    let is_stored = value.is_tuple() || value.downcast_object_ref::<Vec<Value>>().is_some();
    if is_stored || !matches!(value.kind(), ValueKind::Iterable | ValueKind::Seq) {
        return Ok(value);
    }
    value.try_iter()?.map(|item| state.consume_fuel(1).map(|()| item)).collect()
}

/// The filters that an instruction's operands pass through, and then its result, each with its
/// count of values. None if the instruction is refused.
pub(super) fn filters(instruction: &Instruction) -> Option<[(&'static str, usize); 2]> {
    let (price, operands) = price(instruction)?;
    Some([(FILTERS[price as usize].1, operands), (COLLECT, may_be_lazy(instruction).into())])
}

/// The price, and how many operands it is for. None if the instruction is refused.
fn price(instruction: &Instruction) -> Option<(Price, usize)> {
    use Instruction::*;
    Some(match *instruction {
        // `loop.changed` keeps its argument, which could be the loop.
        CallMethod("changed", _) | PushAutoEscape | PopAutoEscape => return None,
        // It would divide by its count of arguments.
        CallMethod("cycle", Some(1)) => return None,
        // Their meaning depends on a Cargo feature of minijinja.
        CallFunction("super", _) | Lookup("self") => return None,
        // These are for `*arguments` and `**arguments`, as is a call with no count.
        MergeKwargs(_) | UnpackLists(_) | BuildTuple(None) => return None,
        EmitRaw(_) | StoreLocal(_) | Lookup(_) | GetAttr(_) | LoadConst(_) | BuildList(None)
        | PushWith | Iterate(_) | PushDidNotIterate | PopFrame | PopLoopFrame | Jump(_)
        | BeginCapture(_) | EndCapture | DupTop | DiscardTop | Swap | BuildMacro(..) | Return
        | IsUndefined | Enclose(_) | GetClosure => (Price::Sum, 0),
        Not | JumpIfFalse(_) | JumpIfFalseOrPop(_) | JumpIfTrueOrPop(_) | PushLoop(_)
        | FastRecurse => (Price::Peek, 1),
        ApplyFilter("length" | "count", count, _) => (Price::Peek, count?.into()),
        GetItem => (Price::Peek, 2),
        Slice => (Price::Slice, 4),
        Pow => (Price::Power, 2),
        SetAttr(_) => (Price::Store, 2),
        Emit | Neg | UnpackList(_) => (Price::Sum, 1),
        Add | Sub | Mul | Div | IntDiv | Rem | StringConcat | Eq | Ne | Gt | Gte | Lt | Lte => {
            (Price::Sum, 2)
        }
        In | CompareAndPreserve(_) => (Price::Decode, 2),
        BuildList(Some(count)) | BuildTuple(Some(count)) => (Price::Sum, count),
        BuildMap(pairs) | BuildKwargs(pairs) => (Price::Pairs, 2 * pairs),
        PerformTest(name, Some(1), _) if KIND_TESTS.contains(&name) => (Price::Sum, 0),
        ApplyFilter("select" | "reject" | "selectattr" | "rejectattr", count, _) => {
            (Price::PerItem, count?.into())
        }
        PerformTest(_, count, _) | CallFunction(_, count) | CallObject(count) => {
            (Price::Decode, count?.into())
        }
        ApplyFilter(name, count, _) | CallMethod(name, count) => {
            (if LINEAR.contains(&name) { Price::Decode } else { Price::Product }, count?.into())
        }
        #[allow(unreachable_patterns, reason = "another crate can turn on minijinja's features")]
        _ => return None,
    })
}

fn may_be_lazy(instruction: &Instruction) -> bool {
    use Instruction::*;
    matches!(
        instruction,
        Add | Mul | Slice | ApplyFilter(..) | CallFunction(..) | CallMethod(..) | CallObject(_)
    )
}
