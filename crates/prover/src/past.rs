//! What a prover needs to continue a text from an earlier proof of it.
//!
//! It can compute the exported tensors again, but not their blinders, nor tokens that the text has
//! since dropped. So each proof's header has a *memo* of those for every passage of its text, sealed
//! under the key. It has a prefix's hidden ids too.

use std::collections::BTreeSet;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::{Deserialize, Serialize};
use sworn_program::{Horizon, Remembered};
use sworn_verifier::plan::{Outline, Passage};
use sworn_verifier::{Header, Layout, Past, Proof, ProofId, Provable, Rejection, Span, Statement};
use zeroize::{Zeroize, Zeroizing};

use crate::imports::{IMPORTED_ROWS, imported_rows};
use crate::randomness::{ScalarStream, SecretScalars};
use crate::{Error, Key, Randomness, Result};

const NONCE_BYTES: usize = 24;
/// Each passage adds to every later proof, so a text with more is proved from its start again.
const MOST_PASSAGES: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Note {
    pub passage: Passage,
    /// Of its exports' blinders.
    seed: [u8; 32],
    /// The tokens that it was proved for beyond those that are kept.
    pub dropped: Vec<u32>,
}

impl Note {
    pub fn blinders(&self, stage: usize, node: Remembered, rows: usize) -> SecretScalars {
        ScalarStream::new(&self.seed.into(), &[stage, node.number()]).take(rows)
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        self.seed.zeroize();
    }
}

pub(crate) fn passages(notes: &[Note]) -> Vec<Passage> {
    notes.iter().map(|note| note.passage).collect()
}

/// The notes, and the prefix's ids. Those have a fixed width, or the memo's length would show them.
pub(crate) type Memo = (Vec<Note>, Vec<[u8; 4]>);

/// A proof that this key made, as a later one can continue it.
#[derive(Clone)]
pub struct Earlier {
    pub(crate) id: ProofId,
    /// With its prefix's ids.
    pub(crate) statement: Statement,
    notes: Vec<Note>,
    short_horizons: BTreeSet<Horizon>,
}

impl Earlier {
    /// The hidden tokens that its text starts with, and their ids.
    pub fn prefix(&self) -> Option<(&Span, &[u32])> {
        self.statement.prefix.as_ref().map(|span| (span, &self.statement.tokens[..span.len]))
    }

    /// The longest start of a prompt that need not be proved again, if there is any.
    pub fn past_of(&self, prompt: &[u32]) -> Option<Past> {
        // Neither text's last token counts: this one's has no row, and the prompt's feeds the head.
        let [theirs, ours] =
            [&self.statement.tokens, prompt].map(|text| &text[..text.len().max(1) - 1]);
        let tokens = theirs.iter().zip(ours).take_while(|(theirs, ours)| theirs == ours).count();
        // A passage is imported whole, however few of its rows are kept.
        let all = passages(&self.notes);
        let imports_little = |len: &usize| {
            imported_rows(&self.short_horizons, &Passage::before(&all, *len), *len) <= IMPORTED_ROWS
        };
        let starts = all.iter().rev().map(|passage| passage.start).filter(|start| *start < tokens);
        let tokens = [tokens].into_iter().chain(starts).find(imports_little)?;
        let notes = self.notes_before(tokens);
        let dropped: usize = notes.iter().map(|note| note.dropped.len()).sum();
        let is_cheap = notes.len() <= MOST_PASSAGES && dropped <= sworn_program::limits::CONTEXT;
        (tokens > 0 && is_cheap).then_some(Past { proof: self.id, tokens })
    }

    /// Those of a statement's past.
    pub(crate) fn notes_of(earlier: Option<&Self>, statement: &Statement) -> Result<Vec<Note>> {
        let Some(past) = statement.past else { return Ok(vec![]) };
        let earlier = earlier.filter(|earlier| earlier.id == past.proof);
        let earlier = earlier.ok_or(Rejection::MissingPast(past.proof))?;
        let [theirs, ours] =
            [&earlier.statement, statement].map(|text| text.tokens.get(..past.tokens));
        if theirs.is_none() || theirs != ours {
            return Err(Rejection::Statement("the past is not the earlier proof's text").into());
        }
        Ok(earlier.notes_before(past.tokens))
    }

