//! Every message of the protocol, with what an honest prover needs to compute it.

use sworn_math::{Scalar, Shape};
use sworn_program::Remembered;
use sworn_program::circuit::Wire;

use super::Hidden;
use crate::plan::{Committed, Cube, LookupChallenges, Part, Point, Tree};
use crate::protocol::OpeningTerm;

/// Group elements.
pub enum Elements<'a> {
    /// The rows of [`Plan::shared`](crate::plan::Plan::shared).
    Shared,
    /// The rows of [`Segment::witness`](crate::plan::Segment::witness).
    Witness(Part),
    /// A commitment to the next block of pads.
    Pads,
    /// A commitment to a random vector r of the form's length.
    ///
    /// It will mask the vector x of which `form` is claimed: Σ factor · term of the opening,
    /// then each block of pads times its factor. The terms add up to the `rows` given.
    Mask {
        form: &'a [Scalar],
        term_factors: &'a [Scalar],
        rows: &'a [(Committed, Vec<Scalar>)],
        pad_factors: &'a [Scalar],
    },
    /// ⟨z_even, G_odd⟩ and ⟨z_odd, G_even⟩, after the fold by the last challenge.
    Halves { challenge: Option<Scalar> },
}

/// Field elements that are sent masked.
pub enum Secrets<'a> {
    /// A tree's root p and q, and p / q.
    Root {
        tree: &'a Tree,
        challenges: LookupChallenges,
    },
    /// The value of the sum that has begun.
    SumValue,
    /// The coefficients of X and X² of a sumcheck round, after the last round's challenge.
    Round {
        challenge: Option<Scalar>,
    },
    /// The columns' values at the sumcheck's challenges, of which this is the last.
    Ends {
        challenge: Option<Scalar>,
    },
    Product(&'a Hidden, &'a Hidden),
    /// The message of `products.rs` for this batch: X and Y at 0, then Z at 0 and past the batch.
    ProductPolynomial(&'a [[Hidden; 3]]),
}

/// Field elements that are sent as they are, since they are uniform or follow from uniform ones.
pub enum Clear<'a> {
    Reveal(&'a [Hidden]),
    /// The form's value at the mask r.
    MaskValue {
        form: &'a [Scalar],
    },
    /// The blinder of z = r + challenge · x.
    Blinder {
        challenge: Scalar,
    },
    /// ⟨z_even, form_odd⟩ and ⟨z_odd, form_even⟩.
    CrossTerms {
        form: &'a [Scalar],
    },
    /// z, after the fold by the last challenge.
    Folded {
        challenge: Option<Scalar>,
    },
}

/// A sum Σ_x eq(`z`, x) · Σ_k A_k(x)·B_k(x).
pub struct Sum<'a> {
    pub z: &'a [Scalar],
    pub of: Summand<'a>,
}

pub enum Summand<'a> {
    /// The next level of the current tree: p_0·q_1 + q_0·(p_1 + λ·q_1).
    Level { lambda: Scalar, claim: &'a Hidden },
    /// A product's operands, at `point` along the axes that the cube lacks. A right operand that
    /// brings `EARLIER` to a row tensor is summed with the point's weights, over the j that row i
    /// of the product's `shape` reaches.
    Product {
        stack: usize,
        operands: [Wire; 2],
        shape: &'a Shape,
        cube: &'a Cube,
        point: &'a Point,
    },
    /// Public weights along a tensor's leading axes, times the tensor at `point` along the others.
    Weighted {
        stack: usize,
        tensor: Weighed,
        weights: &'a [Scalar],
        cube: &'a Cube,
        point: &'a Point,
    },
    /// Each term's column weights, times its combination of rows.
    Opening { terms: &'a [OpeningTerm] },
}

/// A tensor that each stage of a stack has.
#[derive(Clone, Copy)]
pub enum Weighed {
    Wire(Wire),
    /// What an earlier passage exported.
    Import {
        passage: usize,
        node: Remembered,
    },
}
