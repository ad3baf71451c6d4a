//! Builds the tables of each tree and sumcheck from the witness.

use sworn_backend::{Algebra, FieldTensor, Label, LeafColumn, Operand, Output, Tensor};
use sworn_math::field::ONE;
use sworn_math::multilinear::outer_product;
use sworn_math::{Axis, Scalar, Shape, Tiling, in_memory};
use sworn_program::circuit::TableId;
use sworn_verifier::channel::{Sum, Summand, Weighed};
use sworn_verifier::plan::{Column, Committed, Cube, Keys, LookupChallenges, Point, Tree};
use tracing::info_span;

use super::opening::Opening;
use super::responder::Responder;
use crate::Result;
use crate::forward::SpreadWires;
use crate::sumcheck::{self, FractionTree, Skeleton, Sumcheck};

/// A stacked factor of a sumcheck.
enum Factor<B: Algebra> {
    Whole(Vec<Tensor<B>>),
    Contracted(Vec<FieldTensor<B>>),
}

impl<B: Algebra> Factor<B> {
    fn copy(&self, copy: usize) -> Operand<'_, B> {
        match self {
            Self::Whole(tensors) => Operand::Integers(&tensors[copy]),
            Self::Contracted(tensors) => Operand::Fields(&tensors[copy]),
        }
    }
}

/// A [`LeafColumn`] that owns its tensors, since pieces are copies.
pub(super) struct Leaves<'t, B: Algebra> {
    tiling: &'t Tiling,
    base: Scalar,
    at_zero: Scalar,
    x: Option<Tensor<B>>,
    y: Option<Tensor<B>>,
    counts: Option<Tensor<B>>,
}

impl<B: Algebra> Leaves<'_, B> {
    pub fn column(&self) -> LeafColumn<'_, B> {
        let Self { tiling, base, at_zero, .. } = *self;
        let [x, y, counts] = [&self.x, &self.y, &self.counts].map(Option::as_ref);
        LeafColumn { tiling, base, at_zero, x, y, counts }
    }
}

