//! Verifies a proof's file.

use std::sync::Arc;

use rayon::prelude::*;

use crate::channel::{ProofReader, Transcript};
use crate::format::{Header, Sections, Start, require};
use crate::plan::{Committed, Outline, Passage, Plan};
use crate::protocol::{self, CommittedRows};
use crate::{
    Commitment, Equation, Pack, Proof, ProofId, ProofOf, Provable, Rejection, Statement,
    TensorStatement, Version, budget,
};

/// A proof that has been accepted. It stands for that proof when a later one continues its text.
#[derive(Clone)]
pub struct Verified {
    statement: Statement,
    id: ProofId,
    /// Those of the whole text, or none if the proof exports nothing.
    passages: Vec<Passage>,
    /// For each of them.
    exports: Vec<Arc<CommittedRows>>,
}

impl Verified {
    /// For the model's owner alone, which knows what its own proofs exported.
    pub fn on_trust(
        statement: Statement,
        id: ProofId,
        passages: Vec<Passage>,
        exports: Vec<Arc<CommittedRows>>,
    ) -> Self {
        Self { statement, id, passages, exports }
    }

    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    pub fn id(&self) -> ProofId {
        self.id
    }
}

/// The statement, if the proof establishes it for this commitment and has no past.
pub fn verify(commitment: &Commitment, file: &[u8]) -> Result<Statement, Rejection> {
    verify_after(commitment, file, None).map(|verified| verified.statement)
}

/// `earlier` is the proof that this one names as its past, if it names one.
pub fn verify_after(
    commitment: &Commitment,
    file: &[u8],
    earlier: Option<&Verified>,
) -> Result<Verified, Rejection> {
    let (start, proof) =
        (Header::<Statement>::read(file, Proof::HEADER_BYTES)?, Proof::from_bytes(file)?);
    let past = inherited(&proof.header.statement, earlier)?;
    let outline = outline(commitment, &start, &past)?;
    let imports = earlier.map_or(&[][..], |earlier| &earlier.exports[..past.len()]);
    let exports = check(&outline, start.bytes, &proof.passages, imports, file)?;
    let passages = if outline.layout.exports { outline.passages } else { vec![] };
    Ok(Verified { statement: proof.header.statement, id: ProofId::of(file), passages, exports })
}

/// As [`verify`], for a tensor program.
pub fn verify_tensors(commitment: &Commitment, file: &[u8]) -> Result<TensorStatement, Rejection> {
    let limit = TensorStatement::header_bytes(commitment);
    let start = Header::<TensorStatement>::read(file, limit)?;
    let proof = ProofOf::with_header_limit(file, limit)?;
    check(&outline(commitment, &start, &[])?, start.bytes, &proof.passages, &[], file)?;
    Ok(proof.header.statement)
}

/// As [`verify`], for one pack of a certificate.
pub fn verify_pack(commitment: &Commitment, file: &[u8]) -> Result<Pack, Rejection> {
    let start = Header::<Pack>::read(file, Proof::HEADER_BYTES)?;
    require(start.version > Version::One, "format 1 has no packs")?;
    let proof = ProofOf::with_header_limit(file, Proof::HEADER_BYTES)?;
    check(&outline(commitment, &start, &[])?, start.bytes, &proof.passages, &[], file)?;
    Ok(proof.header.statement)
}

/// The passages of a statement's past.
pub(crate) fn inherited(
    statement: &Statement,
    earlier: Option<&Verified>,
) -> Result<Vec<Passage>, Rejection> {
    let Some(past) = statement.past else { return Ok(vec![]) };
    let earlier = earlier.filter(|earlier| earlier.id == past.proof);
    let earlier = earlier.ok_or(Rejection::MissingPast(past.proof))?;
    require(earlier.statement.model_id == statement.model_id, "the past is another model's")?;
    // A text's last token was never the program's input, so nothing binds what is exported for it.
    // The passages end before it, and the outline refuses a past that they do not cover.
    let [theirs, ours] = [&earlier.statement, statement].map(|text| text.tokens.get(..past.tokens));
    require(theirs.is_some() && theirs == ours, "the past is not the earlier proof's text")?;
    // Hidden ids are all 0 in those texts, so their commitments are compared.
    require(earlier.statement.prefix == statement.prefix, "the past has another prefix")?;
    require(earlier.statement.hidden_prompt.is_none(), "the past has a hidden prompt")?;
    Ok(Passage::before(&earlier.passages, past.tokens))
}

