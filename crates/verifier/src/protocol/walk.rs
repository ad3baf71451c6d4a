//! Walks a circuit backwards, until every claim is on a committed tensor or has been evaluated.
//!
//! A *term* of the ledger is factor·X(r), where X(r) is a tensor's extension at a point. Each case
//! below rewrites one term as terms on the tensor's operands, as in GKR.

use sworn_math::field::{self, ZERO};
use sworn_math::multilinear::{eq_sum_below, eq_table};
use sworn_math::{Axis, Dim, Scalar, Shape, Tiling};
use sworn_program::circuit::{Source, Wire};
use sworn_program::{Horizon, Remembered};

use super::{Ledger, public, sumcheck};
use crate::channel::{Channel, Hidden, Masking, Secrets, Sum, Summand, Weighed};
use crate::plan::{Committed, Cube, Point, Segment, Stack};

pub(super) fn verify<C: Channel>(
    segment: &Segment,
    index: usize,
    projection: &[u8; 32],
    ledger: &mut Ledger,
    masking: &mut Masking<C>,
) -> Result<(), C::Error> {
    let stack = &segment.stacks[index];
    let mut walk = Walk { segment, index, stack, projection, ledger, masking };
    for wire in (0..stack.circuit.tensors.len()).rev() {
        for (point, factor) in walk.ledger.take(index, wire) {
            walk.reduce(wire, factor, point)?;
        }
    }
    Ok(())
}

