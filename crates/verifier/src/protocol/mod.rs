//! The order of the messages. The steps have the numbers that `docs/protocol.md` gives them.

mod fractions;
mod inner_product;
mod ledger;
mod lookups;
mod opening;
mod opening_terms;
mod public;
mod sumcheck;
mod walk;

use std::collections::HashMap;

pub use inner_product::fold_multiples;
pub use opening_terms::OpeningTerm;
pub use sumcheck::round_factors;
use sworn_math::{Encoding, field};

use self::ledger::Ledger;
use crate::Equation;
use crate::channel::{Channel, Elements, Masking};
use crate::plan::{Committed, Part, Plan, Point, Segment};

/// Tensors' row commitments.
pub type CommittedRows = HashMap<Committed, Vec<Encoding>>;

/// Receives what a passage's segments share: each stage's output and exports.
pub fn shared<C: Channel>(plan: &Plan, channel: &mut C) -> Result<CommittedRows, C::Error> {
    let tensors = plan.shared().into_iter().map(|(name, tiling)| (vec![name], tiling.tiles()));
    receive_rows(Elements::Shared, tensors.collect(), channel)
}

/// Runs a segment's proof. It is accepted if the equation holds, once the rows that were
/// committed before the segment are put in.
pub fn segment<C: Channel>(segment: &Segment, channel: &mut C) -> Result<Equation, C::Error> {
    // 1. Witness. A projection must be drawn after what it bounds, and before the digits of its sums.
    let receive = |part, channel: &mut C| {
        let tensors = segment.witness(part).map(|(names, tiling)| (names, tiling.tiles()));
        receive_rows(Elements::Witness(part), tensors.collect(), channel)
    };
    let mut projection = [0; 32];
    let witness = if segment.has_projection() {
        let mut early = receive(Part::Early, channel)?;
        projection = field::to_bytes(channel.challenge());
        early.extend(receive(Part::Late { projection }, channel)?);
        early
    } else {
        receive(Part::Whole, channel)?
    };

    // 2. Lookups. They leave claims on the tensors that were looked up.
    let mut masking = Masking::new(channel, segment.plan.pad_block_len());
    let mut ledger = Ledger::new(segment);
    lookups::verify(segment, &mut ledger, &mut masking)?;

    // 3. Walk. A tensor of zeros is one whose extension is zero at a random point.
    for (index, stack) in segment.stacks.iter().enumerate() {
        for &wire in &stack.circuit.zeros {
            let shape = &stack.circuit.tensors[wire].shape;
            let point = Point::random(shape, stack.stages.len(), || masking.challenge());
            ledger.add(index, wire, masking.challenge(), point);
        }
        walk::verify(segment, index, &projection, &mut ledger, &mut masking)?;
    }

    // 4 to 7. Every claim is now on committed rows.
    let equation = opening::verify(&segment.plan, ledger, masking)?;
    Ok(equation.with_rows(|name| witness.get(&name).map(Vec::as_slice)))
}

/// Each item is some tensors, and how many rows each of them has.
fn receive_rows<C: Channel>(
    request: Elements,
    tensors: Vec<(Vec<Committed>, usize)>,
    channel: &mut C,
) -> Result<CommittedRows, C::Error> {
    let counts = tensors.iter().map(|(names, rows)| names.len().saturating_mul(*rows));
    let mut elements =
        channel.elements(request, counts.fold(0, usize::saturating_add))?.into_iter();
    let each = tensors
        .into_iter()
        .flat_map(|(names, rows)| names.into_iter().map(move |name| (name, rows)));
    Ok(each.map(|(name, rows)| (name, elements.by_ref().take(rows).collect())).collect())
}
