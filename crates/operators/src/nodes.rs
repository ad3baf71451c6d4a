//! The graph so far, and steps on it that track their result's axes and interval.

use sworn_math::{Axis, Interval};
use sworn_program::{Graph, NodeId, Op, Range, Stage, Table, limits};

use crate::BuildError;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub node: NodeId,
    pub axes: Vec<Axis>,
    pub interval: Interval,
}

impl Value {
    pub fn last_axis(&self) -> Axis {
        self.axes[self.axes.len() - 1]
    }

    /// For what is known of it beyond interval arithmetic.
    pub fn within(self, low: i128, high: i128) -> Self {
        Self { interval: Interval::new(low, high), ..self }
    }
}

/// With its length, it names an axis. Tensors of one shape then have the same axes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    FromEnd(usize),
    /// What a matrix product sums over.
    Inner,
    /// Attention's keys.
    Keys,
}

#[derive(Default)]
pub(crate) struct Nodes {
    stage: Stage,
    axes: Vec<(Place, usize)>,
    tables: Vec<Table>,
    operator: &'static str,
}

impl Nodes {
    pub fn into_graph(self) -> Graph {
        Graph::of_tensors(self.axes.iter().map(|(_, len)| *len).collect(), self.tables, self.stage)
    }

    /// Takes back all that `build` added, if it fails.
    pub fn attempt(
        &mut self,
        operator: &'static str,
        build: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let before = (self.stage.nodes.len(), self.axes.len(), self.tables.len());
        self.operator = operator;
        build(self).inspect_err(|_| {
            self.stage.nodes.truncate(before.0);
            self.axes.truncate(before.1);
            self.tables.truncate(before.2);
        })
    }

    pub fn rename_last(&mut self, name: &str) {
        self.stage.nodes.last_mut().expect("a node was just added").name = name.into();
    }

    pub fn push(&mut self, op: Op, axes: Vec<Axis>, interval: Interval) -> Result<Value> {
        let (operator, bits, limit) = (self.operator, interval.signed_bits(), limits::WIDTH_BITS);
        if bits > limit {
            return Err(BuildError::TooWide { operator, bits, limit });
        }
        Ok(Value { node: self.stage.push(operator, op), axes, interval })
    }

    pub fn require_shapes(&self, holds: bool, of: &[&Value], rule: &'static str) -> Result<()> {
        let shapes = of.iter().map(|x| self.lens(x)).collect();
        holds.then_some(()).ok_or(BuildError::Shape { operator: self.operator, shapes, rule })
    }

    pub fn axis(&mut self, place: Place, len: usize) -> Result<Axis> {
        let index = find_or_add(&mut self.axes, (place, len));
        if index >= limits::AXES {
            return Err(BuildError::Limit("has too many different lengths"));
        }
        Ok(Graph::axis(index))
    }

    /// The usual axes of a shape.
    pub fn axes(&mut self, lens: &[usize]) -> Result<Vec<Axis>> {
        let places = (0..lens.len()).rev().map(Place::FromEnd);
        places.zip(lens).map(|(place, len)| self.axis(place, *len)).collect()
    }

    pub fn len(&self, axis: Axis) -> usize {
        self.axes[usize::from(axis.0 - Graph::axis(0).0)].1
    }

    pub fn lens(&self, x: &Value) -> Vec<usize> {
        x.axes.iter().map(|axis| self.len(*axis)).collect()
    }

    /// It may add or drop lengths of 1.
    pub fn reshape(&mut self, x: &Value, lens: &[usize]) -> Result<Value> {
        let axes = self.axes(lens)?;
        self.view(x, axes)
    }

    /// Gives the last axes other names.
    pub fn ending_in(&mut self, x: &Value, last: &[Axis]) -> Result<Value> {
        self.view(x, [&x.axes[..x.axes.len() - last.len()], last].concat())
    }

