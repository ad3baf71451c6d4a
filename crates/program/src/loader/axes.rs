//! Infers each node's axes. These rules are what makes a program causal: row i can meet other
//! rows only as the `EARLIER` axis of pairs or within an operation that looks back, and nothing
//! removes or reorders `TOKEN`.

use sworn_math::{Axis, MAX_RANK, variables_for};

use super::{Checked, Role, limits, require};
use crate::{DeltaRule, Graph, Op, RowId, Stage};

const TOKEN: Axis = Axis::TOKEN;
const EARLIER: Axis = Axis::EARLIER;

pub(super) fn fixed_len(graph: &Graph, axis: Axis) -> Checked<usize> {
    let index = usize::from(axis.0).checked_sub(2).ok_or("has a token axis where none can be")?;
    graph.axes.get(index).copied().ok_or("has an axis that does not exist")
}

pub(super) fn infer(graph: &Graph, role: Role, op: &Op, known: &[Vec<Axis>]) -> Checked<Vec<Axis>> {
    for (place, operand) in op.operands().into_iter().enumerate() {
        let axes = known.get(operand).ok_or("reads a node that does not come before it")?;
        let may_be_earlier = matches!(op, Op::Einsum { left, .. }
            if place == 1 && known[*left].contains(&TOKEN));
        require(axes[0] != EARLIER || may_be_earlier, "reads earlier rows outside a pair")?;
    }
    let sees_other_rows = matches!(
        op,
        Op::Embed { .. } | Op::Rotation(_) | Op::Earlier(_) | Op::Recent { .. } | Op::DeltaRule(_)
    );
    require(role != Role::Head || !sees_other_rows, "is in the head but is not row by row")?;
    let needs_tokens = sees_other_rows || *op == Op::Input;
    require(role != Role::Tensors || !needs_tokens, "needs tokens, which only a model has")?;
    let is_for_tensors = matches!(
        op,
        Op::Public { .. } | Op::Private { .. } | Op::Output(_) | Op::View { .. } | Op::Triangle(_)
    );
    require(role == Role::Tensors || !is_for_tensors, "cannot be in a model")?;
    let axes = match op {
        Op::Input => {
            require(role != Role::Embedding, "is an input of the first stage")?;
            vec![TOKEN, graph.width]
        }
        Op::Weight { axes } | Op::Public { axes, .. } | Op::Private { axes, .. } => {
            fixed(graph, axes).map(|()| axes.clone())?
        }
        Op::View { x, axes } => {
            fixed(graph, axes)?;
            let lens = |axes: &[Axis]| -> Vec<_> {
                axes.iter()
                    .map(|axis| fixed_len(graph, *axis))
                    .filter(|len| *len != Ok(1))
                    .collect()
            };
            require(lens(&known[*x]) == lens(axes), "changes a length")?;
            axes.clone()
        }
        Op::Triangle(axes) => {
            let (rows, columns) = (fixed_len(graph, axes[0])?, fixed_len(graph, axes[1])?);
            require(rows <= columns, "has more rows than columns")?;
            axes.to_vec()
        }
        Op::Constant { axes, values } => {
            fixed(graph, axes)?;
            let lens = axes.iter().map(|axis| Ok(fixed_len(graph, *axis)? as u64));
            let size: Checked<u64> = lens.product();
            require(size? == values.len() as u64, "has the wrong number of values")?;
            axes.clone()
        }
        Op::Embed { table, by } => {
            let table = &known[*table];
            fixed(graph, table)?;
            let slices = if *by == RowId::Token { graph.vocabulary } else { graph.context };
            require(fixed_len(graph, table[0])? >= slices, "embeds from too short a table")?;
            [&[TOKEN], &table[1..]].concat()
        }
        Op::Rotation(rotation) => {
            let lens = rotation.axes.map(|axis| fixed_len(graph, axis));
            require(lens == [2, 2, rotation.frequencies.len()].map(Ok), "has the wrong axes")?;
            [&[TOKEN], &rotation.axes[..]].concat()
        }
        Op::Earlier(x) => {
            let x = &known[*x];
            require(x[0] == TOKEN && !x.contains(&EARLIER), "needs a row tensor")?;
            return Ok([&[EARLIER], &x[1..]].concat());
        }
        Op::Recent { x, taps } => {
            let [TOKEN, fixed @ ..] = &known[*x][..] else { return Err("needs a row tensor") };
            require(!fixed.contains(&EARLIER), "needs a row tensor")?;
            require(fixed_len(graph, *taps)? <= limits::TAPS, "has too many taps")?;
            [&[TOKEN, *taps], fixed].concat()
        }
        Op::DeltaRule(rule) => delta_rule(graph, rule, known)?,
        Op::Linear { terms, axes, .. } => {
            let mut used = terms.iter().flat_map(|(_, term)| &known[*term]);
            require(used.all(|axis| axes.contains(axis)), "drops an axis of a term")?;
            axes.clone()
        }
        Op::Einsum { left, right, axes } => {
            einsum(&known[*left], &known[*right], axes).map(|()| axes.clone())?
        }
        Op::Sum(x) | Op::Top(x) => match reducible(&known[*x])? {
            [fixed @ .., TOKEN, EARLIER] => [&[TOKEN], fixed].concat(),
            axes => axes[..axes.len() - 1].to_vec(),
        },
        Op::BelowMax { x, .. } => reducible(&known[*x])?.to_vec(),
        Op::Decay { x, .. } => {
            require(known[*x].len() > 1, "needs an axis for its tops")?;
            reducible(&known[*x])?.to_vec()
        }
        Op::TopK { x, choices, .. } => {
            let x = &known[*x];
            let [TOKEN, .., last] = x[..] else { return Err("needs rows with a fixed axis") };
            let most = fixed_len(graph, last)?.min(limits::CHOICES);
            require(fixed_len(graph, *choices)? <= most, "makes too many choices")?;
            [&x[..x.len() - 1], &[*choices, last]].concat()
        }
        Op::Output(x)
        | Op::Shift { x, .. }
        | Op::Divide { x, .. }
        | Op::Table { x, .. }
        | Op::Reciprocal { x, .. }
        | Op::InverseRoot { x, .. } => known[*x].clone(),
    };
    require(role != Role::Head || !axes.contains(&EARLIER), "is in the head but has pairs")?;
    if role == Role::Tensors {
        fixed(graph, &axes)?;
    }
    well_formed(graph, &axes).map(|()| axes)
}