    pub(crate) fn notes_before(&self, tokens: usize) -> Vec<Note> {
        let kept = Passage::before(&passages(&self.notes), tokens).into_iter().zip(&self.notes);
        let shorten = |(passage, note): (Passage, &Note)| {
            let newly = &self.statement.tokens[passage.start..][passage.kept..note.passage.kept];
            Note { passage, seed: note.seed, dropped: [newly, &note.dropped].concat() }
        };
        kept.map(shorten).collect()
    }
}

impl Key {
    /// Reads a proof that this key made. Nothing but its header is checked.
    pub fn recall(&self, file: &[u8]) -> Result<Earlier> {
        let header = Proof::from_bytes(file).map_err(Rejection::from)?.header;
        let (proof, commitment) = (header.statement.model_id, self.commitment().id());
        if proof != commitment {
            return Err(Rejection::OtherModel { proof, commitment }.into());
        }
        if !header.layout.exports {
            return Err(Error::NoExports);
        }
        if header.statement.hidden_prompt.is_some() {
            return Err(Error::HiddenPast);
        }
        let ((notes, prefix), mut statement) = (self.open_memo(&header)?, header.statement);
        statement.tokens.splice(..prefix.len(), prefix.into_iter().map(u32::from_le_bytes));
        let short_horizons = self.commitment().program().short_horizons();
        Ok(Earlier { id: ProofId::of(file), statement, notes, short_horizons })
    }

    /// Draws the blinders' seed of each of the proof's own passages, and seals the memo. Gives a
    /// note for each passage of the text too, unless the proof exports nothing.
    pub(crate) fn header<S: Provable>(
        &self,
        statement: &S,
        layout: &Layout,
        mut notes: Vec<Note>,
        randomness: Randomness,
    ) -> Result<(Header<S>, Vec<Note>)> {
        let outline = Outline::new(self.commitment(), statement, layout, &passages(&notes))?;
        let (shown, instance) = (statement.published().into_owned(), statement.instance());
        let mut header = Header { statement: shown, layout: layout.clone(), memo: vec![] };
        if !layout.exports {
            return Ok((header, vec![]));
        }
        let mut random =
            blake3::Hasher::new_keyed(&*randomness.seed(usize::MAX - 1)?).finalize_xof();
        for passage in &outline.passages[outline.inherited..] {
            notes.push(Note { passage: *passage, seed: [0; 32], dropped: vec![] });
            notes.last_mut().into_iter().for_each(|note| random.fill(&mut note.seed));
        }
        // With the exports' blinders, whoever later got the key could work a hidden prompt out.
        let prefix = match instance.rule.span {
            Some(_) if instance.lengths.replies > 0 => return Ok((header, notes)),
            own => own.or(instance.rule.prefix).map_or(0, |span| span.len),
        };
        let prefix = Vec::from_iter(instance.tokens[..prefix].iter().map(|id| id.to_le_bytes()));
        let mut nonce = [0; NONCE_BYTES];
        random.fill(&mut nonce);
        let plain =
            Zeroizing::new(postcard::to_stdvec(&(&notes, prefix)).expect("notes always serialise"));
        let sealed =
            self.cipher().encrypt(&nonce.into(), Payload { msg: &plain, aad: &header.to_bytes() });
        header.memo = [&nonce[..], &sealed.expect("a memo is short")].concat();
        Ok((header, notes))
    }

    /// It is empty if the proof exports nothing.
    pub(crate) fn open_memo<S: Provable>(&self, header: &Header<S>) -> Result<Memo> {
        if !header.layout.exports {
            return Ok(Memo::default());
        }
        let (nonce, msg) =
            header.memo.split_first_chunk::<NONCE_BYTES>().ok_or(Error::ForeignMemo)?;
        let aad = &Header { memo: vec![], ..header.clone() }.to_bytes();
        let plain = self.cipher().decrypt(&(*nonce).into(), Payload { msg, aad });
        let plain = Zeroizing::new(plain.map_err(|_| Error::ForeignMemo)?);
        postcard::from_bytes(&plain).map_err(|_| Error::ForeignMemo)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&(*self.memo_key()).into())
    }
}