impl<B: Algebra> Responder<'_, B> {
    /// Returns the root's p and q.
    pub fn grow_tree(&mut self, tree: &Tree, challenges: LookupChallenges) -> Result<[Scalar; 2]> {
        self.enter("lookups", || info_span!("lookups"));
        self.tree = None;
        let (leaves, places) = self.leaves(tree, challenges)?;
        let columns: Vec<_> = leaves.iter().map(Leaves::column).collect();
        let skeleton = Skeleton::new(places, tree.variables - self.segment.plan.layout.tile_bits);
        let (tree, root) =
            FractionTree::new(self.prover.backend(), &columns, challenges.beta, skeleton)?;
        self.tree = Some(tree);
        Ok(root)
    }

    /// A tree's columns, and the place of each of their tiles.
    pub fn leaves<'t>(
        &self,
        tree: &'t Tree,
        challenges: LookupChallenges,
    ) -> Result<(Vec<Leaves<'t, B>>, Vec<usize>)> {
        let (mut leaves, mut places) = (Vec::new(), Vec::new());
        for Column { keys, cube, offset } in &tree.columns {
            let first = in_memory(offset >> self.segment.plan.layout.tile_bits);
            places.extend(sumcheck::places(cube).iter().map(|place| first + place));
            let (tiling, base) = (&cube.tiling, challenges.base(*keys));
            // An honest flag is 1 just where x is 0, so the device need not read it.
            let at_zero = challenges.of_flag(*keys);
            match *keys {
                Keys::Lookup { stack, lookup } => {
                    for stage in &self.segment.stacks[stack].stages {
                        let piece = |wire| self.piece(self.witness.tensor(*stage, wire), cube);
                        let (x, y) = (Some(piece(lookup.x)?), lookup.y.map(piece).transpose()?);
                        leaves.push(Leaves { tiling, base, at_zero, x, y, counts: None });
                    }
                }
                Keys::Table(table) => {
                    let y = match table {
                        TableId::Range { .. } => None,
                        _ => Some(self.prover.table(table)?),
                    };
                    let counts = Some(self.witness.committed(Committed::Counts(table)).clone());
                    leaves.push(Leaves { tiling, base, at_zero, x: None, y, counts });
                }
            }
        }
        Ok((leaves, places))
    }

    /// The part of a tensor that the cube covers.
    fn piece(&self, tensor: &Tensor<B>, cube: &Cube) -> Result<Tensor<B>> {
        let shape = cube.tiling.shape.clone();
        if shape == cube.whole {
            return Ok(tensor.clone());
        }
        let ids: Vec<_> = (cube.start as u32..).take(shape.dims[0].len).collect();
        let output = Output { shape, bounds: tensor.bounds, label: Label::default() };
        Ok(self.prover.backend.gather(tensor, &ids, &output)?)
    }

    pub fn begin_sum(&mut self, Sum { z, of }: Sum) -> Result<()> {
        let backend = self.prover.backend();
        self.sumcheck = None;
        if !matches!(of, Summand::Level { .. }) {
            self.tree = None;
        }
        self.sumcheck = Some(match of {
            Summand::Level { lambda, claim } => {
                let tree = self.tree.as_mut().expect("a root comes before its levels");
                tree.descend(backend, z, lambda, self.pads.reveal(claim))?
            }
            Summand::Product { stack, operands: [left, right], shape, cube, point } => {
                self.enter("products", || info_span!("products"));
                let circuit = &self.segment.stacks[stack].circuit;
                let left = match SpreadWires::routed(circuit, [left, right], &shape.dims) {
                    Some(spread) => self.spread_factor(stack, spread, shape, point)?,
                    None => self.factor(stack, Weighed::Wire(left), cube, point, None)?,
                };
                let right = self.factor(stack, Weighed::Wire(right), cube, point, Some(shape))?;
                let factors = (0..cube.copies).map(|copy| [left.copy(copy), right.copy(copy)]);
                Sumcheck::product(backend, &factors.collect::<Vec<_>>(), cube, z)?
            }
            Summand::Weighted { stack, tensor, weights, cube, point } => {
                self.enter("products", || info_span!("products"));
                let weights = backend.upload_fields(weights, &cube.tiling.shape)?;
                let tensor = self.factor(stack, tensor, cube, point, None)?;
                let factors =
                    (0..cube.copies).map(|copy| [Operand::Fields(&weights), tensor.copy(copy)]);
                Sumcheck::product(backend, &factors.collect::<Vec<_>>(), cube, z)?
            }
            Summand::Opening { terms } => {
                self.enter("opening", || info_span!("opening"));
                self.opening =
                    Some(Opening::new(backend, terms, z, |name| self.witness.committed(name))?);
                return Ok(());
            }
        });
        Ok(())
    }

    /// A spread at `point` along its rows, and along its choices unless the product sums them.
    fn spread_factor(
        &self,
        stack: usize,
        wires: SpreadWires,
        product: &Shape,
        point: &Point,
    ) -> Result<Factor<B>> {
        let stack = &self.segment.stacks[stack];
        let of_stage = |stage: &usize| wires.tensors(|wire| self.witness.tensor(*stage, wire));
        let spreads: Vec<_> = stack.stages.iter().map(of_stage).collect();
        let [rows, choices] = [0, 1].map(|axis| {
            let dim = spreads[0].selector.shape.dims[axis];
            if product.has(dim.axis) { point.weights(dim) } else { vec![ONE; dim.len] }
        });
        let weights = outer_product(&rows, &choices);
        Ok(Factor::Contracted(self.prover.backend.contract_spreads(&spreads, &weights)?))
    }

    /// A tensor at `point` along the axes that the cube lacks. For a right operand, `product` is
    /// the shape that it goes into.
    fn factor(
        &self,
        stack: usize,
        tensor: Weighed,
        cube: &Cube,
        point: &Point,
        product: Option<&Shape>,
    ) -> Result<Factor<B>> {
        let backend = self.prover.backend();
        let stack = &self.segment.stacks[stack];
        let tensors = match tensor {
            Weighed::Wire(wire) => self.witness.stacked(stack, wire),
            Weighed::Import { passage, node } => {
                let name = |&stage| Committed::Export { passage, stage, node };
                stack.stages.iter().map(|stage| self.witness.committed(name(stage))).collect()
            }
        };
        let free = tensors[0].shape.filter(|axis| !cube.whole.has(axis));
        if free.rank() == 0 {
            let pieces = tensors.into_iter().map(|tensor| self.piece(tensor, cube));
            return pieces.collect::<Result<_>>().map(Factor::Whole);
        }
        let mut weights: Vec<_> =
            free.dims.iter().map(|dim| (dim.axis, point.weights(*dim))).collect();
        if tensors[0].shape.is_pairs() || !free.has(Axis::EARLIER) {
            return Ok(Factor::Contracted(backend.contract(&tensors, &weights)?));
        }
        let (_, earlier) = weights.remove(0);
        let pairs = product.expect("only a right operand brings earlier rows to pairs");
        let columns = backend.contract(&tensors, &weights)?;
        Ok(Factor::Contracted(backend.running_sums(columns, &earlier, pairs)?))
    }
}