struct Walk<'a, 'c, C> {
    segment: &'a Segment<'a>,
    index: usize,
    stack: &'a Stack<'a>,
    projection: &'a [u8; 32],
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
        let (plan, source) = (&self.segment.plan, &self.stack.circuit.tensors[wire].source);
        match *source {
            Source::Input
            | Source::Weight(_)
            | Source::Secret
            | Source::Span
            | Source::Hint(_)
            | Source::Private { .. } => {
                let (segment, stack) = (self.segment, self.stack);
                let name = |stage| segment.committed(stack, stage, wire).expect("it is committed");
                self.open(name, segment.row_tiling(stack, wire), factor, point);
            }
            // X(r) = constant·ones(r) + Σ multiple·term(r), with each term repeated to X's shape.
            Source::Linear { ref terms, constant } => {
                self.settle(factor * Scalar::from(constant), &point, point.ones(shape));
                for &(multiple, term) in terms {
                    self.repeated(term, shape, factor * Scalar::from(multiple), &point)?;
                }
            }
            Source::Product(left, right) => self.product([left, right], shape, factor, &point)?,
            // Σ_j x(r, j) = 2^vars·x(r, ½, …, ½).
            Source::Sum(x) => {
                let (scale, point) = point.summing(self.shape(x));
                self.add(x, factor * scale, &point);
            }
            Source::Earlier { of, horizon, own } if plan.imports(horizon).next().is_some() => {
                self.by_passage((of, horizon), own, shape, factor, &point)?
            }
            Source::Earlier { own: Some(x), .. } | Source::View(x) => {
                self.add(x, factor, &point.renamed(shape, self.shape(x)));
            }
            Source::Joined(x) => self.add(x, factor, &point.split(shape, self.shape(x))),
            // Σ_i eq(r, i)·x(ids[i]) = Σ_v (Σ_(i: ids[i] = v) eq(r, i))·x(v).
            Source::Gather(x, slices) => {
                let mut weights = vec![ZERO; self.shape(x).dims[0].len];
                let ids = plan.instance.ids(slices);
                for (id, weight) in ids.into_iter().zip(point.weights(shape.dims[0])) {
                    weights[id as usize] += weight;
                }
                self.weighted(x, &weights, factor, &point)?;
            }
            // Likewise. A slice of zeros gives its weight to none.
            Source::Pick(x, picks) => {
                let (from, rest) = self.shape(x).dims.split_at(picks.operand_axes());
                let of_slices = point.entry_weights(&shape.dims[..shape.rank() - rest.len()]);
                let mut weights = vec![ZERO; from.iter().map(|dim| dim.len).product()];
                for (id, weight) in
                    plan.instance.positions().picked(picks).into_iter().zip(of_slices)
                {
                    id.into_iter().for_each(|id| weights[id] += weight);
                }
                let tensor = (Weighed::Wire(x), self.shape(x));
                let (factor, point) = self.unweighted(tensor, from, &weights, factor, &point)?;
                self.add(x, factor, &point);
            }
            _ => {
                let value = self.masking.channel.checked_against(|| {
                    let value = public::evaluate(plan, self.projection, source, shape, &point);
                    value.expect("every other tensor is public")
                });
                self.settle(factor, &point, value);
            }
        }
        Ok(())
    }

    /// Leaves a term for the opening. `name` gives the tensor of each stage.
    fn open(
        &mut self,
        name: impl Fn(usize) -> Committed,
        tiling: Tiling,
        factor: Scalar,
        point: Point,
    ) {
        let stages = self.stack.stages.iter().zip(eq_table(&point.stack, self.stack.stages.len()));
        self.ledger.open(
            tiling,
            point,
            stages.map(|(stage, weight)| (name(*stage), factor * weight)),
        );
    }

    /// A term on earlier slices, which lie in the passages before and then in this one's `own` tensor.
    /// Each part takes the weights of its slices. What a passage has past those that the text keeps
    /// belongs to another text, and gets zero, as what lies before the horizon does.
    fn by_passage(
        &mut self,
        (node, horizon): (Remembered, Horizon),
        own: Option<Wire>,
        whole: &Shape,
        factor: Scalar,
        point: &Point,
    ) -> Result<(), C::Error> {
        let (plan, weights) = (self.segment.plan, point.weights(whole.dims[0]));
        let (past, held) = (plan.lengths().past, horizon.held_at(plan.lengths().past));
        for passage in plan.imports(horizon) {
            let (place, shape) =
                (plan.before[passage], plan.imported_shape(passage, self.stack.stages[0], node));
            let read = place.slices_read(horizon, past);
            let weight =
                |slice| if read.contains(&slice) { weights[slice - held.start] } else { ZERO };
            let of_slices: Vec<_> = horizon.made_by(place.positions()).map(weight).collect();
            let tensor = (Weighed::Import { passage, node }, &shape);
            let (factor, point) =
                self.unweighted(tensor, &shape.dims[..1], &of_slices, factor, point)?;
            let name = |stage| Committed::Export { passage, stage, node };
            self.open(name, Tiling::new(&shape, place.row_bits), factor, point);
        }
        own.map_or(Ok(()), |x| self.weighted(x, &weights[held.len()..], factor, point))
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
        if whole.is_pairs() && lacking.has(Axis::TOKEN) && !lacking.is_pairs() {
            // Likewise for each earlier row, as often as it is reached.
            let fixed = point.ones(&lacking.filter(|axis| axis != Axis::TOKEN));
            return self.weighted(wire, &point.earlier_weights(whole), factor * fixed, point);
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
        let makes_pairs = self.stack.makes_pairs(operands);
        for cube in &self.segment.product_cubes(self.stack, operands) {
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
        let (tensor, first) =
            ((Weighed::Wire(wire), self.shape(wire)), &self.shape(wire).dims[..1]);
        let (factor, point) = self.unweighted(tensor, first, weights, factor, point)?;
        self.add(wire, factor, &point);
        Ok(())
    }

    /// Turns factor·Σ_i weights[i]·X(i, point) into an ordinary term on X, by a sumcheck over the
    /// stages and the `leading` axes, which i runs over. It ends at weights(r)·X(r), of which the verifier knows the first.
    fn unweighted(
        &mut self,
        (tensor, shape): (Weighed, &Shape),
        leading: &[Dim],
        weights: &[Scalar],
        factor: Scalar,
        point: &Point,
    ) -> Result<(Scalar, Point), C::Error> {
        let along: Shape = leading.iter().copied().collect();
        let point = point.on(&shape.filter(|axis| !along.has(axis)));
        let tiling = Tiling::new(&along, self.segment.plan.layout.tile_bits);
        let cube = Cube::new(tiling, self.stack.stages.len());
        let of =
            Summand::Weighted { stack: self.index, tensor, weights, cube: &cube, point: &point };
        let (end, _, claim) = self.sum(&cube, &point, factor, of)?;

        let weight = field::dot(weights, &end.entry_weights(leading))
            * eq_sum_below(&end.stack, cube.copies);
        Ok((self.join(&claim) * weight, point.with(&end)))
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
        self.ledger.total -= &value * (factor * scale * cube.weight(&point));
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
