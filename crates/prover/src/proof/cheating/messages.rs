//! Lies that move a false witness's error from one check to the next. Each leaves one check failing.

use ark_ff::Field;
use sworn_backend::LeafColumn;
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Axis, Scalar, Shape, Tiling};
use sworn_program::circuit::Recipe;
use sworn_verifier::channel::{Channel, Clear, Secrets, Sum, Summand};
use sworn_verifier::{Rejection, Statement};

use super::forgery::{Forgery, Target, upload};
use super::liar::{Honest, Lie, changed_secrets};
use super::witnesses::find;
use crate::Prover;
use crate::sumcheck::{FractionTree, Skeleton};
use crate::tests::every_operation;
use crate::tests::support::{Device, generate};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);

fn toy() -> (Prover<Device>, Statement) {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 4, 1);
    (prover, statement)
}

/// A witness whose only fault is a remainder out of range. It has one tree, whose sum is not zero.
fn out_of_range<'a>(prover: &'a Prover<Device>, statement: &Statement) -> Forgery<'a> {
    let forgery = Forgery::new(prover, statement);
    let output = Target::Tensor { stage: 3, wire: forgery.circuit(3).output() };
    forgery.edit(output, |values| values[0] += 1).with_its_own_last_token()
}

/// How far the lie about a tree's sum is carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    Sum,
    Numerator,
    FirstProduct,
}

struct ZeroSum {
    depth: Depth,
    /// What p_0·q_1 would have to lose for the root's claim to hold.
    error: Option<Scalar>,
}

impl Lie for ZeroSum {
    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        let (is_root, is_product) =
            (matches!(request, Secrets::Root { .. }), matches!(request, Secrets::Product(..)));
        changed_secrets(honest, request, count, |values| {
            if is_root {
                values[2] = ZERO;
                if self.depth >= Depth::Numerator {
                    self.error = Some(std::mem::take(&mut values[0]));
                }
            } else if is_product && self.depth == Depth::FirstProduct {
                values[0] -= self.error.take().unwrap_or(ZERO);
            }
        })
    }
}

#[test]
fn a_lookup_sum_that_is_said_to_be_zero_is_rejected() {
    let (prover, statement) = toy();
    let forgery = out_of_range(&prover, &statement);
    assert_eq!(forgery.verdict(), REJECTED);
    for depth in [Depth::Sum, Depth::Numerator, Depth::FirstProduct] {
        assert_eq!(
            forgery.verdict_with(&mut ZeroSum { depth, error: None }),
            REJECTED,
            "{depth:?}"
        );
    }
}

/// Lies that the sum is zero, and then reveals a factor that makes the false product come out.
struct FittingFactor {
    side: usize,
    /// The product polynomial at 0, 1, …
    values: Vec<Scalar>,
    last_challenge: Scalar,
}

impl Lie for FittingFactor {
    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        let Secrets::ProductPolynomial(batch) = request else {
            return ZeroSum { depth: Depth::Sum, error: None }.masked(honest, request, count);
        };
        let products: Vec<_> = batch.iter().map(|[.., z]| honest.pads.reveal(z)).collect();
        changed_secrets(honest, request, count, |sent| {
            self.values = [&sent[2..3], &products, &sent[3..]].concat();
        })
    }

    fn clear(&mut self, honest: &mut Honest, request: Clear, count: usize) -> Vec<Scalar> {
        let is_reveal = matches!(request, Clear::Reveal(_));
        let mut factors = honest.clear(request, count).unwrap();
        if is_reveal {
            factors[self.side] =
                interpolate(&self.values, self.last_challenge) / factors[1 - self.side];
        }
        factors
    }

    fn challenge(&mut self, challenge: Scalar) -> Scalar {
        self.last_challenge = challenge;
        challenge
    }
}

/// Newton's form of the polynomial with these values at 0, 1, …
fn interpolate(values: &[Scalar], at: Scalar) -> Scalar {
    let (mut differences, mut binomial, mut sum) = (values.to_vec(), ONE, ZERO);
    for order in (0..values.len() as u64).map(Scalar::from) {
        sum += differences[0] * binomial;
        binomial *= (at - order) * (order + ONE).inverse().unwrap();
        differences = differences.windows(2).map(|pair| pair[1] - pair[0]).collect();
    }
    sum
}

