//! Runs a program on a whole text, entry by entry. It is the definition that the prover's
//! forward pass is tested against, and far too slow for a real model.

mod delta_rule;

use std::collections::HashMap;

use sworn_math::{Index, Interval, Shape};

use crate::circuit::Lengths;
use crate::graph::rounding_offset;
use crate::lowering::TOP_RANGE;
use crate::{Decay, NodeId, Op, Program, Range, RowId, Stage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values {
    pub shape: Shape,
    pub entries: Vec<i128>,
}

impl Values {
    fn at(&self, whole: &Shape, index: &Index) -> Option<i128> {
        self.shape.offset(&self.shape.project(whole, index)).map(|offset| self.entries[offset])
    }

    /// The entries along the last axis, at the other coordinates of an index of `whole`.
    fn run(&self, whole: &Shape, index: &Index) -> impl Iterator<Item = i128> {
        let mut index = self.shape.project(whole, index);
        let axis = self.shape.rank() - 1;
        (0..self.shape.dims[axis].len).filter_map(move |last| {
            index[axis] = last;
            self.at(&self.shape, &index)
        })
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("node {node} of stage {stage} left its range")]
pub struct OutOfRange {
    pub stage: usize,
    pub node: NodeId,
}

/// The value of each node of each stage, with a row for each token. The head covers the last
/// `replies` rows. `weights` holds the entries of each weight of each stage, and in a tensor
/// program those of each input too, in the order of their nodes.
pub fn run(
    program: &Program,
    weights: &[Vec<Vec<i128>>],
    tokens: &[u32],
    replies: usize,
) -> Result<Vec<Vec<Values>>, OutOfRange> {
    let lengths = Lengths { past: 0, rows: tokens.len(), replies };
    let mut stages: Vec<Vec<Values>> = Vec::new();
    for (stage, weights) in weights.iter().enumerate() {
        let input = stages.last().and_then(|nodes| nodes.last());
        let (nodes, decays) = Default::default();
        let weights = weights.iter();
        let mut pass =
            Pass { program, stage: program.stage(stage), tokens, input, weights, nodes, decays };
        for (node, definition) in program.stage(stage).nodes.iter().enumerate() {
            let shape = program.shape(stage, node, lengths);
            let entries =
                pass.evaluate(&definition.op, &shape).ok_or(OutOfRange { stage, node })?;
            pass.nodes.push(Values { shape, entries });
        }
        stages.push(pass.nodes);
    }
    Ok(stages)
}

struct Pass<'a> {
    program: &'a Program,
    stage: &'a Stage,
    tokens: &'a [u32],
    input: Option<&'a Values>,
    weights: std::slice::Iter<'a, Vec<i128>>,
    nodes: Vec<Values>,
    decays: HashMap<Decay, Vec<i32>>,
}

impl Pass<'_> {
    fn evaluate(&mut self, op: &Op, shape: &Shape) -> Option<Vec<i128>> {
        let widen = |values: &[i64]| Some(values.iter().map(|&value| value.into()).collect());
        if let Op::Decay { decay, .. } = *op {
            self.decays.insert(decay, decay.values());
        }
        match op {
            Op::Input => {
                let rows = &self.input?.entries;
                Some(rows[rows.len() - shape.entries()..].to_vec())
            }
            Op::Weight { .. } => self.weights.next().cloned(),
            Op::Public { range, .. } | Op::Private { range, .. } => {
                let entries = self.weights.next().cloned();
                entries.filter(|all| all.iter().all(|entry| range.interval().contains(*entry)))
            }
            Op::Constant { values, .. } => widen(values),
            Op::Rotation(rotation) => widen(&rotation.entries(0..self.tokens.len())),
            Op::Earlier(x) | Op::View { x, .. } => Some(self.nodes[*x].entries.clone()),
            Op::DeltaRule(rule) => {
                delta_rule::evaluate(rule, &self.program.graph().tables[rule.table], &self.nodes)
            }
            _ => shape.indices().map(|index| self.entry(op, shape, &index)).collect(),
        }
    }

    fn entry(&self, op: &Op, shape: &Shape, index: &Index) -> Option<i128> {
        let at = |x: NodeId| self.nodes[x].at(shape, index);
        let within = |interval: Interval, value: i128| interval.contains(value).then_some(value);
        let unsigned = |bits, value| within(Range::unsigned(bits).interval(), value);
        let divisor = |x, bits: u32| within(Interval::new(1, 1 << bits), at(x)?);
        match *op {
            Op::Embed { table, by } => {
                let mut picked = *index;
                if by == RowId::Token {
                    picked[0] = self.tokens[index[0]] as usize;
                }
                self.nodes[table].at(&self.nodes[table].shape, &picked)
            }
            Op::Linear { ref terms, constant, .. } => {
                terms.iter().try_fold(constant, |sum, &(factor, x)| {
                    sum.checked_add(factor.checked_mul(at(x)?)?)
                })
            }
            Op::Einsum { left, right, .. } => {
                einsum_entry(&self.nodes[left], &self.nodes[right], shape, index)
            }
            Op::Sum(x) => self.nodes[x].run(shape, index).try_fold(0, i128::checked_add),
            Op::Shift { x, bits, nearest, result } => within(
                result.interval(),
                at(x)?.checked_add(rounding_offset(bits, nearest))? >> bits,
            ),
            Op::Divide { x, divisor, result } => {
                within(result.interval(), at(x)?.div_euclid(divisor.into()))
            }
            Op::Table { x, table } => {
                let table = &self.program.graph().tables[table];
                let row = within(table.inputs(), at(x)?)? - table.inputs().low;
                Some(table.row(row as usize).into())
            }
            Op::BelowMax { x, bits } => {
                unsigned(bits, self.nodes[x].run(shape, index).max()?.checked_sub(at(x)?)?)
            }
            Op::Decay { x, dropped_bits, index_bits, decay } => {
                let steps = |x| steps_up_to(x, dropped_bits);
                let top = steps(self.nodes[x].run(shape, index).max()?)?;
                let gap = within(TOP_RANGE.interval(), top)?.checked_sub(steps(at(x)?)?)?;
                let row = unsigned(index_bits, gap)? as usize;
                Some(self.decays[&decay].get(row).copied().unwrap_or(0).into())
            }
            Op::Top(decay) => {
                let Op::Decay { x, dropped_bits, .. } = self.stage.nodes[decay].op else {
                    unreachable!("the loader lets only a decay have a top")
                };
                steps_up_to(self.nodes[x].run(shape, index).max()?, dropped_bits)
            }
            Op::TopK { x, bits, .. } => {
                let own = within(Range::signed(bits).interval(), at(x)?)?;
                let (choice, place) = (index[shape.rank() - 2], index[shape.rank() - 1]);
                let is_ahead = |&(other, value): &(usize, i128)| (value, place) > (own, other);
                let ahead = self.nodes[x].run(shape, index).enumerate().filter(is_ahead);
                Some((ahead.count() == choice).into())
            }
            Op::Reciprocal { x, numerator, x_bits, result_bits } => {
                unsigned(result_bits, numerator / divisor(x, x_bits)?)
            }
            Op::InverseRoot { x, numerator, x_bits, result_bits } => {
                unsigned(result_bits, (numerator / divisor(x, x_bits)?).isqrt())
            }
            Op::Recent { x, .. } => {
                let mut earlier = self.nodes[x].shape.project(shape, index);
                let Some(row) = (index[0] + index[1] + 1).checked_sub(shape.dims[1].len) else {
                    return Some(0);
                };
                earlier[0] = row;
                self.nodes[x].at(&self.nodes[x].shape, &earlier)
            }
            Op::Output(x) => within(Range::signed(64).interval(), at(x)?),
            Op::Triangle(_) => {
                Some((index[1] + shape.dims[0].len <= index[0] + shape.dims[1].len).into())
            }
            Op::Input
            | Op::Weight { .. }
            | Op::Public { .. }
            | Op::Private { .. }
            | Op::View { .. }
            | Op::Constant { .. }
            | Op::Rotation(_)
            | Op::DeltaRule(_)
            | Op::Earlier(_) => {
                unreachable!("these are evaluated whole")
            }
        }
    }
}

/// ⌈x / 2^bits⌉
fn steps_up_to(x: i128, bits: u32) -> Option<i128> {
    Some(x.checked_add((1 << bits) - 1)? >> bits)
}

fn einsum_entry(left: &Values, right: &Values, shape: &Shape, index: &Index) -> Option<i128> {
    let summed = left.shape.filter(|axis| !shape.has(axis));
    summed.indices().try_fold(0i128, |sum, inner| {
        let [left, right] = [left, right].map(|operand| {
            let outer = operand.shape.project(shape, index);
            let inner = operand.shape.project(&summed, &inner);
            let index = std::array::from_fn(|axis| outer[axis] + inner[axis]);
            operand.at(&operand.shape, &index).unwrap_or(0)
        });
        sum.checked_add(left.checked_mul(right)?)
    })
}
