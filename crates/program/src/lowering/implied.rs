//! Finds the intervals that later operations prove of a node, so that its own range can go.

use sworn_math::Interval;

use crate::graph::rounding_offset;
use crate::{Node, NodeId, Op, Table};

/// A table proves that its input is in its domain. A shift proves that its operand is its result
/// times 2^bits plus a remainder. Only later nodes count, so no proof rests on itself.
///
/// `is_exact` says whether a shift's own range is proved as it is stated.
pub(super) fn intervals(
    nodes: &[Node],
    tables: &[Table],
    is_exact: impl Fn(NodeId) -> bool,
) -> Vec<Interval> {
    let mut implied = vec![Interval::ALL; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        let (x, interval) = match node.op {
            Op::Table { x, table } => (x, tables[table].inputs()),
            Op::Shift { x, bits, nearest, result } => {
                let offset = rounding_offset(bits, nearest);
                let remainders = Interval::new(-offset, (1 << bits) - 1 - offset);
                let own = if is_exact(id) { result.interval() } else { Interval::ALL };
                let results = own.intersect(implied[id]);
                (x, results.times(Interval::point(1 << bits)).plus(remainders))
            }
            _ => continue,
        };
        implied[x] = implied[x].intersect(interval);
    }
    implied
}
