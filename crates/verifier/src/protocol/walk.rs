//! Walks a circuit backwards, until every claim is on a committed tensor or has been evaluated.

use sworn_math::field::{self, ZERO};
use sworn_math::multilinear::{eq_at, eq_sum_below, eq_table};
use sworn_math::{Axis, Scalar, Shape, Tiling};
use sworn_program::circuit::{Source, Tensor, Wire};

use super::{Ledger, public, sumcheck};
use crate::channel::{Channel, Hidden, Masking, Secrets, Sum, Summand};
use crate::plan::{Cube, Point, Segment, Stack};

pub(super) fn verify<C: Channel>(
    segment: &Segment,
    index: usize,
    ledger: &mut Ledger,
    masking: &mut Masking<C>,
) -> Result<(), C::Error> {
    let stack = &segment.stacks[index];
    let mut walk = Walk { segment, index, stack, ledger, masking };
    for wire in (0..stack.circuit.tensors.len()).rev() {
        for (point, factor) in walk.ledger.take(index, wire) {
            let tensor = &stack.circuit.tensors[wire];
            walk.masking.spend(256 + public_work(tensor) + kept(tensor, stack.stages.len()))?;
            walk.reduce(wire, factor, point)?;
        }
    }
    Ok(())
}

/// What a claim on the tensor costs the verifier, in field products.
fn public_work(tensor: &Tensor) -> usize {
    match &tensor.source {
        Source::Triangle => 4 * tensor.shape.dims[1].len,
        Source::Constant(_) | Source::Public { .. } | Source::Rotation(_) => {
            2 * tensor.shape.entries()
        }
        // An entry is a few bytes of a hash and a product with a small integer.
        Source::NoiseLead { .. } => tensor.shape.entries() / 4 + 2 * tensor.shape.dims[1].len,
        Source::Gather(..) | Source::Ids => 2 * tensor.shape.dims[0].len,
        Source::Chosen | Source::BelowChosen => 32 * tensor.shape.dims[0].len,
        Source::Linear { terms, .. } => (1 + terms.len()) * Point::work_of_ones(&tensor.shape),
        _ => 0,
    }
}

/// What a claim on the tensor leaves in the ledger, in units of 2.5 bytes.
fn kept(tensor: &Tensor, copies: usize) -> usize {
    const POINT: usize = 768;
    match &tensor.source {
        Source::Input | Source::Hint(_) | Source::Private { .. } | Source::Weight(_) => {
            POINT + 32 * copies
        }
        source => POINT * source.operands().len(),
    }
}

struct Walk<'a, 'c, C> {
    segment: &'a Segment<'a>,
    index: usize,
    stack: &'a Stack<'a>,
    ledger: &'a mut Ledger,
    masking: &'a mut Masking<'c, C>,
}

