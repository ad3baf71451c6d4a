//! Lowers each operation to hints and the relations that leave them one value.
//!
//! Every operation bounds its own hints, so uniqueness holds whatever field elements its operands
//! are, and needs no analysis of the graph. `docs/protocol.md` gives the argument for each.

mod choice;
mod decay;
mod delta_rule;
mod hidden;
mod implied;
mod operations;
mod projection;
mod ranges;
mod score;
mod top_k;

pub(crate) use decay::TOP_RANGE;
pub use projection::{PROJECTION_LEN, projection_row};
use sworn_math::{Axis, Band, Interval, Shape};

use crate::circuit::{Circuit, Hint, Lengths, Recipe, Source, Tensor, Wire};
use crate::{Horizon, NodeId, Op, Packing, Positions, Program, Range, Remembered, Rule};

/// The prover's choices in a lowering. They change its cost, and no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    /// Wider ranges are cut into digits.
    pub digit_bits: u32,
    /// Whether the program's decays use their short tables, at a further key and product an entry.
    pub short_decays: bool,
    /// Quotients with at least so many entries in a row are bounded by a projection.
    pub least_projected: Option<u32>,
}

impl Method {
    /// Each range by its digits, and each table whole.
    pub const fn plain(digit_bits: u32) -> Self {
        Self { digit_bits, short_decays: false, least_projected: None }
    }
}

impl Program {
    /// A circuit to compute a stage's values with, and not to prove: no range is cut into digits, and
    /// a delta rule has no relations.
    pub fn lower_for_values(
        &self,
        stage: usize,
        lengths: Lengths,
        packing: Option<&Packing>,
    ) -> Circuit<'_> {
        let rule = Rule { packing, ..Rule::GREEDY };
        self.lower_either_way(stage, lengths, rule, Method::plain(u32::MAX), true)
    }

    /// The circuit of a stage.
    pub fn lower(&self, stage: usize, lengths: Lengths, rule: Rule, method: Method) -> Circuit<'_> {
        self.lower_either_way(stage, lengths, rule, method, false)
    }

    fn lower_either_way(
        &self,
        stage: usize,
        lengths: Lengths,
        rule: Rule,
        method: Method,
        is_for_values: bool,
    ) -> Circuit<'_> {
        let (nodes, tables) = (&self.stage(stage).nodes, &self.graph().tables);
        // A pass for values reads a cache in place, and that has the whole text.
        let horizon = if is_for_values { Horizon::Text } else { self.attention_horizon(stage) };
        let within_horizon = Lengths { past: horizon.held_at(lengths.past).len(), ..lengths };
        let mut lowering = Lowering {
            program: self,
            circuit: Circuit {
                is_packed: rule.packing.is_some(),
                rows_so_far: lengths.positions().end,
                ..Circuit::default()
            },
            stage,
            lengths,
            horizon,
            within_horizon,
            band: self.band(stage, within_horizon, rule.packing),
            positions: Positions::new(lengths, rule.packing),
            method,
            is_for_values,
            hides_ids: rule.span.is_some(),
            node: 0,
            quotients: vec![],
        };
        // Only `proved` bears on soundness. `expected` tells the prover where to stop.
        let expected = implied::intervals(nodes, tables, |_| true);
        let is_exact = |node: NodeId| match nodes[node].op {
            Op::Shift { result, .. } => {
                !lowering.is_projected(&self.unbanded_shape(stage, node, lengths), result)
            }
            _ => true,
        };
        let proved = implied::intervals(nodes, tables, is_exact);
        for (node, (expected, proved)) in expected.into_iter().zip(proved).enumerate() {
            lowering.node = node;
            let result = lowering.operation(&nodes[node].op, proved);
            lowering.limit(result, expected);
            lowering.circuit.results.push(result);
        }
        if self.graph().is_model() && self.is_head(stage) {
            lowering.choice(rule);
        }
        lowering.project();
        lowering.circuit
    }
}

pub(crate) struct Lowering<'p> {
    pub program: &'p Program,
    pub circuit: Circuit<'p>,
    stage: usize,
    lengths: Lengths,
    /// That of *earlier* nodes, and the lengths with only the past's rows that it holds.
    horizon: Horizon,
    within_horizon: Lengths,
    band: Band,
    positions: Positions,
    method: Method,
    is_for_values: bool,
    hides_ids: bool,
    node: NodeId,
    /// Those that the projection is to bound, with the ranges that they stand in for.
    quotients: Vec<(Wire, Range)>,
}

impl<'p> Lowering<'p> {
    pub fn push(&mut self, shape: Shape, source: Source<'p>) -> Wire {
        self.circuit.tensors.push(Tensor { shape, source, limits: Interval::ALL, node: self.node });
        self.circuit.tensors.len() - 1
    }

    pub fn shape(&self, wire: Wire) -> Shape {
        self.circuit.tensors[wire].shape.clone()
    }

    /// A tensor's shape without its last axis.
    fn reduced(&self, wire: Wire) -> Shape {
        let shape = &self.circuit.tensors[wire].shape;
        shape.filter(|axis| axis != shape.dims[shape.rank() - 1].axis)
    }

    fn limit(&mut self, wire: Wire, interval: Interval) {
        let limits = &mut self.circuit.tensors[wire].limits;
        *limits = limits.intersect(interval);
    }

    /// None if it has no slice. The pass's own must be among the circuit's remembered tensors by now.
    fn earlier(&mut self, of: Remembered, horizon: Horizon) -> Option<Wire> {
        let len = self.positions.held(horizon) + self.positions.made(horizon);
        let mut shape = (len > 0).then(|| self.program.shape_of_slices(self.stage, of, len))?;
        shape.dims[0].axis = Axis::EARLIER;
        let own = self.circuit.remembered.get(&of).copied();
        Some(self.push(shape, Source::Earlier { of, horizon, own }))
    }

    fn earlier_rows(&mut self, node: NodeId, horizon: Horizon) -> Wire {
        self.circuit.remembered.insert(Remembered::Node(node), self.circuit.results[node]);
        self.earlier(Remembered::Node(node), horizon).expect("a pass has a row")
    }

    /// A hint with its operand's shape.
    fn hint(&mut self, of: Wire, recipe: Recipe) -> Wire {
        self.push(self.shape(of), Source::Hint(Hint { of, recipe }))
    }

    /// An affine sum with its first term's shape.
    pub fn linear(&mut self, terms: &[(i128, Wire)], constant: i128) -> Wire {
        self.push(self.shape(terms[0].1), Source::Linear { terms: terms.to_vec(), constant })
    }

    /// Along the last axis.
    pub fn sum(&mut self, x: Wire) -> Wire {
        self.push(self.reduced(x), Source::Sum(x))
    }

    pub fn entrywise_product(&mut self, left: Wire, right: Wire) -> Wire {
        self.push(self.shape(left), Source::Product(left, right))
    }

    pub fn equal(&mut self, x: Wire, value: i128) {
        let difference = self.linear(&[(1, x)], -value);
        self.circuit.zeros.push(difference);
    }
}
