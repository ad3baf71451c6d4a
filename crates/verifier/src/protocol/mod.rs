//! The order of the messages.

mod fractions;
mod inner_product;
mod ledger;
mod lookups;
mod opening;
mod public;
mod row_terms;
mod sumcheck;
mod walk;

use std::collections::HashMap;

pub use inner_product::{fold_form, fold_shares};
pub use row_terms::RowTerm;
pub use sumcheck::round_factors;
use sworn_math::Encoding;

use self::ledger::Ledger;
use crate::Equation;
use crate::channel::{Channel, Masking, Points};
use crate::plan::{Committed, Cube, Plan, Point, Segment};

/// Receives what the segments share: the rows of the residual stream after each stage.
pub fn boundaries<C: Channel>(plan: &Plan, channel: &mut C) -> Result<Vec<Encoding>, C::Error> {
    channel
        .points(Points::Boundaries, (plan.program().stages() - 1) * plan.boundary_tiling().tiles())
}

/// Runs a segment's proof. It is accepted if the equation holds.
pub fn segment<C: Channel>(
    segment: &Segment,
    boundaries: &[Encoding],
    channel: &mut C,
) -> Result<Equation, C::Error> {
    let plan = &segment.plan;
    let tilings = segment.stacks.iter().flat_map(|stack| &stack.circuit.tensors);
    let tilings = tilings.map(|tensor| if tensor.shape.is_pairs() { Cube::MOST_PIECES } else { 1 });
    channel.spend(1024 * tilings.sum::<usize>() + (4 << plan.width_bits()))?;
    let sizes = segment.witness().map(|(tensors, tiling)| tensors.len() * tiling.tiles());
    let witness = channel.points(Points::Witness, sizes.fold(0, usize::saturating_add))?;

    let mut masking = Masking::new(channel, plan.pad_block_len());
    let mut ledger = Ledger::new(segment);
    lookups::verify(segment, &mut ledger, &mut masking)?;
    for (index, stack) in segment.stacks.iter().enumerate() {
        for &wire in &stack.circuit.zeros {
            let shape = &stack.circuit.tensors[wire].shape;
            let point = Point::random(shape, stack.stages.len(), || masking.challenge());
            ledger.add(index, wire, masking.challenge(), point);
        }
        walk::verify(segment, index, &mut ledger, &mut masking)?;
    }

    let mut rows = HashMap::new();
    let mut rest = &witness[..];
    for (tensors, tiling) in segment.witness() {
        let these;
        (these, rest) = rest.split_at(tensors.len() * tiling.tiles());
        rows.extend(tensors.into_iter().zip(these.chunks(tiling.tiles())));
    }
    let boundary_tiles = plan.boundary_tiling().tiles();
    let rows_of = |tensor| match tensor {
        Committed::Weight { stage, slot } => plan.commitment.weight_rows(stage, slot),
        Committed::Boundary { stage } => &boundaries[stage * boundary_tiles..][..boundary_tiles],
        Committed::Hint { .. } | Committed::Counts(_) => rows[&tensor],
    };
    opening::verify(plan, ledger, rows_of, masking)
}
