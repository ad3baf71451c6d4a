//! Lowers each operation to hints and the relations that leave them one value.
//!
//! Every operation bounds its own hints, so uniqueness holds whatever field elements its operands
//! are, and needs no analysis of the graph. `docs/protocol.md` gives the argument for each.

mod choice;
mod implied;
mod operations;
mod ranges;

use sworn_math::{Interval, Shape};

use crate::circuit::{Circuit, Hint, Lengths, Recipe, Source, Tensor, Wire};
use crate::{Decoding, NodeId, Program};

impl Program {
    /// A circuit to compute a stage's values with, and not to prove: no range is cut into digits.
    pub fn lower_for_values(&self, stage: usize, lengths: Lengths) -> Circuit<'_> {
        self.lower(stage, lengths, Decoding::Greedy, u32::MAX)
    }

    /// The circuit of a stage. Ranges wider than `digit_bits` are cut into digits.
    pub fn lower(
        &self,
        stage: usize,
        lengths: Lengths,
        decoding: Decoding,
        digit_bits: u32,
    ) -> Circuit<'_> {
        let nodes = &self.stage(stage).nodes;
        let circuit = Circuit { tensors: vec![], results: vec![], zeros: vec![], lookups: vec![] };
        let mut lowering = Lowering { program: self, stage, lengths, digit_bits, circuit, node: 0 };
        for (node, implied) in
            implied::intervals(nodes, &self.graph().tables).into_iter().enumerate()
        {
            lowering.node = node;
            let result = lowering.operation(&nodes[node].op, implied);
            lowering.limit(result, implied);
            lowering.circuit.results.push(result);
        }
        if self.graph().is_model() && self.is_head(stage) {
            lowering.choice(decoding);
        }
        lowering.circuit
    }
}

struct Lowering<'p> {
    program: &'p Program,
    stage: usize,
    lengths: Lengths,
    digit_bits: u32,
    circuit: Circuit<'p>,
    node: NodeId,
}

impl<'p> Lowering<'p> {
    fn push(&mut self, shape: Shape, source: Source<'p>) -> Wire {
        self.circuit.tensors.push(Tensor { shape, source, limits: Interval::ALL, node: self.node });
        self.circuit.tensors.len() - 1
    }

    fn shape(&self, wire: Wire) -> Shape {
        self.circuit.tensors[wire].shape.clone()
    }

    fn limit(&mut self, wire: Wire, interval: Interval) {
        let limits = &mut self.circuit.tensors[wire].limits;
        *limits = limits.intersect(interval);
    }

    /// A hint with its operand's shape.
    fn hint(&mut self, of: Wire, recipe: Recipe) -> Wire {
        self.push(self.shape(of), Source::Hint(Hint { of, recipe }))
    }

    /// An affine sum with its first term's shape.
    fn linear(&mut self, terms: &[(i128, Wire)], constant: i128) -> Wire {
        self.push(self.shape(terms[0].1), Source::Linear { terms: terms.to_vec(), constant })
    }

    fn entrywise_product(&mut self, left: Wire, right: Wire) -> Wire {
        self.push(self.shape(left), Source::Product(left, right))
    }

    fn equal(&mut self, x: Wire, value: i128) {
        let difference = self.linear(&[(1, x)], -value);
        self.circuit.zeros.push(difference);
    }
}
