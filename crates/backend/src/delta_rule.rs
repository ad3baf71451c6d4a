//! The gated delta rule on rows of many texts, each of which may go on from a cache.
//!
//! `sworn_program::DeltaRule` has its equations, and the words and letters here are that module's.

use std::ops::Range;

use crate::{Forward, Ids, NO_SLICE, Output, Result, Tensor};

/// The operands have the axes and ranges that a program's have.
pub struct DeltaRule<'a, B: Forward> {
    pub queries: &'a Tensor<B>,
    pub keys: &'a Tensor<B>,
    pub values: &'a Tensor<B>,
    pub fading: &'a Tensor<B>,
    pub damping: &'a Tensor<B>,
    /// The weights, for the gaps from `lowest` up. Any other gap is a fault.
    pub table: &'a Tensor<B>,
    pub lowest: i64,
    pub key_bits: u32,
    pub weight_bits: u32,
    pub clock_bits: u32,
    pub course: &'a Course<B>,
    /// The stores that the course's slots are of. One that no slot names need not exist.
    pub earlier_keys: Option<&'a Tensor<B>>,
    pub earlier: Carried<Option<&'a Tensor<B>>>,
}

/// One of something for each tensor that later rows read, apart from the keys.
#[derive(Clone, Copy, Debug)]
pub struct Carried<T> {
    pub clocks: T,
    pub stamps: T,
    pub updates: T,
    pub states: T,
}

/// The tensors that a delta rule makes, or their outputs. These all have one label. The states have a
/// slice for each chunk that ends, in order, and any further ones are unspecified.
pub struct Solution<T> {
    pub result: T,
    pub clocks: T,
    pub stamps: T,
    pub updates: T,
    pub states: Option<T>,
}

/// Where a text stands before its rows.
pub struct Resumption<'a> {
    pub rows: usize,
    /// The slots of the keys, stamps and updates of its open chunk's rows so far.
    pub open: &'a [u32],
    /// The slots of the last row's clock and of the last whole chunk's state, or [`NO_SLICE`].
    pub clock: u32,
    pub state: u32,
}

/// Rows that lie in one chunk of one text.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Stretch {
    /// Its first, among all texts'.
    pub row: u32,
    pub len: u32,
    /// How many of the chunk's rows are in the stores.
    pub open: u32,
    /// The slice of the new states that comes before it, or [`NO_SLICE`] for a text's first stretch.
    pub follows: u32,
    /// The slice that it makes, or [`NO_SLICE`] if its chunk does not end.
    pub makes: u32,
}

/// The stretches of a call. Each needs the one before it in its text, so they go in *rounds*: first
/// each text's first, then each one's second, and so on.
pub struct Course<B: Forward> {
    pub chunk: usize,
    pub rounds: Vec<Range<usize>>,
    /// The fields of each [`Stretch`].
    pub table: Ids<B>,
    /// For each text, which is also each stretch of the first round: a chunk's worth of slots, one slot,
    /// and one slot.
    pub open_slots: Ids<B>,
    pub clock_slots: Ids<B>,
    pub state_slots: Ids<B>,
}

impl<B: Forward> Course<B> {
    /// Each text has a row. The lengths are those of the stores of rows, of clocks and of states.
    pub fn new(
        backend: &B,
        chunk: usize,
        texts: &[Resumption],
        [row_store, clock_store, state_store]: [usize; 3],
    ) -> Result<Self> {
        let (mut by_round, mut open_slots) = (Vec::<Vec<Stretch>>::new(), Vec::new());
        let (mut row, mut states) = (0, 0);
        for text in texts {
            assert!(text.rows > 0 && text.open.len() < chunk && !text.open.contains(&NO_SLICE));
            open_slots.extend(text.open.iter().chain(std::iter::repeat(&NO_SLICE)).take(chunk));
            let (mut open, mut follows, end) =
                (text.open.len() as u32, NO_SLICE, row + text.rows as u32);
            for round in 0.. {
                let len = (chunk as u32 - open).min(end - row);
                let makes = if open + len == chunk as u32 { states } else { NO_SLICE };
                by_round.resize(by_round.len().max(round + 1), vec![]);
                by_round[round].push(Stretch { row, len, open, follows, makes });
                (row, open, follows) = (row + len, 0, makes);
                states += u32::from(makes != NO_SLICE);
                if row == end {
                    break;
                }
            }
        }
        let mut first = 0;
        let rounds = by_round.iter().map(|round| {
            first += round.len();
            first - round.len()..first
        });
        let of_texts = |slot: fn(&Resumption) -> u32| texts.iter().map(slot).collect();
        let table = bytemuck::cast_slice(&by_round.concat()).to_vec();
        Ok(Self {
            chunk,
            rounds: rounds.collect(),
            table: Ids::new(backend, table, row as usize + chunk)?,
            open_slots: Ids::new(backend, open_slots, row_store)?,
            clock_slots: Ids::new(backend, of_texts(|text| text.clock), clock_store)?,
            state_slots: Ids::new(backend, of_texts(|text| text.state), state_store)?,
        })
    }

    pub fn stretches(&self) -> &[Stretch] {
        bytemuck::cast_slice(&self.table)
    }

    /// How many chunks end.
    pub fn endings(&self) -> usize {
        self.stretches().iter().filter(|stretch| stretch.makes != NO_SLICE).count()
    }

    pub fn ids(&self) -> [&Ids<B>; 4] {
        [&self.table, &self.open_slots, &self.clock_slots, &self.state_slots]
    }
}

/// The lengths of the axes h, g, d and o.
#[derive(Clone, Copy)]
pub struct HeadSizes {
    pub key_heads: usize,
    pub group: usize,
    pub channels: usize,
    pub width: usize,
}

impl<B: Forward> DeltaRule<'_, B> {
    pub fn sizes(&self) -> HeadSizes {
        let [key_heads, group, width] = [1, 2, 3].map(|axis| self.values.shape.dims[axis].len);
        HeadSizes { key_heads, group, channels: self.keys.shape.dims[2].len, width }
    }

    /// Those that an update and a result drop. A state drops one key's fewer.
    pub fn dropped_bits(&self) -> u32 {
        2 * self.key_bits + self.weight_bits
    }
}

impl Solution<Output> {
    /// `make` is given each output, and its part of `entries`.
    pub fn filled<E, T>(
        &self,
        entries: Solution<E>,
        make: impl Fn(E, &Output) -> Result<T>,
    ) -> Result<Solution<T>> {
        let states = self.states.as_ref().zip(entries.states);
        Ok(Solution {
            result: make(entries.result, &self.result)?,
            clocks: make(entries.clocks, &self.clocks)?,
            stamps: make(entries.stamps, &self.stamps)?,
            updates: make(entries.updates, &self.updates)?,
            states: states.map(|(output, entries)| make(entries, output)).transpose()?,
        })
    }
}
