//! A constraint on a completion's text, as an automaton over its bytes.
//!
//! The allowed ids follow from it and the committed tokenizer. The owner never supplies a set: one
//! of a single id would force any token.

use serde::{Deserialize, Serialize};

/// The bytes that each id adds in the middle of a text.
pub trait Spelling: Send + Sync {
    /// None for a special token, or an id that the tokenizer lacks.
    fn bytes(&self, id: u32) -> &[u8];
}

/// What a commitment says of its tokens.
#[derive(Clone, Copy)]
pub struct Lexicon<'a> {
    pub spelling: &'a dyn Spelling,
    pub end_tokens: &'a [u32],
    pub vocabulary: usize,
}

/// A deterministic automaton. It starts in state 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constraint {
    /// For each of the 256 bytes. No state tells the bytes of one class apart.
    pub classes: Vec<u8>,
    pub states: Vec<State>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Whether the text may end here.
    pub accepts: bool,
    /// For each class, the state that it leads to, if it may come.
    pub next: Vec<Option<u32>>,
}

impl Constraint {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let classes = self.classes.iter().max().map_or(0, |last| usize::from(*last) + 1);
        let exists = |state: &u32| (*state as usize) < self.states.len();
        let is_whole =
            |state: &State| state.next.len() == classes && state.next.iter().flatten().all(exists);
        let holds = self.classes.len() == 256 && exists(&0) && self.states.iter().all(is_whole);
        holds.then_some(()).ok_or("the constraint is no automaton")
    }

    /// The state before each token of a completion and after its last, if each is allowed.
    pub fn walk(&self, lexicon: Lexicon, completion: &[u32]) -> Option<Vec<u32>> {
        let mut states = vec![0];
        for id in completion {
            states.push(self.step(lexicon, states[states.len() - 1], *id)?);
        }
        Some(states)
    }

    /// For each id, whether it may come in this state.
    pub fn allowed(&self, lexicon: Lexicon, state: u32) -> Vec<bool> {
        (0..lexicon.vocabulary as u32).map(|id| self.step(lexicon, state, id).is_some()).collect()
    }

    /// An end token may come where the text may end. Any other must add bytes that all may come.
    fn step(&self, lexicon: Lexicon, state: u32, id: u32) -> Option<u32> {
        if lexicon.end_tokens.contains(&id) {
            return self.states[state as usize].accepts.then_some(state);
        }
        let bytes = Some(lexicon.spelling.bytes(id)).filter(|bytes| !bytes.is_empty())?;
        bytes.iter().try_fold(state, |state, byte| {
            self.states[state as usize].next[usize::from(self.classes[usize::from(*byte)])]
        })
    }

    /// The classes, then for each state a byte for `accepts` and a `u32` for each class: the next
    /// state plus 1, or 0.
    pub(super) fn digest(&self) -> [u8; 32] {
        let mut bytes = self.classes.clone();
        for state in &self.states {
            bytes.push(state.accepts.into());
            bytes.extend(
                state.next.iter().flat_map(|next| next.map_or(0, |to| to + 1).to_le_bytes()),
            );
        }
        blake3::derive_key("Sworn 2 constraint", &bytes)
    }
}
