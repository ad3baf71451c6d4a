//! Rejects a proof by the start of its file, so that a reader need not hold the rest.
//!
//! Passing establishes nothing: only [`verify`](crate::verify) accepts a proof. Every start of a
//! proof that it would accept passes.

use rayon::prelude::*;
use sworn_math::field::ZERO;

use crate::channel::{Budget, ProofReader};
use crate::format::Cursor;
use crate::plan::Plan;
use crate::verify::frame_tensors;
use crate::{
    Commitment, FormatError, Layout, Proof, Provable, Rejection, Statement, TensorStatement,
    protocol,
};

/// With no commitment, only the framing can be judged.
pub fn text(commitment: Option<&Commitment>, start: &[u8]) -> Result<(), Rejection> {
    so_far(Proof::from_bytes(start).map(drop).map_err(Into::into), false)?;
    commitment.map_or(Ok(()), |commitment| messages::<Statement>(commitment, start))
}

pub fn tensors(commitment: &Commitment, start: &[u8]) -> Result<(), Rejection> {
    so_far(frame_tensors(commitment, start).map(drop).map_err(Into::into), false)?;
    messages::<TensorStatement>(commitment, start)
}

/// The header of a start that has passed, and the bytes that follow it.
pub fn header<S: Provable>(start: &[u8]) -> Result<(S, Layout, Cursor<'_>), FormatError> {
    let mut rest = S::KIND.open(start)?;
    let (statement, layout) = rest.value("header", u64::MAX)?;
    Ok((statement, layout, rest))
}

/// Runs the protocol on each section as far as it goes, and leaves out the costly group equation.
fn messages<S: Provable>(commitment: &Commitment, start: &[u8]) -> Result<(), Rejection> {
    let Ok((statement, layout, mut rest)) = header::<S>(start) else { return Ok(()) };
    let plan = Plan::new(commitment, &statement, &layout)?;
    let budget = Budget::for_files(commitment, start);
    let mut sections = std::iter::from_fn(|| {
        let len = rest.u32().ok()? as usize;
        let section = rest.take(len.min(rest.0.len())).ok()?;
        Some((section, section.len() == len))
    });

    let Some((section, is_whole)) = sections.next() else { return Ok(()) };
    let mut reader = ProofReader::new(statement.transcript(&layout), section, &budget);
    let boundaries = match protocol::boundaries(&plan, &mut reader) {
        Ok(boundaries) => boundaries,
        Err(fault) => return so_far(Err(fault), is_whole),
    };
    let shared = reader.finish()?;

    let segment = |index, section| {
        let mut reader = ProofReader::new(shared.fork(index), section, &budget);
        let equation = protocol::segment(&plan.segment(index), &boundaries, &mut reader)?;
        reader.finish()?;
        if equation.residual == ZERO { Ok(()) } else { Err(Rejection::Relations) }
    };
    let sections = sections.collect::<Vec<_>>().into_par_iter().enumerate();
    sections.try_for_each(|(index, (section, is_whole))| so_far(segment(index, section), is_whole))
}

/// Lets pass what more bytes could mend. They also add to the budget.
fn so_far(outcome: Result<(), Rejection>, is_whole: bool) -> Result<(), Rejection> {
    match outcome {
        Err(Rejection::Format(FormatError::Truncated)) if !is_whole => Ok(()),
        Err(Rejection::TooMuchWork) => Ok(()),
        other => other,
    }
}
