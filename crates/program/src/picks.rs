//! Moves slices about by the rows' positions alone, so a verifier knows where each one goes.

use std::ops::Range;

use sworn_math::Band;

use crate::circuit::Lengths;
use crate::{Horizon, Packing};

/// For each text of a pass, the positions of its rows. Only a text that is alone has a past.
#[derive(Clone, Debug)]
pub struct Positions(pub Vec<Range<usize>>);

/// The rows of a pass that lie in one chunk of one text.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    /// Its first, among the pass's.
    row: usize,
    len: usize,
    /// How many rows of its chunk come before it.
    open: usize,
    /// The place of the state before it, among the past's last and the pass's own. A text's first
    /// chunk has none.
    state: Option<usize>,
    ends_chunk: bool,
}

/// Which slice of its operand each slice of a tensor is. *Earlier* operands start where the
/// [`Horizon`] of the pass's first row does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picks {
    /// From earlier rows to `[TOKEN, taps]`: the rows up to each one's own, the oldest first.
    Recent { taps: usize },
    /// From earlier rows to `[TOKEN]`: the row before.
    Previous,
    /// With the length of a chunk.
    Chunks(usize, ChunkPicks),
}

/// A chunk *reads* if it has rows in the pass and a state before it, and *ends* if its last row is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkPicks {
    /// From rows to rows: those that end a chunk.
    IfLast,
    /// From rows to `[reading chunks, within]`.
    ReadingRows,
    /// The way back.
    RowsOfReading,
    /// From earlier states to `[reading chunks]`.
    ReadingStates,
    /// From earlier rows to `[ending chunks, within]`.
    EndingRows,
    /// From rows to `[ending chunks]`.
    LastRows,
    /// From earlier states to `[ending chunks]`: the one before each.
    EndingStates,
}

impl Picks {
    /// How many leading axes of the operand number its slices.
    pub fn operand_axes(self) -> usize {
        1 + usize::from(matches!(self, Self::Chunks(_, ChunkPicks::RowsOfReading)))
    }
}

impl Positions {
    pub fn new(lengths: Lengths, packing: Option<&Packing>) -> Self {
        Self(packing.map_or_else(|| Vec::from([lengths.positions()]), Packing::texts))
    }

    /// How many of the past's slices an earlier tensor starts with.
    pub fn held(&self, horizon: Horizon) -> usize {
        horizon.held_at(self.0[0].start).len()
    }

    /// How many slices the pass makes.
    pub fn made(&self, horizon: Horizon) -> usize {
        self.0.iter().map(|text| horizon.made_by(text.clone()).len()).sum()
    }

    pub(crate) fn reading_chunks(&self, chunk: usize) -> usize {
        self.stretches(chunk).iter().filter(|stretch| stretch.state.is_some()).count()
    }

    /// Of the pairs in which each row reaches those of its chunk.
    pub(crate) fn band(&self, chunk: usize) -> Band {
        let held = self.held(Horizon::Chunk(chunk));
        Band::new(self.rows().map(|(row, position)| held + row - position % chunk))
    }

    /// For each slice, the operand's, or none for a slice of zeros.
    pub fn picked(&self, picks: Picks) -> Vec<Option<usize>> {
        let back = |held: usize, (row, position): (usize, usize), rows: usize| {
            (rows <= position).then(|| held + row - rows)
        };
        match picks {
            Picks::Recent { taps } => {
                let held = self.held(Horizon::Rows(taps - 1));
                let of_row = |row| (0..taps).rev().map(move |rows| back(held, row, rows));
                self.rows().flat_map(of_row).collect()
            }
            Picks::Previous => {
                let held = self.held(Horizon::Rows(1));
                self.rows().map(|row| back(held, row, 1)).collect()
            }
            Picks::Chunks(chunk, picks) => self.picked_in_chunks(chunk, picks),
        }
    }

