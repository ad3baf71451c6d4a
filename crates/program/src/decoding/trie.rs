//! A vocabulary in the order of its spellings, so that an automaton reads each shared start once.

use super::Lexicon;

/// The ids that add bytes to a text, as the leaves of a trie from left to right.
pub struct Trie {
    leaves: Vec<Leaf>,
    /// What each leaf adds to the bytes that it shares, end to end.
    bytes: Vec<u8>,
    longest: usize,
}

struct Leaf {
    id: u32,
    /// How many of its first bytes are those of the leaf before.
    shared: u32,
    /// Where its other bytes are.
    start: u32,
    end: u32,
    /// The next leaf that shares fewer.
    shallower: u32,
}

impl Trie {
    pub(super) fn of(lexicon: Lexicon) -> Self {
        let ids = (0..lexicon.vocabulary as u32).filter(|id| !lexicon.end_tokens.contains(id));
        let spelt = ids.map(|id| (lexicon.spelling.bytes(id), id));
        let mut spelt: Vec<_> = spelt.filter(|(bytes, _)| !bytes.is_empty()).collect();
        spelt.sort_unstable();

        let mut trie = Self { leaves: vec![], bytes: vec![], longest: 0 };
        // The leaves that have no shallower one yet.
        let (mut waiting, mut before) = (Vec::<usize>::new(), &[][..]);
        for (at, &(bytes, id)) in spelt.iter().enumerate() {
            let shared = bytes.iter().zip(before).take_while(|(own, other)| own == other).count();
            while let Some(deeper) = waiting.pop_if(|top| trie.leaves[*top].shared > shared as u32)
            {
                trie.leaves[deeper].shallower = at as u32;
            }
            let start = trie.bytes.len() as u32;
            trie.bytes.extend(&bytes[shared..]);
            let (end, shallower) = (trie.bytes.len() as u32, spelt.len() as u32);
            trie.leaves.push(Leaf { id, shared: shared as u32, start, end, shallower });
            trie.longest = trie.longest.max(bytes.len());
            waiting.push(at);
            before = bytes;
        }
        trie
    }

    /// Hands on each id whose bytes all have a step, from this state on.
    pub(super) fn search(
        &self,
        state: u32,
        step: impl Fn(u32, u8) -> Option<u32>,
        mut on_id: impl FnMut(u32),
    ) {
        // The state after each count of the present leaf's bytes.
        let (mut states, mut at) = (vec![state; self.longest + 1], 0);
        'leaves: while let Some(leaf) = self.leaves.get(at) {
            at += 1;
            let bytes = &self.bytes[leaf.start as usize..leaf.end as usize];
            for (byte, depth) in bytes.iter().zip(leaf.shared as usize..) {
                let Some(next) = step(states[depth], *byte) else {
                    // All leaves that share this byte fail with it.
                    let shares_it = |later: &&Leaf| later.shared as usize > depth;
                    while let Some(later) = self.leaves.get(at).filter(shares_it) {
                        at = later.shallower as usize;
                    }
                    continue 'leaves;
                };
                states[depth + 1] = next;
            }
            on_id(leaf.id);
        }
    }
}
