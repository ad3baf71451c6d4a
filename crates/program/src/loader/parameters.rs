//! Checks sizes and widths. The widths' limits are what keeps each relation from wrapping.

use std::collections::HashSet;

use super::{Checked, limits, require};
use crate::{DeltaRule, Graph, Node, Op, Program, Range, Stage, Table, Version};

pub(super) fn check_graph(graph: &Graph) -> Checked {
    require(graph.axes.len() <= limits::AXES, "has too many axes")?;
    let is_length = |len: &usize| (1..=limits::AXIS_LEN).contains(len);
    require(graph.axes.iter().all(is_length), "has an empty or too long axis")?;
    require(graph.tables.len() <= limits::TABLES, "has too many tables")?;
    graph.tables.iter().try_for_each(check_table)?;
    require(graph.kinds.len() <= limits::KINDS, "has too many kinds of stage")?;
    require(
        graph.kinds.iter().all(|kind| kind.nodes.len() <= limits::NODES),
        "has too many nodes",
    )?;
    if graph.is_model() { check_model(graph) } else { check_tensor_program(graph) }
}

fn check_tensor_program(graph: &Graph) -> Checked {
    let stage = Stage { window: None, ..graph.kinds.first().cloned().unwrap_or_default() };
    let plain = Graph::of_tensors(graph.axes.clone(), graph.tables.clone(), stage);
    require(*graph == plain, "has no context, and is no tensor program")
}

/// Values are given and read by name, so a name must mean one tensor.
pub(super) fn check_ports(program: &Program) -> Checked {
    let ports = program.ports();
    let names: HashSet<_> = ports.iter().map(|port| port.name).collect();
    require(names.len() == ports.len(), "gives two inputs or outputs one name")?;
    require(program.public_entries() <= limits::PUBLIC_ENTRIES, "has too many public entries")
}

fn check_model(graph: &Graph) -> Checked {
    require((2..=limits::CONTEXT).contains(&graph.context), "has a context out of bounds")?;
    require(graph.stages.len() <= limits::STAGES, "has too many stages")?;
    let [embedding, blocks @ .., head] = &graph.stages[..] else {
        return Err("lacks an embedding or a head");
    };
    let is_shared = embedding == head || blocks.contains(embedding) || blocks.contains(head);
    require(!is_shared, "uses the embedding's or the head's kind twice")?;
    require(graph.stages.iter().all(|kind| *kind < graph.kinds.len()), "has a stage of no kind")?;
    require((0..graph.kinds.len()).all(|kind| graph.stages.contains(&kind)), "has an unused kind")?;
    let mut windows = graph.kinds.iter().filter_map(|kind| kind.window);
    require(windows.all(|len| (1..graph.context).contains(&len)), "has a window out of bounds")?;
    require(graph.logit_fraction_bits <= limits::LOGIT_FRACTION_BITS, "has too fine logits")?;
    require(
        graph.logit_gap_bits <= limits::LOGIT_GAP_BITS,
        "has a range so wide that it could wrap",
    )
}

fn check_table(table: &Table) -> Checked {
    require((1..=limits::TABLE_BITS).contains(&table.bits), "has a table out of bounds")?;
    let room = (1usize << table.bits).saturating_sub(table.first_stored);
    require((1..=room).contains(&table.values.len()), "has a table whose rows do not fit it")?;
    let last = table.row((1 << table.bits) - 1);
    require(i32::try_from(last).is_ok(), "has a table whose slope leaves 32 bits")
}