impl<'a, C: Channel> Walk<'a, '_, C> {
    fn shape(&self, wire: Wire) -> &'a Shape {
        &self.stack.circuit.tensors[wire].shape
    }

    fn add(&mut self, wire: Wire, factor: Scalar, point: &Point) {
        self.ledger.add(self.index, wire, factor, point.on(self.shape(wire)));
    }

    /// Settles a term whose tensor is public, and the same in each stage.
    fn settle(&mut self, factor: Scalar, point: &Point, value: Scalar) {
        self.ledger.total -= factor * value * eq_sum_below(&point.stack, self.stack.stages.len());
    }

    /// Accounts for the term factor · tensor(point).
    fn reduce(&mut self, wire: Wire, factor: Scalar, point: Point) -> Result<(), C::Error> {
        let shape = self.shape(wire);
        let instance = self.segment.plan.instance;
        let chosen = |row| public::by_ids(shape, instance.chosen(), &point, row);
        match self.stack.circuit.tensors[wire].source {
            Source::Input | Source::Hint(_) | Source::Private { .. } => {
                self.open(wire, self.segment.plan.layout.row_bits, factor, point);
            }
            Source::Weight(_) => {
                self.open(wire, self.segment.plan.commitment.row_bits(), factor, point)
            }
            Source::Constant(values) => {
                self.settle(factor, &point, public::constant(shape, values, &point));
            }
            Source::Public { start } => {
                let values = &instance.public[start..][..shape.entries()];
                self.settle(factor, &point, public::constant(shape, values, &point));
            }
            Source::Triangle => self.settle(factor, &point, public::triangle(shape, &point)),
            Source::Rotation(rotation) => {
                self.settle(factor, &point, public::rotation(shape, rotation, &point));
            }
            Source::Chosen => self.settle(factor, &point, chosen(eq_at)),
            Source::BelowChosen => self.settle(factor, &point, chosen(eq_sum_below)),
            Source::NoiseLead { seed } => {
                self.settle(
                    factor,
                    &point,
                    public::noise_lead(shape, seed, instance.tokens, &point),
                );
            }
            Source::Ids => {
                let ids: Vec<_> = (0..shape.entries() as i64).collect();
                self.settle(factor, &point, public::constant(shape, &ids, &point));
            }
            Source::Linear { ref terms, constant } => {
                self.settle(factor * Scalar::from(constant), &point, point.ones(shape));
                for &(multiple, term) in terms {
                    self.repeated(term, shape, factor * Scalar::from(multiple), &point)?;
                }
            }
            Source::Product(left, right) => self.product([left, right], shape, factor, &point)?,
            Source::Sum(x) => {
                let (scale, point) = point.summing(self.shape(x));
                self.add(x, factor * scale, &point);
            }
            Source::Earlier(x) | Source::View(x) => {
                self.add(x, factor, &point.renamed(shape, self.shape(x)));
            }
            Source::Gather(x, slices) => {
                let mut weights = vec![ZERO; self.shape(x).dims[0].len];
                let ids = slices.ids(instance.tokens, instance.lengths);
                for (id, weight) in ids.into_iter().zip(point.weights(shape.dims[0])) {
                    weights[id as usize] += weight;
                }
                self.weighted(x, &weights, factor, &point)?;
            }
        }
        Ok(())
    }

    fn open(&mut self, wire: Wire, row_bits: usize, factor: Scalar, point: Point) {
        let stages = &self.stack.stages;
        let terms =
            stages.iter().zip(eq_table(&point.stack, stages.len())).map(|(stage, weight)| {
                let tensor = self.segment.committed(self.stack, *stage, wire);
                (tensor.expect("only committed tensors are opened"), factor * weight)
            });
        self.ledger.open(Tiling::new(self.shape(wire), row_bits), point, terms);
    }

    /// A term on a tensor that is repeated to fill `whole`.
    fn repeated(
        &mut self,
        wire: Wire,
        whole: &Shape,
        factor: Scalar,
        point: &Point,
    ) -> Result<(), C::Error> {
        let shape = self.shape(wire);
        let lacking = whole.filter(|axis| !shape.has(axis));
        if lacking.has(Axis::EARLIER) && !lacking.is_pairs() {
            // Each row is repeated as often as it reaches, so the repetition does not factor out.
            let fixed = point.ones(&lacking.filter(|axis| axis != Axis::EARLIER));
            return self.weighted(wire, &point.pair_weights(whole), factor * fixed, point);
        }
        self.add(wire, factor * point.ones(&lacking), point);
        Ok(())
    }

    /// A term on a product: one sumcheck over the axes that its operands share. Where it makes
    /// pairs, the right column is Σ eq(j)·right(j) over the j that i reaches, which has the rows i too.
    fn product(
        &mut self,
        operands: [Wire; 2],
        shape: &Shape,
        factor: Scalar,
        point: &Point,
    ) -> Result<(), C::Error> {
        let [left, right] = operands.map(|operand| self.shape(operand));
        let makes_pairs = right.has(Axis::EARLIER) && !right.is_pairs() && !left.is_pairs();
        let shared = left.filter(|axis| right.has(axis) || makes_pairs && axis == Axis::TOKEN);
        let (copies, limit) = (self.stack.stages.len(), self.segment.plan.layout.tree_bits);
        let cubes = if left == right {
            Cube::pieces(&shared, copies, limit, |shape| self.tile(shape))
        } else {
            vec![Cube::new(self.tile(&shared), copies)]
        };
        for cube in &cubes {
            let of = Summand::Product { stack: self.index, operands, shape, cube, point };
            let (end, challenge, claim) = self.sum(cube, point, factor, of)?;

            let [a, b] = self.masking.receive(Secrets::Ends { challenge })?;
            self.masking.assert_product(a.clone(), b.clone(), claim);
            let point = point.with(&end);
            let (on_left, on_right) = (self.join(&a), self.join(&b));
            self.add(operands[0], on_left, &point);
            if makes_pairs {
                let weights = point.earlier_weights(shape);
                self.weighted(operands[1], &weights, on_right, &point)?;
            } else {
                self.add(operands[1], on_right, &point);
            }
        }
        Ok(())
    }

    /// A term with any weights along its tensor's first axis, and the point's along the others.
    fn weighted(
        &mut self,
        wire: Wire,
        weights: &[Scalar],
        factor: Scalar,
        point: &Point,
    ) -> Result<(), C::Error> {
        self.masking.spend(4 * weights.len())?;
        let dim = self.shape(wire).dims[0];
        let point = point.on(&self.shape(wire).filter(|other| other != dim.axis));
        let cube = Cube::new(self.tile(&Shape::from_iter([dim])), self.stack.stages.len());
        let of = Summand::Weighted { stack: self.index, wire, weights, cube: &cube, point: &point };
        let (end, _, claim) = self.sum(&cube, &point, factor, of)?;

        let weight = field::dot(weights, &end.weights(dim)) * eq_sum_below(&end.stack, cube.copies);
        let joined = self.join(&claim);
        self.add(wire, joined * weight, &point.with(&end));
        Ok(())
    }

    fn tile(&self, shape: &Shape) -> Tiling {
        Tiling::new(shape, self.segment.plan.layout.tile_bits)
    }

    /// Takes a term that is a sum over a cube out of the ledger, and reduces it. The sum is plain
    /// along the axes that the point lacks. Returns the new point, its last challenge and the
    /// claim on the summand there.
    fn sum(
        &mut self,
        cube: &Cube,
        point: &Point,
        factor: Scalar,
        of: Summand,
    ) -> Result<(Point, Option<Scalar>, Hidden), C::Error> {
        let (scale, point) = point.summing(&cube.whole);
        let z = cube.coordinates(&point);
        self.masking.channel.begin(Sum { z: &z, of })?;
        let [value] = self.masking.receive(Secrets::SumValue)?;
        self.ledger.total -= &value * (factor * scale * cube.share(&point));
        let (end, claim) = sumcheck::verify(value, &z, self.masking)?;
        Ok((cube.point(&end).1, end.last().copied(), claim))
    }

    /// Adds a claimed value to the ledger's total, and returns the factor that its term must have.
    fn join(&mut self, value: &Hidden) -> Scalar {
        let factor = self.masking.challenge();
        self.ledger.total += value * factor;
        factor
    }
}