    fn view(&mut self, x: &Value, axes: Vec<Axis>) -> Result<Value> {
        if axes == x.axes {
            return Ok(x.clone());
        }
        self.push(Op::View { x: x.node, axes: axes.clone() }, axes, x.interval)
    }

    pub fn constant(&mut self, axis: Axis, entry: impl Fn(usize) -> i64) -> Result<Value> {
        let values: Vec<_> = (0..self.len(axis)).map(entry).collect();
        let interval = Interval::around(values.iter().map(|value| i128::from(*value)));
        self.push(Op::Constant { axes: vec![axis], values }, vec![axis], interval)
    }

    /// It has the axes of its first term.
    pub fn linear(&mut self, terms: &[(i128, &Value)], constant: i128) -> Result<Value> {
        let scaled = terms.iter().map(|(factor, x)| x.interval.times(Interval::point(*factor)));
        let interval = scaled.fold(Interval::point(constant), Interval::plus);
        let axes = terms[0].1.axes.clone();
        let terms = terms.iter().map(|(factor, x)| (*factor, x.node)).collect();
        self.push(Op::Linear { terms, constant, axes: axes.clone() }, axes, interval)
    }

    pub fn einsum(&mut self, left: &Value, right: &Value, axes: Vec<Axis>) -> Result<Value> {
        let summed = left.axes.iter().filter(|axis| !axes.contains(axis));
        let terms = Interval::point(summed.map(|axis| self.len(*axis) as i128).product());
        let op = Op::Einsum { left: left.node, right: right.node, axes: axes.clone() };
        self.push(op, axes, left.interval.times(right.interval).times(terms))
    }

    /// Entry by entry, with the axes of `left`.
    pub fn times(&mut self, left: &Value, right: &Value) -> Result<Value> {
        self.einsum(left, right, left.axes.clone())
    }

    pub fn sum(&mut self, x: &Value) -> Result<Value> {
        let interval = x.interval.times(Interval::point(self.len(x.last_axis()) as i128));
        self.push(Op::Sum(x.node), x.axes[..x.axes.len() - 1].to_vec(), interval)
    }

    pub fn below_max(&mut self, x: &Value) -> Result<Value> {
        let interval = Interval::new(0, x.interval.high - x.interval.low);
        self.push(Op::BelowMax { x: x.node, bits: range(interval).bits }, x.axes.clone(), interval)
    }

    /// ⌊x / divisor⌋, for a power of two or a divisor up to 2^62.
    pub fn divide(&mut self, x: &Value, divisor: i128) -> Result<Value> {
        let Interval { low, high } = x.interval;
        self.divide_within(
            x,
            divisor,
            Interval::new(low.div_euclid(divisor), high.div_euclid(divisor)),
        )
    }

    /// Proves the result to be in the narrowest range that holds `interval`.
    pub fn divide_within(&mut self, x: &Value, divisor: i128, interval: Interval) -> Result<Value> {
        let result = range(interval);
        let op = match divisor.count_ones() {
            1 => Op::Shift { x: x.node, bits: divisor.ilog2(), nearest: false, result },
            _ => Op::Divide { x: x.node, divisor: divisor as u64, result },
        };
        self.push(op, x.axes.clone(), interval)
    }

    /// x itself, committed. Each use of a tensor that is not costs the sumchecks that define it.
    pub fn committed(&mut self, x: &Value) -> Result<Value> {
        self.divide_within(x, 1, x.interval)
    }

    /// −1 where x is negative, and 0 elsewhere.
    pub fn sign(&mut self, x: &Value) -> Result<Value> {
        self.divide_within(x, 1 << (x.interval.signed_bits() - 1), Interval::new(-1, 0))
    }

    /// 1 where x is zero, and 0 where it is positive.
    pub fn is_zero(&mut self, x: &Value) -> Result<Value> {
        let less_one = self.linear(&[(1, x)], -1)?;
        let sign = self.sign(&less_one)?;
        self.linear(&[(-1, &sign)], 0)
    }

