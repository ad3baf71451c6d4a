//! The one automaton of a language: the fewest states and classes, numbered in a fixed order.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use sworn_verifier::{Constraint, State};

/// `classes` has the class of each byte. None if no text is accepted.
///
/// A class's number follows its least byte, and a state's its place in a breadth-first search.
pub(super) fn canonical(classes: &[usize], mut states: Vec<State>) -> Option<Constraint> {
    // For each state, the steps that lead to it.
    let mut sources = vec![Vec::new(); states.len()];
    for (from, state) in (0..).zip(&states) {
        for (to, class) in state.next.iter().zip(0..=u8::MAX) {
            to.inspect(|to| sources[*to as usize].push((from, class)));
        }
    }
    let is_live = live(&states, &sources);
    is_live[0].then_some(())?;
    for next in states.iter_mut().flat_map(|state| &mut state.next) {
        *next = next.filter(|to| is_live[*to as usize]);
    }
    let partition = Partition::coarsest(&states, &sources, &is_live);

    let mut order = IndexSet::from([partition.block_of[0]]);
    let given: IndexSet<_> = classes.iter().copied().collect();
    let mut rows = Vec::new();
    while let Some(&block) = order.get_index(rows.len()) {
        let State { accepts, next } = &states[partition.blocks[block][0] as usize];
        let mut number = |to: u32| order.insert_full(partition.block_of[to as usize]).0 as u32;
        let next = given.iter().map(|class| next[*class].map(&mut number)).collect();
        rows.push(State { accepts: *accepts, next });
    }

    // Classes that no state tells apart become one.
    let mut columns = IndexSet::<Vec<_>>::new();
    let column = |at: usize| columns.insert_full(rows.iter().map(|row| row.next[at]).collect()).0;
    let merged: Vec<_> = (0..given.len()).map(column).collect();
    for (at, row) in rows.iter_mut().enumerate() {
        row.next = columns.iter().map(|column| column[at]).collect();
    }
    let of_byte = |class| given.get_index_of(class).map(|at| merged[at] as u8);
    Some(Constraint::new(classes.iter().filter_map(of_byte).collect(), rows))
}

type Sources = [Vec<(u32, u8)>];

/// For each state, whether an accepted text passes through it.
fn live(states: &[State], sources: &Sources) -> Vec<bool> {
    let mut is_live: Vec<_> = states.iter().map(|state| state.accepts).collect();
    let mut waiting: Vec<_> = (0..states.len()).filter(|state| is_live[*state]).collect();
    while let Some(state) = waiting.pop() {
        let before = sources[state].iter().map(|(from, _)| *from as usize);
        waiting.extend(before.filter(|from| !std::mem::replace(&mut is_live[*from], true)));
    }
    is_live
}

/// The live states, in blocks of those that no text has told apart yet.
struct Partition {
    blocks: Vec<Vec<u32>>,
    block_of: Vec<usize>,
    /// Each state's place in its block.
    places: Vec<usize>,
}

impl Partition {
    /// Hopcroft's refinement (1971), by all classes at once.
    fn coarsest(states: &[State], sources: &Sources, is_live: &[bool]) -> Self {
        let zeros = vec![0; states.len()];
        let mut all = Self { blocks: vec![vec![]; 2], block_of: zeros.clone(), places: zeros };
        for (state, State { accepts, .. }) in
            (0..).zip(states).filter(|(at, _)| is_live[*at as usize])
        {
            all.put(state, usize::from(*accepts));
        }
        // Both are needed, since a missing step leads to neither.
        let mut splitters = IndexSet::from([0, 1]);
        while let Some(splitter) = splitters.pop() {
            let steps = all.blocks[splitter].iter().flat_map(|to| &sources[*to as usize]);
            let mut steps: Vec<_> = steps.copied().collect();
            steps.sort_unstable();
            // States stay together only if the same classes lead them into the splitter.
            let mut groups = BTreeMap::<_, Vec<u32>>::new();
            for own in steps.chunk_by(|left, right| left.0 == right.0) {
                let (from, classes) = (own[0].0, Vec::from_iter(own.iter().map(|step| step.1)));
                groups.entry((all.block_of[from as usize], classes)).or_default().push(from);
            }
            for ((old, _), group) in groups {
                let (staying, new) = (all.blocks[old].len() - group.len(), all.blocks.len());
                if staying > 0 {
                    let is_new_needed = splitters.contains(&old) || group.len() <= staying;
                    splitters.insert(if is_new_needed { new } else { old });
                    all.split_off(&group);
                }
            }
        }
        all
    }

    fn put(&mut self, state: u32, block: usize) {
        self.block_of[state as usize] = block;
        self.places[state as usize] = self.blocks[block].len();
        self.blocks[block].push(state);
    }

    fn split_off(&mut self, group: &[u32]) {
        self.blocks.push(vec![]);
        for &state in group {
            let (old, place) = (self.block_of[state as usize], self.places[state as usize]);
            self.blocks[old].swap_remove(place);
            self.blocks[old].get(place).inspect(|moved| self.places[**moved as usize] = place);
            self.put(state, self.blocks.len() - 1);
        }
    }
}
