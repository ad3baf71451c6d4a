//! Finds a stranger's pattern in a text, in time that is linear in the text.
//!
//! A regex library bounds one search, but all matches of `a*b|a` still take it quadratic time. Here
//! a pattern is an automaton with one state for each of its characters and classes (Glushkov 1961).
//! A first pass runs backwards, and finds at each place the states from which a match can be ended:
//!
//! live(i) = {END} ∪ {s : s takes character i, and next(s) meets live(i + 1)}
//!
//! A second runs forwards, and takes the first live state in the order in which a backtracking
//! engine would try them. So it finds that engine's matches, and never turns back.

mod syntax;
#[cfg(test)]
mod tests;

use regex_syntax::hir::ClassUnicode;
use tokenizers::Offsets;

use crate::Result;

/// A run of white space, less a last character that can start the next word. It is the one
/// look-ahead that a pattern may have, at its end.
const SPACES: &str = r"|\s+(?!\S)|\s+";

type StateId = u8;
/// State s is bit s.
type States = u128;
/// It takes no character, and ends a match.
const END: StateId = 0;

struct State {
    characters: ClassUnicode,
    /// The preferred one first.
    next: Vec<StateId>,
}

/// States in the order of preference, each as the set of it and all before it.
struct Choices(Vec<States>);

impl Choices {
    fn new(ids: &[StateId]) -> Self {
        let mut set = 0;
        let sets = ids.iter().map(|id| {
            set |= 1 << id;
            set
        });
        Self(sets.collect())
    }

    /// The first that is live.
    fn pick(&self, live: States) -> Option<StateId> {
        let set = self.0.get(self.0.partition_point(|set| set & live == 0))?;
        Some((set & live).trailing_zeros() as StateId)
    }
}

pub(super) struct Pattern {
    first: Choices,
    /// By state.
    next: Vec<Choices>,
    /// For each byte of a set and each of its values, the states whose `next` has one of those.
    predecessors: Vec<[States; 256]>,
    /// The first code point of each range that no state tells apart, and the states that take it.
    ranges: Vec<(u32, States)>,
    /// The state that takes the whole run for [`SPACES`].
    spaces: Option<StateId>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self> {
        let words = source.strip_suffix(SPACES);
        let mut builder = syntax::Builder::new();
        let mut first = builder.add(words.unwrap_or(source))?;
        let spaces = words.map(|_| builder.add(r"\s+")).transpose()?.map(|first| first[0]);
        first.extend(spaces);
        let states = builder.finish();
        let (predecessors, ranges) = (predecessors(&states), ranges(&states));
        let next = states.iter().map(|state| Choices::new(&state.next)).collect();
        Ok(Self { first: Choices::new(&first), next, predecessors, ranges, spaces })
    }

    /// From the left, and none empty.
    pub fn matches(&self, text: &str) -> Vec<Offsets> {
        let live = self.live(text);
        let after = |at: usize| at + text[at..].chars().next().map_or(0, char::len_utf8);
        let (mut found, mut start) = (Vec::new(), 0);
        while start < text.len() {
            let Some(first) = self.first.pick(live[start]) else {
                start = after(start);
                continue;
            };
            let (mut state, mut last, mut end) = (first, start, start);
            while state != END {
                (last, end) = (end, after(end));
                state = self.next[usize::from(state)].pick(live[end]).expect("it was live");
            }
            if Some(first) == self.spaces && start < last && end < text.len() {
                end = last;
            }
            found.push((start, end));
            start = end;
        }
        found
    }

    /// Whether the text of just this character is a match.
    pub fn takes(&self, character: char) -> bool {
        self.first.pick(self.live_before(character, 1 << END)).is_some()
    }

    /// By the offset of each character, and then of the text's end.
    fn live(&self, text: &str) -> Vec<States> {
        let mut live = vec![1 << END; text.len() + 1];
        for (at, character) in text.char_indices().rev() {
            live[at] = self.live_before(character, live[at + character.len_utf8()]);
        }
        live
    }

    fn live_before(&self, character: char, later: States) -> States {
        let range = self.ranges.partition_point(|(start, _)| *start <= character.into()) - 1;
        let each = self.predecessors.iter().zip(later.to_le_bytes());
        let leading = each.fold(0, |all, (of, byte)| all | of[usize::from(byte)]);
        1 << END | self.ranges[range].1 & leading
    }
}

fn predecessors(states: &[State]) -> Vec<[States; 256]> {
    let mut tables = vec![[0; 256]; states.len().div_ceil(8)];
    for (id, state) in states.iter().enumerate() {
        for next in &state.next {
            for byte in (0..256).filter(|byte| byte >> (next % 8) & 1 == 1) {
                tables[usize::from(next / 8)][byte] |= 1 << id;
            }
        }
    }
    tables
}

fn ranges(states: &[State]) -> Vec<(u32, States)> {
    let mut edges = Vec::new();
    for (id, state) in states.iter().enumerate() {
        for range in state.characters.ranges() {
            edges.extend([(u32::from(range.start()), id), (u32::from(range.end()) + 1, id)]);
        }
    }
    edges.sort_unstable();
    let (mut ranges, mut takers) = (vec![(0, 0)], 0);
    for together in edges.chunk_by(|left, right| left.0 == right.0) {
        takers = together.iter().fold(takers, |set: States, (_, id)| set ^ 1 << id);
        ranges.push((together[0].0, takers));
    }
    ranges
}