    /// Proves that x is from `low` to `high`, whatever is known of it.
    pub fn confine(&mut self, x: &Value, low: i128, high: i128) -> Result<Value> {
        let span = Interval::new(0, high - low);
        let above = self.linear(&[(1, x)], -low)?;
        let above = self.divide_within(&above, 1, span)?;
        if range(span).interval() != span {
            let below = self.linear(&[(-1, &above)], span.high)?;
            self.divide_within(&below, 1, span)?;
        }
        self.linear(&[(1, &above)], low)
    }

    /// The table's input must be proved to be one of the first `rows`.
    pub fn look_up(
        &mut self,
        x: &Value,
        lowest: i32,
        rows: usize,
        row: impl Fn(usize) -> i32,
    ) -> Result<Value> {
        let bits = rows.next_power_of_two().ilog2().max(1);
        let table = Table::new(0, bits, |at| row((at as usize).min(rows - 1)));
        let (least, most) =
            table.values.iter().fold((i32::MAX, i32::MIN), |(least, most), value| {
                (least.min(*value), most.max(*value))
            });
        let table = find_or_add(&mut self.tables, Table { lowest, ..table });
        let interval = Interval::new(least.into(), most.into());
        self.push(Op::Table { x: x.node, table }, x.axes.clone(), interval)
    }

    /// numerator / divisor to the nearest integer, a half upwards, which is known to be within
    /// `interval`. The divisor is positive, and has some of the numerator's axes.
    pub fn rounded_quotient(
        &mut self,
        numerator: &Value,
        divisor: &Value,
        interval: Interval,
    ) -> Result<Value> {
        // The quotient less its least value is ⌊n / d⌋, with 0 ≤ n ≤ 2^precision.
        let d = self.linear(&[(2, divisor)], 0)?;
        let (most, Interval { low: least_d, high: most_d }) =
            (interval.high - interval.low, d.interval);
        let n = self.linear(&[(2, numerator), (1 - 2 * interval.low, divisor)], 0)?;
        let n = n.clone().within(0, n.interval.high.max(1));
        let precision = range(n.interval).bits;

        // A reciprocal for each divisor leaves an estimate that is right or one too low.
        let inverses = Interval::new(0, (1 << precision) / least_d);
        let (x_bits, result_bits) = (range(d.interval).bits, range(inverses).bits);
        let op = Op::Reciprocal { x: d.node, numerator: 1 << precision, x_bits, result_bits };
        let inverse = self.push(op, d.axes.clone(), inverses)?;
        let op = Op::Einsum { left: n.node, right: inverse.node, axes: n.axes.clone() };
        let bound = Interval::new(0, most + 1).times(Interval::point(1 << precision));
        let scaled = self.push(op, n.axes.clone(), bound)?;
        let estimate = self.divide_within(&scaled, 1 << precision, Interval::new(0, most))?;

        let taken = self.times(&estimate, &d)?;
        let excess = self.linear(&[(1, &n), (-1, &taken), (-1, &d)], 0)?;
        let is_right = self.sign(&excess.within(-most_d, most_d - 1))?;
        let quotient = self.linear(&[(1, &estimate), (1, &is_right)], 1 + interval.low)?;
        Ok(quotient.within(interval.low, interval.high))
    }

    /// Runs a reduction on a tensor that has rows, and gives a vector's result one axis again.
    pub fn by_rows(
        &mut self,
        x: &Value,
        reduce: impl FnOnce(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let [len] = self.lens(x)[..] else { return reduce(self, x) };
        let row = self.reshape(x, &[1, len])?;
        let result = reduce(self, &row)?;
        self.reshape(&result, &[self.len(result.last_axis())])
    }
}

/// The narrowest that holds an interval.
fn range(interval: Interval) -> Range {
    let bits = interval.signed_bits();
    if interval.low < 0 { Range::signed(bits) } else { Range::unsigned(bits - 1) }
}

fn find_or_add<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
