//! Proves a statement by running the verifier's protocol and answering each of its requests.

#[cfg(test)]
mod cheating;
mod history;
mod inner_product;
mod opening;
mod overlap;
mod pads;
mod passage;
mod products;
mod responder;
mod sums;
mod witness;

use std::sync::Arc;

use sworn_backend::Algebra;
use sworn_math::Tiling;
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::{Committed, Outline};
use sworn_verifier::protocol::CommittedRows;
use sworn_verifier::{Layout, ProofId, ProofOf, Provable, Sections, Statement, Verified};

pub(crate) use self::history::History;
pub use self::overlap::Text;
pub(crate) use self::passage::{Begun, Job, Shared, stage_of};
use self::witness::Witness;
use crate::past::{self, Earlier, Note};
use crate::{Error, Prover, Randomness, Result};

impl<B: Algebra> Prover<B> {
    /// The proof's file. It verifies if the statement is what [`generate`](Self::generate) gave.
    pub fn prove(
        &mut self,
        statement: &Statement,
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        self.prove_after(statement, None, layout, randomness)
    }

    /// `earlier` is the proof that the statement names as its past, if it names one.
    pub fn prove_after(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        let past = Earlier::notes_of(earlier, statement)?;
        self.restrict_recent(statement);
        let file = self.prove_any(statement, &[], past, layout, randomness)?;
        self.note_recent(statement, self.recent.decoder.is_some().then(|| ProofId::of(&file)));
        Ok(file)
    }

    /// `private` has every entry of a tensor program's private inputs.
    pub fn prove_with(
        &mut self,
        statement: &impl Provable,
        private: &[i64],
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        self.prove_any(statement, private, vec![], layout, randomness)
    }

    /// Stands for the chain of a statement's past, so that its owner can check a new proof with no
    /// proof but the last at hand. The exports that it imports are committed again.
    pub fn vouch_for(&mut self, earlier: &Earlier, statement: &Statement) -> Result<Verified> {
        let notes = Earlier::notes_of(Some(earlier), statement)?;
        self.restrict_recent(statement);
        let history = History::new(self, notes, &statement.tokens, statement.past_len())?;
        let mut exports = Vec::new();
        for (passage, note) in history.notes.iter().enumerate() {
            let (mut names, mut tensors, mut blinders) = (vec![], vec![], vec![]);
            for stage in self.stages() {
                for (node, tensor) in history.exports(self, passage, stage, statement.past_len())? {
                    let tiling = Tiling::new(&tensor.shape, note.passage.row_bits);
                    blinders.extend_from_slice(&note.blinders(stage, node, tiling.tiles()));
                    names.push((Committed::Export { passage, stage, node }, tiling.tiles()));
                    tensors.push((tensor, tiling));
                }
            }
            let tiled: Vec<_> = tensors.iter().map(|(tensor, tiling)| (tensor, tiling)).collect();
            let mut elements = self.commit(note.passage.row_bits, &tiled, &blinders)?.into_iter();
            let rows = names
                .into_iter()
                .map(|(name, rows)| (name, elements.by_ref().take(rows).collect()));
            exports.push(Arc::new(CommittedRows::from_iter(rows)));
        }
        let passages = past::passages(&history.notes);
        self.recent.decoder = history.decoder;
        Ok(Verified::on_trust(
            earlier.statement.published().into_owned(),
            earlier.id,
            passages,
            exports,
        ))
    }

    fn prove_any(
        &mut self,
        statement: &impl Provable,
        private: &[i64],
        past: Vec<Note>,
        layout: &Layout,
        randomness: Randomness,
    ) -> Result<Vec<u8>> {
        let key = Arc::clone(&self.key);
        statement.check(key.commitment())?;
        let outline = Outline::new(key.commitment(), statement, layout, &past::passages(&past))?;
        let instance = statement.instance();
        if instance.rule.span.is_some_and(|span| span.seed.is_none()) {
            return Err(Error::NoSalt);
        }
        let (header, notes) = key.header(statement, layout, past, randomness)?;
        let history = if notes.len() > 1 {
            History::new(self, notes, instance.tokens, instance.lengths.past)?
        } else {
            self.recent.decoder = None;
            History::alone(notes)
        };

        let mut job = Job { private, history, randomness };
        let (mut transcript, mut messages) = (Transcript::new(&header.to_bytes()), Vec::new());
        for plan in outline.plans() {
            job.history.enter(&plan);
            let begun = self.begin(&plan, 0..layout.segments.len(), None, &mut job)?;
            let shared = begun.shared.elements.concat();
            transcript.absorb(&shared);
            messages.push((shared, self.finish(&plan, &transcript, begun, &mut job)?));
        }
        self.recent.decoder =
            job.history.decoder.filter(|_| outline.inherited > 0).map(|mut decoder| {
                decoder.tokens = instance.tokens[..instance.tokens.len() - 1].to_vec();
                decoder
            });
        let passages = messages.iter().map(|(shared, segments)| Sections {
            shared,
            segments: segments.iter().map(Vec::as_slice).collect(),
        });
        Ok(ProofOf { header, passages: passages.collect() }.to_bytes())
    }
}