pub(super) fn check_output(
    graph: &Graph,
    role: Role,
    stage: &Stage,
    axes: &[Vec<Axis>],
) -> Checked {
    if role == Role::Tensors {
        let has_output = stage.nodes.iter().any(|node| matches!(node.op, Op::Output(_)));
        return require(has_output, "has no output");
    }
    let (Some(node), Some([TOKEN, axis])) = (stage.nodes.last(), axes.last().map(Vec::as_slice))
    else {
        return Err("does not end in one vector for each row");
    };
    let len = fixed_len(graph, *axis)?;
    if role == Role::Head {
        return require(len == graph.vocabulary, "does not end in one logit for each token id");
    }
    require(*axis == graph.width, "does not end in the residual stream's width")?;
    require(matches!(node.op, Op::Shift { .. }), "does not end in a shift")
}

fn einsum(left: &[Axis], right: &[Axis], axes: &[Axis]) -> Checked {
    for axis in left.iter().chain(right).filter(|axis| !axes.contains(axis)) {
        require(*axis != TOKEN, "sums over the token axis")?;
        require(left.contains(axis) && right.contains(axis), "sums an axis of one operand only")?;
    }
    let from_operands = axes.iter().all(|axis| left.contains(axis) || right.contains(axis));
    require(from_operands, "has an axis that neither operand has")
}

fn delta_rule(graph: &Graph, rule: &DeltaRule, known: &[Vec<Axis>]) -> Checked<Vec<Axis>> {
    const MISFIT: &str = "has operands whose axes do not fit a delta rule";
    let [queries, keys, values, fading, damping] = rule.operands().map(|node| &known[node][..]);
    let (&[TOKEN, head, channel], &[TOKEN, _, group, width]) = (keys, values) else {
        return Err(MISFIT);
    };
    let heads = [TOKEN, head, group];
    require(queries == keys && [&values[..3], fading, damping] == [&heads; 3], MISFIT)?;
    require(fixed_len(graph, channel)? <= limits::KEY_CHANNELS, "has too long a key")?;
    // Its states and its pairs, which are no nodes.
    well_formed(graph, &[TOKEN, head, group, channel, width])?;
    well_formed(graph, &[head, group, TOKEN, EARLIER])?;
    Ok(values.to_vec())
}

fn reducible(axes: &[Axis]) -> Checked<&[Axis]> {
    require(axes.last() != Some(&TOKEN), "reduces the token axis").map(|()| axes)
}

fn fixed(graph: &Graph, axes: &[Axis]) -> Checked {
    axes.iter().try_for_each(|axis| fixed_len(graph, *axis).map(drop))?;
    well_formed(graph, axes)
}

fn well_formed(graph: &Graph, axes: &[Axis]) -> Checked {
    require((1..=MAX_RANK).contains(&axes.len()), "has no axes or too many")?;
    let is_repeated = |place: usize| axes[..place].contains(&axes[place]);
    require(!(0..axes.len()).any(is_repeated), "repeats an axis")?;
    let fixed = match axes {
        [fixed @ .., TOKEN, EARLIER] | [TOKEN, fixed @ ..] | fixed => fixed,
    };
    let mut bits = (axes.len() - fixed.len()) * variables_for(graph.context);
    for axis in fixed {
        bits += variables_for(fixed_len(graph, *axis)?);
    }
    require(bits <= limits::TENSOR_BITS, "is too large a tensor")
}