pub(super) fn check_node(graph: &Graph, version: Version, stage: &Stage, node: &Node) -> Checked {
    let is_printable = node.name.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    require(node.name.len() <= limits::NAME_BYTES && is_printable, "has a long or odd name")?;
    match node.op {
        Op::Rotation(ref rotation) => {
            require(rotation.frequencies.len() <= limits::FREQUENCIES, "has too many frequencies")?;
            require(rotation.fraction_bits <= limits::ROTATION_FRACTION_BITS, "is too precise")
        }
        Op::Linear { ref terms, .. } => require(terms.len() <= limits::TERMS, "has too many terms"),
        Op::Shift { bits, result, .. } => width(bits).and(width(result.bits)),
        Op::Divide { divisor, result, .. } => {
            require((1..=1 << 62).contains(&divisor), "has a divisor out of bounds")?;
            width(result.bits)
        }
        Op::Table { table, .. } => require(table < graph.tables.len(), "has no such table"),
        Op::BelowMax { bits, .. } => width(bits),
        Op::Decay { dropped_bits, index_bits, decay, .. } => {
            require(version > Version::One, "is an operation that version 1 lacks")?;
            let is_within = dropped_bits <= limits::DECAY_DROPPED_BITS
                && (1..=limits::TABLE_BITS).contains(&index_bits)
                && limits::DECAY_RATES.contains(&decay.rate)
                && (1..=limits::DECAY_VALUE_BITS).contains(&decay.value_bits);
            require(is_within, "has a decay out of bounds")
        }
        Op::Top(x) => {
            let is_decay = matches!(stage.nodes.get(x), Some(Node { op: Op::Decay { .. }, .. }));
            require(is_decay, "needs a decay")
        }
        Op::TopK { bits, .. } => {
            require(version > Version::One, "is an operation that version 1 lacks")?;
            require((1..=limits::TOP_K_BITS).contains(&bits), "has a top-k out of bounds")
        }
        Op::Recent { .. } => {
            require(version > Version::One, "is an operation that version 1 lacks")
        }
        Op::DeltaRule(ref rule) => {
            require(version > Version::One, "is an operation that version 1 lacks")?;
            let is_first = stage.delta_rule().is_some_and(|first| std::ptr::eq(first, rule));
            require(is_first, "is its stage's second delta rule")?;
            check_delta_rule(graph, rule)
        }
        Op::Reciprocal { numerator, x_bits, result_bits, .. } => {
            check_numerator(numerator).and(width(x_bits)).and(width(result_bits))
        }
        Op::InverseRoot { numerator, x_bits, result_bits, .. } => {
            require(result_bits <= limits::ROOT_BITS, "has a root so wide that it could wrap")?;
            check_numerator(numerator).and(width(x_bits))
        }
        Op::Public { range, .. } | Op::Private { range, .. } => {
            require(range.bits <= 63 + u32::from(range.signed), "is wider than 64 bits")
        }
        Op::Input
        | Op::Output(_)
        | Op::View { .. }
        | Op::Triangle(_)
        | Op::Weight { .. }
        | Op::Constant { .. }
        | Op::Embed { .. }
        | Op::Earlier(_)
        | Op::Einsum { .. }
        | Op::Sum(_) => Ok(()),
    }
}

fn check_delta_rule(graph: &Graph, rule: &DeltaRule) -> Checked {
    let table = graph.tables.get(rule.table).ok_or("has no such table")?;
    let (weights, last) =
        (Range::signed(limits::WEIGHT_BITS + 1), table.row((1 << table.bits) - 1));
    let mut rows = table.values.iter().map(|value| i64::from(*value)).chain([last]);
    require(rows.all(|row| weights.interval().contains(row.into())), "has too large a weight")?;
    let is_within = (1..=limits::CHUNK).contains(&rule.chunk)
        && rule.key_bits <= limits::KEY_BITS
        && rule.weight_bits <= limits::WEIGHT_BITS
        && rule.clock_bits <= limits::CLOCK_BITS
        && rule.range.signed
        && (1..=limits::STATE_BITS).contains(&rule.range.bits);
    require(is_within, "has a delta rule out of bounds")
}

fn width(bits: u32) -> Checked {
    require(bits <= limits::WIDTH_BITS, "has a range so wide that it could wrap")
}

fn check_numerator(numerator: i128) -> Checked {
    require((1..1 << limits::NUMERATOR_BITS).contains(&numerator), "has a numerator out of bounds")
}
