//! Rejects a proof by the start of its file, so that a reader need not hold the rest.
//!
//! Passing establishes nothing: only [`verify`](crate::verify) accepts a proof. Every start of a
//! proof that it would accept passes.

use rayon::prelude::*;
use sworn_math::field::ZERO;

use crate::channel::Transcript;
use crate::format::Start;
use crate::plan::Passage;
use crate::verify::{inherited, outline, read_segment, read_shared};
use crate::{
    Commitment, FormatError, Header, Pack, Proof, ProofOf, Provable, Rejection, Statement,
    TensorStatement, Verified, budget,
};

/// With no commitment, only the framing can be judged. `earlier` is as for
/// [`verify_after`](crate::verify_after).
pub fn text(
    commitment: Option<&Commitment>,
    earlier: Option<&Verified>,
    start: &[u8],
) -> Result<(), Rejection> {
    so_far(Proof::from_bytes(start).map(drop).map_err(Into::into), false)?;
    let (Some(commitment), Ok(read)) =
        (commitment, Header::<Statement>::read(start, Proof::HEADER_BYTES))
    else {
        return Ok(());
    };
    messages(commitment, &read, &inherited(&read.header.statement, earlier)?)
}

pub fn tensors(commitment: &Commitment, start: &[u8]) -> Result<(), Rejection> {
    let limit = TensorStatement::header_bytes(commitment);
    let framed = ProofOf::<TensorStatement>::with_header_limit(start, limit);
    so_far(framed.map(drop).map_err(Into::into), false)?;
    let read = Header::<TensorStatement>::read(start, limit);
    read.map_or(Ok(()), |read| messages(commitment, &read, &[]))
}

pub fn pack(commitment: &Commitment, start: &[u8]) -> Result<(), Rejection> {
    let framed = ProofOf::<Pack>::with_header_limit(start, Proof::HEADER_BYTES);
    so_far(framed.map(drop).map_err(Into::into), false)?;
    let read = Header::<Pack>::read(start, Proof::HEADER_BYTES);
    read.map_or(Ok(()), |read| messages(commitment, &read, &[]))
}

/// Runs the protocol on each section as far as it goes, and leaves out the costly group equation.
fn messages<S: Provable>(
    commitment: &Commitment,
    start: &Start<S>,
    past: &[Passage],
) -> Result<(), Rejection> {
    let (outline, mut rest) = (outline(commitment, start, past)?, start.rest);
    let held = (start.bytes.len() + rest.0.len()) as u64;
    // More bytes would add to the budget.
    if budget::cost(&outline, budget::allowance(commitment, held)).is_err() {
        return Ok(());
    }
    let mut sections = std::iter::from_fn(|| {
        let len = rest.u32().ok()? as usize;
        let section = rest.take(len.min(rest.0.len())).ok()?;
        Some((section, section.len() == len))
    });

    let mut transcript = Transcript::new(start.bytes);
    for plan in outline.plans() {
        let Some((section, is_whole)) = sections.next() else { break };
        so_far(read_shared(&plan, &mut transcript, section).map(drop), is_whole)?;
        let segments: Vec<_> = sections.by_ref().take(plan.layout.segments.len()).collect();
        segments.into_par_iter().enumerate().try_for_each(|(index, (section, is_whole))| {
            let residual = read_segment(&plan, index, &transcript, section).map(|it| it.residual);
            so_far(
                residual.and_then(|it| (it == ZERO).then_some(()).ok_or(Rejection::Relations)),
                is_whole,
            )
        })?;
    }
    Ok(())
}

/// Lets pass what more bytes could mend.
fn so_far(outcome: Result<(), Rejection>, is_whole: bool) -> Result<(), Rejection> {
    match outcome {
        Err(Rejection::Format(FormatError::Truncated)) if !is_whole => Ok(()),
        other => other,
    }
}
