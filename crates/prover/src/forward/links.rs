//! The tensors that are made of another entry by entry, as links of a back end's chain.

use sworn_backend::{Action, Algebra, Bits, Link, Start, Tensor};
use sworn_math::Interval;
use sworn_program::circuit::{Circuit, Hint, Source, Wire};

use super::{Pass, SpreadWires, Tensors, hints, kept, output_of, read_by};
use crate::Result;

/// Those of its operands that a tensor can be a link after.
pub(super) fn link_operands(circuit: &Circuit, wire: Wire) -> Vec<Wire> {
    let (own, shape) = (&circuit.tensors[wire], |x: Wire| &circuit.tensors[x].shape);
    let operands = read_by(circuit, wire);
    let is_entrywise = match own.source {
        Source::Linear { .. } => true,
        Source::Product(..) => {
            operands.iter().flat_map(|x| &shape(*x).dims).all(|dim| own.shape.has(dim.axis))
        }
        Source::Hint(Hint { recipe, .. }) => hints::is_link(recipe),
        _ => false,
    };
    let comes_once = |x: Wire| operands.iter().filter(|other| **other == x).count() == 1;
    let fits = |x: &Wire| is_entrywise && *shape(*x) == own.shape && comes_once(*x);
    operands.iter().copied().filter(fits).collect()
}

impl<B: Algebra> Pass<'_, B> {
    /// The last of a tensor and its links.
    pub fn compute_chain(
        &mut self,
        stage: usize,
        circuit: &Circuit,
        (wire, links): (Wire, &[Wire]),
        tensors: &Tensors<B>,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensor<B>> {
        if links.is_empty() {
            return self.compute(stage, circuit, wire, tensors, input);
        }
        let at = |wire| kept(tensors, wire);
        if let Some(x) = link_operands(circuit, wire).pop() {
            let all = [&[wire], links].concat();
            return self.follow(stage, circuit, (x, &all), Start::Tensor(at(x)), tensors);
        }
        let first;
        let start = match circuit.tensors[wire].source {
            Source::Product(left, right) => {
                let output =
                    output_of(self.prover.program(), stage, circuit, wire, |x| at(x).bounds);
                match SpreadWires::routed_at(circuit, wire) {
                    Some((spread, _)) => Start::Routed(spread.tensors(at), at(right), output),
                    None => Start::Einsum([at(left), at(right)], output),
                }
            }
            _ => {
                first = self.compute(stage, circuit, wire, tensors, input)?;
                Start::Tensor(&first)
            }
        };
        self.follow(stage, circuit, (wire, links), start, tensors)
    }

    /// The same, where `start` makes the tensor.
    pub fn follow(
        &self,
        stage: usize,
        circuit: &Circuit,
        (wire, links): (Wire, &[Wire]),
        start: Start<B>,
        tensors: &Tensors<B>,
    ) -> Result<Tensor<B>> {
        let links = self.links(stage, circuit, (wire, start.bounds()), links, tensors)?;
        Ok(self.prover.backend.chain(start, &links)?)
    }

    /// After the tensor x, which has these bounds.
    pub fn links(
        &self,
        stage: usize,
        circuit: &Circuit,
        (mut x, mut bounds): (Wire, Interval),
        wires: &[Wire],
        tensors: &Tensors<B>,
    ) -> Result<Vec<Link<B>>> {
        let mut links = Vec::new();
        for &wire in wires {
            let bounds_of = |other| if other == x { bounds } else { kept(tensors, other).bounds };
            let output = output_of(self.prover.program(), stage, circuit, wire, bounds_of);
            let link = match circuit.tensors[wire].source {
                Source::Linear { ref terms, constant } => {
                    let (own, others): (Vec<_>, Vec<_>) =
                        terms.iter().partition(|term| term.1 == x);
                    let term =
                        |&(factor, other): &(i128, Wire)| (factor, kept(tensors, other).clone());
                    let (others, bits) = (others.into_iter().map(term).collect(), Bits::default());
                    Link {
                        action: Action::Linear { factor: own[0].0, others, constant, bits },
                        output,
                    }
                }
                Source::Product(left, right) => {
                    let other = kept(tensors, if left == x { right } else { left });
                    Link { action: Action::Times(other.clone()), output }
                }
                Source::Hint(Hint { recipe, .. }) => hints::link(self.prover, recipe, output)?,
                _ => unreachable!("no other tensor is a link"),
            };
            (x, bounds) = (wire, link.output.bounds);
            links.push(link);
        }
        Ok(links)
    }
}