#[test]
fn a_revealed_factor_that_fits_a_false_product_is_rejected() {
    let (prover, statement) = toy();
    for side in 0..2 {
        let mut lie = FittingFactor { side, values: vec![], last_challenge: ZERO };
        assert_eq!(out_of_range(&prover, &statement).verdict_with(&mut lie), REJECTED);
    }
}

/// Puts a leaf 0 / 0 just past the last tile. It makes the root 0 / 0, which is any sum.
struct ZeroFraction;

impl Lie for ZeroFraction {
    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        let Secrets::Root { tree, challenges } = request else {
            return honest.masked(request, count).unwrap();
        };
        let (shape, tile_bits) = (Shape::new([(Axis(2), 1)]), honest.segment.plan.layout.tile_bits);
        let (tiling, zero) = (Tiling::exact(&shape, tile_bits), upload(honest.prover, &[0], shape));
        let (leaves, mut places) = honest.leaves(tree, challenges).unwrap();
        let mut columns: Vec<_> = leaves.iter().map(|leaves| leaves.column()).collect();
        columns.push(LeafColumn {
            tiling: &tiling,
            base: ZERO,
            at_zero: ZERO,
            x: None,
            y: None,
            counts: Some(&zero),
        });
        places.push(places[places.len() - 1] + 1);
        assert!(
            places[places.len() - 1] << tile_bits < 1 << tree.variables,
            "the tree has an edge"
        );
        let skeleton = Skeleton::new(places, tree.variables - tile_bits);
        let (grown, root) =
            FractionTree::new(&*honest.prover.backend, &columns, challenges.beta, skeleton)
                .unwrap();
        assert_eq!(root, [ZERO; 2]);
        honest.tree = Some(grown);
        honest.pads.mask(vec![ZERO; 3])
    }
}

#[test]
fn a_zero_fraction_at_a_trees_odd_edge_is_rejected() {
    let (prover, statement) = toy();
    assert_eq!(out_of_range(&prover, &statement).verdict_with(&mut ZeroFraction), REJECTED);
}

/// Says that the products with one tensor on the left are zero.
struct ZeroProduct {
    left: usize,
    has_begun: bool,
    lies: usize,
}

impl Lie for ZeroProduct {
    fn begin(&mut self, honest: &mut Honest, sum: Sum) {
        self.has_begun = matches!(sum.of, Summand::Product { stack: 1, operands: [left, _], .. } if left == self.left);
        honest.begin(sum).unwrap();
    }

    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        let is_the_sum = self.has_begun && matches!(request, Secrets::SumValue);
        changed_secrets(honest, request, count, |values| {
            if is_the_sum {
                self.lies += usize::from(std::mem::take(&mut values[0]) != ZERO);
            }
        })
    }
}

#[test]
fn a_product_that_is_said_to_be_zero_is_rejected() {
    let (prover, statement) = toy();
    let forgery = Forgery::new(&prover, &statement);
    let selector = find(&forgery.circuit(1), |recipe| recipe == Recipe::FirstZero);
    // The second row selects the pair that is not its largest.
    let forgery =
        forgery.edit(Target::Tensor { stage: 1, wire: selector }, |picks| picks.swap(1, 2));
    let mut lie = ZeroProduct { left: selector, has_begun: false, lies: 0 };
    assert_eq!(forgery.verdict_with(&mut lie), REJECTED);
    assert_eq!(lie.lies, 1);
}

/// Adds one to a single masked value, and answers honestly after that.
struct OneOff {
    value: usize,
}

impl Lie for OneOff {
    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        let at = self.value.checked_sub(honest.pads.used).filter(|at| *at < count);
        changed_secrets(honest, request, count, |values| {
            at.into_iter().for_each(|at| values[at] += ONE)
        })
    }
}

#[test]
fn a_lie_in_any_one_message_is_rejected() {
    let (prover, statement) = toy();
    let forgery = Forgery::new(&prover, &statement);
    let mut pads = CountPads(0);
    assert_eq!(forgery.verdict_with(&mut pads), Ok(()));
    for value in (0..pads.0).step_by(23) {
        assert_eq!(forgery.verdict_with(&mut OneOff { value }), REJECTED, "value {value}");
    }
}

struct CountPads(usize);

impl Lie for CountPads {
    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        self.0 += count;
        honest.masked(request, count).unwrap()
    }
}
