//! Verifies a proof file.

use rayon::prelude::*;

use crate::channel::{Budget, ProofReader, Transcript};
use crate::plan::Plan;
use crate::{
    Commitment, Equation, FormatError, Proof, ProofOf, Provable, Rejection, Statement,
    TensorStatement, protocol,
};

/// The statement, if the proof establishes it for this commitment.
pub fn verify(commitment: &Commitment, file: &[u8]) -> Result<Statement, Rejection> {
    verify_within(commitment, Proof::from_bytes(file)?, file, &Budget::for_files(commitment, file))
}

/// As [`verify`], for a tensor program.
pub fn verify_tensors(commitment: &Commitment, file: &[u8]) -> Result<TensorStatement, Rejection> {
    let proof = frame_tensors(commitment, file)?;
    verify_within(commitment, proof, file, &Budget::for_files(commitment, file))
}

pub(crate) fn frame_tensors<'a>(
    commitment: &Commitment,
    file: &'a [u8],
) -> Result<ProofOf<'a, TensorStatement>, FormatError> {
    // An entry takes up to ten bytes.
    ProofOf::with_header_limit(file, 4096 + 10 * commitment.program().public_entries() as u64)
}

pub(crate) fn verify_within<S: Provable>(
    commitment: &Commitment,
    proof: ProofOf<S>,
    file: &[u8],
    budget: &Budget,
) -> Result<S, Rejection> {
    let plan = Plan::new(commitment, &proof.statement, &proof.layout)?;

    let mut reader =
        ProofReader::new(proof.statement.transcript(&proof.layout), proof.boundaries, budget);
    let boundaries = protocol::boundaries(&plan, &mut reader)?;
    let shared = reader.finish()?;

    // The factors that join the segments' equations depend on the whole proof.
    let whole = Transcript::new(file);
    let equations = proof.segments.par_iter().enumerate().map(|(index, messages)| {
        let mut reader = ProofReader::new(shared.fork(index), messages, budget);
        let equation = protocol::segment(&plan.segment(index), &boundaries, &mut reader)?;
        reader.finish()?;
        Ok::<_, Rejection>(equation.scaled(whole.fork(index).challenge()))
    });
    equations.try_reduce(Equation::default, |left, right| Ok(left.plus(right)))?.check()?;
    Ok(proof.statement)
}