    fn picked_in_chunks(&self, chunk: usize, picks: ChunkPicks) -> Vec<Option<usize>> {
        let (stretches, held) = (self.stretches(chunk), self.held(Horizon::Chunk(chunk)));
        let reading = stretches.iter().filter(|stretch| stretch.state.is_some());
        let ending = stretches.iter().filter(|stretch| stretch.ends_chunk);
        match picks {
            ChunkPicks::IfLast => {
                self.rows().map(|(row, at)| (at % chunk == chunk - 1).then_some(row)).collect()
            }
            ChunkPicks::ReadingRows => reading
                .flat_map(|own| (0..chunk).map(|at| (at < own.len).then_some(own.row + at)))
                .collect(),
            ChunkPicks::RowsOfReading => {
                let mut picked = vec![None; self.made(Horizon::Text)];
                for (number, own) in reading.enumerate() {
                    (0..own.len).for_each(|at| picked[own.row + at] = Some(number * chunk + at));
                }
                picked
            }
            ChunkPicks::ReadingStates => reading.map(|own| own.state).collect(),
            ChunkPicks::EndingRows => {
                ending.flat_map(|own| (held + own.row - own.open..).take(chunk).map(Some)).collect()
            }
            ChunkPicks::LastRows => ending.map(|own| Some(own.row + own.len - 1)).collect(),
            ChunkPicks::EndingStates => ending.map(|own| own.state).collect(),
        }
    }

    /// Each row of the pass, and its position.
    fn rows(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().cloned().flatten().enumerate()
    }

    fn stretches(&self, chunk: usize) -> Vec<Stretch> {
        let (mut stretches, mut row) = (Vec::new(), 0);
        let mut states = self.held(Horizon::State(chunk));
        for Range { mut start, end } in self.0.iter().cloned() {
            while start < end {
                let open = start % chunk;
                let len = (chunk - open).min(end - start);
                let (state, ends_chunk) =
                    ((start >= chunk).then(|| states - 1), open + len == chunk);
                stretches.push(Stretch { row, len, open, state, ends_chunk });
                (start, row, states) = (start + len, row + len, states + usize::from(ends_chunk));
            }
        }
        stretches
    }
}

#[cfg(test)]
mod tests {
    use std::slice::from_ref;

    use super::ChunkPicks::*;
    use super::*;

    /// With −1 for a slice of zeros.
    fn picked(texts: &[Range<usize>], picks: Picks) -> Vec<i64> {
        let all = Positions(texts.to_vec()).picked(picks).into_iter();
        all.map(|slice| slice.map_or(-1, |slice| slice as i64)).collect()
    }

    #[test]
    fn recent_rows_come_from_the_past_and_never_from_another_text() {
        let recent = Picks::Recent { taps: 3 };
        assert_eq!(picked(&[0..2, 0..1], recent), [-1, -1, 0, -1, 0, 1, -1, -1, 2]);
        assert_eq!(picked(from_ref(&(1..3)), recent), [-1, 0, 1, 0, 1, 2]);
        assert_eq!(picked(from_ref(&(9..11)), recent), [0, 1, 2, 1, 2, 3]);
        assert_eq!(picked(&[0..2, 0..2], Picks::Previous), [-1, 0, -1, 2]);
    }

    #[test]
    fn a_chunk_that_began_in_the_past_ends_with_its_earlier_rows_and_the_pasts_state() {
        let of = |picks| picked(from_ref(&(5..10)), Picks::Chunks(3, picks));
        assert_eq!(of(IfLast), [0, -1, -1, 3, -1]);
        assert_eq!(of(ReadingRows), [0, -1, -1, 1, 2, 3, 4, -1, -1]);
        assert_eq!(of(RowsOfReading), [0, 3, 4, 5, 6]);
        assert_eq!(of(ReadingStates), [0, 1, 2]);
        assert_eq!(of(EndingRows), [0, 1, 2, 3, 4, 5]);
        assert_eq!((of(LastRows), of(EndingStates)), (vec![0, 3], vec![0, 1]));
    }

    #[test]
    fn each_text_of_a_pack_starts_with_no_state() {
        let of = |picks| picked(&[0..2, 0..1, 0..5], Picks::Chunks(2, picks));
        assert_eq!(of(RowsOfReading), [-1, -1, -1, -1, -1, 0, 1, 2]);
        assert_eq!(of(ReadingStates), [1, 2]);
        assert_eq!(of(EndingRows), [0, 1, 3, 4, 5, 6]);
        assert_eq!(of(EndingStates), [-1, -1, 1]);
    }
}