/// Checks all that is in the clear.
pub(crate) fn outline<'a, S: Provable>(
    commitment: &'a Commitment,
    Start { header, version, .. }: &'a Start<S>,
    past: &[Passage],
) -> Result<Outline<'a>, Rejection> {
    header.statement.check(commitment)?;
    require(*header.statement.published() == header.statement, "it shows a hidden token")?;
    let is_new_enough = *version >= commitment.program().version();
    require(is_new_enough, "its format is older than the commitment's")?;
    Outline::new(commitment, &header.statement, &header.layout, past)
}

/// Runs the protocol. Returns the exports of each passage of the text, after the `imports`.
fn check(
    outline: &Outline,
    header: &[u8],
    passages: &[Sections],
    imports: &[Arc<CommittedRows>],
    file: &[u8],
) -> Result<Vec<Arc<CommittedRows>>, Rejection> {
    budget::cost(outline, budget::allowance(outline.commitment, file.len() as u64))?;

    // A segment's transcript has the shared rows of its own passage and of all before it.
    let mut transcript = Transcript::new(header);
    let mut begun = Vec::new();
    for (plan, sections) in outline.plans().zip(passages) {
        let rows = read_shared(&plan, &mut transcript, sections.shared)?;
        begun.push((plan, sections, transcript.clone(), rows));
    }

    // The factors that join the segments' equations depend on the whole proof.
    let (whole, segments) = (Transcript::new(file), outline.layout.segments.len());
    let equations = (0..begun.len() * segments).into_par_iter().map(|number| {
        let ((plan, sections, transcript, rows), index) =
            (&begun[number / segments], number % segments);
        let equation = read_segment(plan, index, transcript, sections.segments[index])?;
        let equation = equation.with_rows(|name| rows.get(&name).map(Vec::as_slice));
        Ok::<_, Rejection>(equation.scaled(whole.fork(number).challenge()))
    });
    let equation = equations.try_reduce(Equation::default, |left, right| Ok(left.plus(right)))?;

    let own = begun.into_iter().map(|(.., mut rows)| {
        rows.retain(|name, _| matches!(name, Committed::Export { .. }));
        Arc::new(rows)
    });
    let exports: Vec<_> = imports.iter().cloned().chain(own).collect();
    let equation = equation.with_rows(|name| match name {
        Committed::Weight { stage, slot } => Some(outline.commitment.weight_rows(stage, slot)),
        Committed::Secret => Some(outline.secret_rows()),
        Committed::Span => outline.span().map(|span| &span.rows[..]),
        Committed::Export { passage, .. } => exports[passage].get(&name).map(Vec::as_slice),
        _ => None,
    });
    equation.check().map(|()| exports)
}

pub(crate) fn read_shared(
    plan: &Plan,
    transcript: &mut Transcript,
    section: &[u8],
) -> Result<CommittedRows, Rejection> {
    let mut reader = ProofReader::new(transcript.clone(), section);
    let rows = protocol::shared(plan, &mut reader)?;
    *transcript = reader.finish()?;
    Ok(rows)
}

pub(crate) fn read_segment(
    plan: &Plan,
    index: usize,
    shared: &Transcript,
    section: &[u8],
) -> Result<Equation, Rejection> {
    let mut reader = ProofReader::new(shared.fork(index), section);
    let equation = plan.segment(index).map(|segment| protocol::segment(&segment, &mut reader));
    let equation = equation.transpose()?.unwrap_or_default();
    reader.finish()?;
    Ok(equation)
}
