//! A constraint on a completion's text, as an automaton over its bytes.
//!
//! The allowed ids follow from it and the committed tokenizer. The owner never supplies a set: one
//! of a single id would force any token.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Trie;

/// What a constraint keeps of the masks that it has given.
const REMEMBERED_BYTES: usize = 2 << 20;

/// The bytes that each id adds in the middle of a text.
pub trait Spelling: Send + Sync {
    /// None for a special token, or an id that the tokenizer lacks.
    fn bytes(&self, id: u32) -> &[u8];
}

/// What a commitment says of its tokens.
#[derive(Clone, Copy)]
pub struct Lexicon<'a> {
    /// It fixes all the rest.
    pub model_id: &'a [u8; 32],
    pub spelling: &'a dyn Spelling,
    pub end_tokens: &'a [u32],
    pub vocabulary: usize,
    /// It is made when it is first needed.
    pub trie: &'a OnceLock<Trie>,
}

/// A set of ids. Id i is bit i mod 32 of word ⌊i / 32⌋.
pub type Mask = Arc<[u32]>;

pub fn is_in(mask: &[u32], id: usize) -> bool {
    mask[id / 32] >> (id % 32) & 1 == 1
}

/// A deterministic automaton, which starts in state 0. Clones share what it has worked out.
#[derive(Clone)]
pub struct Constraint(Arc<Automaton>);

struct Automaton {
    /// For each of the 256 bytes. No state tells the bytes of one class apart.
    classes: Vec<u8>,
    states: Vec<State>,
    digest: OnceLock<[u8; 32]>,
    /// It is one request's, so its timing shows nothing of another's.
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    model_id: [u8; 32],
    masks: HashMap<u32, Mask>,
    /// The last completion that was walked, and the state after it.
    walked: Vec<u32>,
    reached: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Whether the text may end here.
    pub accepts: bool,
    /// For each class, the state that it leads to, if it may come.
    pub next: Vec<Option<u32>>,
}

impl Constraint {
    pub fn new(classes: Vec<u8>, states: Vec<State>) -> Self {
        Self(
            Automaton { classes, states, digest: OnceLock::new(), memory: Mutex::default() }.into(),
        )
    }

    pub fn classes(&self) -> &[u8] {
        &self.0.classes
    }

    pub fn states(&self) -> &[State] {
        &self.0.states
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let (classes, states) = (self.classes(), self.states());
        let count = classes.iter().max().map_or(0, |last| usize::from(*last) + 1);
        let exists = |state: &u32| (*state as usize) < states.len();
        let is_whole =
            |state: &State| state.next.len() == count && state.next.iter().flatten().all(exists);
        let holds = classes.len() == 256 && exists(&0) && states.iter().all(is_whole);
        holds.then_some(()).ok_or("the constraint is no automaton")
    }

    /// The state after one more byte, if that may come.
    pub fn next(&self, state: u32, byte: u8) -> Option<u32> {
        self.0.states[state as usize].next[usize::from(self.0.classes[usize::from(byte)])]
    }

    /// The state before each token of a completion and after its last, if each is allowed.
    pub fn walk(&self, lexicon: Lexicon, completion: &[u32]) -> Option<Vec<u32>> {
        let mut states = vec![0];
        for id in completion {
            states.push(self.step(lexicon, states[states.len() - 1], *id)?);
        }
        Some(states)
    }

    /// The last of those states. Of a completion that has grown, only the new tokens are read.
    pub fn state_after(&self, lexicon: Lexicon, completion: &[u32]) -> Option<u32> {
        let mut memory = self.memory(lexicon);
        if !completion.starts_with(&memory.walked) {
            (memory.walked, memory.reached) = (vec![], 0);
        }
        for id in &completion[memory.walked.len()..] {
            memory.reached = self.step(lexicon, memory.reached, *id)?;
            memory.walked.push(*id);
        }
        Some(memory.reached)
    }

    /// The ids that have a step in this state.
    pub fn allowed(&self, lexicon: Lexicon, state: u32) -> Mask {
        if let Some(known) = self.memory(lexicon).masks.get(&state) {
            return known.clone();
        }
        let mut words = vec![0_u32; lexicon.vocabulary.div_ceil(32)];
        let mut allow = |id: u32| words[id as usize / 32] |= 1 << (id % 32);
        if self.states()[state as usize].accepts {
            let ends = lexicon.end_tokens.iter().filter(|id| (**id as usize) < lexicon.vocabulary);
            ends.copied().for_each(&mut allow);
        }
        let trie = lexicon.trie.get_or_init(|| Trie::of(lexicon));
        trie.search(state, |state, byte| self.next(state, byte), allow);

        let (mask, mut memory) = (Mask::from(words), self.memory(lexicon));
        if memory.masks.len() * size_of_val(&*mask) >= REMEMBERED_BYTES {
            memory.masks.clear();
        }
        memory.masks.insert(state, mask.clone());
        mask
    }

    /// An end token may come where the text may end. Any other must add bytes that all may come.
    fn step(&self, lexicon: Lexicon, state: u32, id: u32) -> Option<u32> {
        if lexicon.end_tokens.contains(&id) {
            return self.states()[state as usize].accepts.then_some(state);
        }
        let bytes = Some(lexicon.spelling.bytes(id)).filter(|bytes| !bytes.is_empty())?;
        bytes.iter().try_fold(state, |state, byte| self.next(state, *byte))
    }

    fn memory(&self, lexicon: Lexicon) -> MutexGuard<'_, Memory> {
        let mut memory = self.0.memory.lock().unwrap_or_else(PoisonError::into_inner);
        if memory.model_id != *lexicon.model_id {
            *memory = Memory { model_id: *lexicon.model_id, ..Memory::default() };
        }
        memory
    }

    /// Of the classes, and then for each state a byte for `accepts` and a `u32` for each class: the
    /// next state plus 1, or 0.
    pub fn digest(&self) -> [u8; 32] {
        *self.0.digest.get_or_init(|| {
            let mut bytes = self.classes().to_vec();
            for state in self.states() {
                bytes.push(state.accepts.into());
                let numbers = state.next.iter().map(|next| next.map_or(0, |to| to.wrapping_add(1)));
                bytes.extend(numbers.flat_map(u32::to_le_bytes));
            }
            blake3::derive_key("Sworn 2 constraint", &bytes)
        })
    }
}

impl PartialEq for Constraint {
    fn eq(&self, other: &Self) -> bool {
        (self.classes(), self.states()) == (other.classes(), other.states())
    }
}

impl Eq for Constraint {}

impl fmt::Debug for Constraint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let digest = blake3::Hash::from_bytes(self.digest());
        write!(formatter, "Constraint({} states, {digest})", self.states().len())
    }
}

impl Serialize for Constraint {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        (self.classes(), self.states()).serialize(writer)
    }
}

impl<'de> Deserialize<'de> for Constraint {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(reader).map(|(classes, states)| Self::new(classes, states))
    }
}
