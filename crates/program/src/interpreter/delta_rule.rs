//! The meaning of a [`DeltaRule`], one head and one row at a time.

use super::Values;
use crate::graph::rounding_offset;
use crate::{DeltaRule, Range, Table};

/// The entries of its result, or none if anything leaves its range.
pub(super) fn evaluate(rule: &DeltaRule, table: &Table, nodes: &[Values]) -> Option<Vec<i128>> {
    let [queries, keys, values, fading, damping] = rule.operands().map(|node| &nodes[node]);
    let fits = |x: &Values, range: Range| x.entries.iter().all(|at| range.interval().contains(*at));
    let all_fit = [queries, keys].iter().all(|x| fits(x, DeltaRule::KEY_RANGE))
        && fits(values, DeltaRule::VALUE_RANGE)
        && [fading, damping].iter().all(|x| fits(x, DeltaRule::TIME_RANGE));
    all_fit.then_some(())?;

    let [rows, heads, group, width] = [0, 1, 2, 3].map(|axis| values.shape.dims[axis].len);
    let (channels, mut result) = (keys.shape.dims[2].len, vec![0; values.entries.len()]);
    for head in 0..heads * group {
        let state = vec![vec![0; width]; channels];
        let mut own = Head { rule, table, state, clock: 0, open: vec![] };
        for row in 0..rows {
            let (at, of_key) = (row * heads * group + head, row * heads + head / group);
            let [query, key] = [queries, keys].map(|x| &x.entries[of_key * channels..][..channels]);
            let value = &values.entries[at * width..][..width];
            let found = own.step([query, key, value], fading.entries[at], damping.entries[at])?;
            result[at * width..][..width].copy_from_slice(&found);
        }
    }
    Some(result)
}

struct Head<'a> {
    rule: &'a DeltaRule,
    table: &'a Table,
    /// At the chunk's start, for each channel of a key.
    state: Vec<Vec<i128>>,
    clock: i128,
    /// The chunk's rows so far.
    open: Vec<Written<'a>>,
}

struct Written<'a> {
    key: &'a [i128],
    stamp: i128,
    update: Vec<i128>,
}

impl<'a> Head<'a> {
    fn step(
        &mut self,
        [query, key, value]: [&'a [i128]; 3],
        fading: i128,
        damping: i128,
    ) -> Option<Vec<i128>> {
        let (bits, time) = (self.rule.dropped_bits(), self.clock + fading);
        let [tick, stamp] = [time, time - damping].map(|x| nearest(x, self.rule.clock_bits));
        let update = value.iter().zip(self.recall(key, tick)?).map(|(value, known)| value - known);
        let update = self.rounded(update, bits)?;
        self.open.push(Written { key, stamp, update });
        let result = self.rounded(self.recall(query, tick)?, bits)?;

        self.clock = time;
        if self.open.len() == self.rule.chunk {
            // Row d of the state is what the unit vector d recalls.
            let unit = |one| Vec::from_iter((0..key.len()).map(|at| i128::from(at == one)));
            let next =
                |one| self.rounded(self.recall(&unit(one), tick)?, bits - self.rule.key_bits);
            self.state = (0..key.len()).map(next).collect::<Option<_>>()?;
            self.clock -= tick << self.rule.clock_bits;
            self.open.clear();
        }
        DeltaRule::TIME_RANGE.interval().contains(self.clock).then_some(result)
    }

    /// γ·Sᵀx + Σ δ·(k·x)·w over the chunk's rows so far.
    fn recall(&self, x: &[i128], tick: i128) -> Option<Vec<i128>> {
        let retained = self.weight(tick)? << self.rule.key_bits;
        let mut sum = vec![0; self.state[0].len()];
        let mut add = |factor: i128, vector: &[i128]| {
            sum.iter_mut().zip(vector).for_each(|(sum, entry)| *sum += factor * entry);
        };
        x.iter().zip(&self.state).for_each(|(x, row)| add(retained * x, row));
        for Written { key, stamp, update } in &self.open {
            let overlap: i128 = key.iter().zip(x).map(|(key, x)| key * x).sum();
            add(self.weight(tick - stamp)? * overlap, update);
        }
        Some(sum)
    }

    fn weight(&self, gap: i128) -> Option<i128> {
        let inputs = self.table.inputs();
        inputs.contains(gap).then(|| self.table.row((gap - inputs.low) as usize).into())
    }

    fn rounded(&self, exact: impl IntoIterator<Item = i128>, bits: u32) -> Option<Vec<i128>> {
        let fitting = |y: i128| self.rule.range.interval().contains(y).then_some(y);
        exact.into_iter().map(|x| fitting(nearest(x, bits))).collect()
    }
}

fn nearest(x: i128, bits: u32) -> i128 {
    (x + rounding_offset(bits, true)) >> bits
}
