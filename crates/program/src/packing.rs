//! Many texts end to end. Positions restart with each, and a row reaches only rows of its own text.

use std::ops::Range;

use crate::circuit::{Lengths, Slices};

#[derive(Clone, Debug, Default)]
pub struct Packing {
    /// For each row, its position in its text.
    positions: Vec<u32>,
    /// For each row, its token's place among all tokens. A text's last token has no row.
    places: Vec<u32>,
    /// The rows that reach the head.
    replies: Vec<u32>,
}

impl Packing {
    /// No text may have a past.
    pub fn new(texts: impl IntoIterator<Item = Lengths>) -> Self {
        let mut packing = Self::default();
        for (before, Lengths { rows, replies, .. }) in (0..).zip(texts) {
            let (first, rows) = (packing.positions.len() as u32, rows as u32);
            packing.positions.extend(0..rows);
            packing.places.extend(first + before..first + before + rows);
            packing.replies.extend(first + rows.saturating_sub(replies as u32)..first + rows);
        }
        packing
    }

    pub fn lengths(&self) -> Lengths {
        Lengths { past: 0, rows: self.positions.len(), replies: self.replies.len() }
    }

    /// As [`Slices::ids`], for the tokens of all texts.
    pub fn ids(&self, slices: Slices, tokens: &[u32]) -> Vec<u32> {
        match slices {
            Slices::Tokens => self.places.iter().map(|place| tokens[*place as usize]).collect(),
            Slices::Positions => self.positions.clone(),
            Slices::Replies => self.replies.clone(),
        }
    }

    /// The token that follows each row of the head.
    pub fn chosen(&self, tokens: &[u32]) -> Vec<u32> {
        self.replies.iter().map(|row| tokens[self.places[*row as usize] as usize + 1]).collect()
    }

    /// The positions of each text's rows.
    pub(crate) fn texts(&self) -> Vec<Range<usize>> {
        self.positions.chunk_by(|_, next| *next > 0).map(|text| 0..text.len()).collect()
    }

    /// For each row, the first that it reaches.
    pub(crate) fn first_rows(&self, window: Option<usize>) -> impl Iterator<Item = usize> {
        let most_before = window.map_or(usize::MAX, |window| window - 1);
        let rows = self.positions.iter().enumerate();
        rows.map(move |(row, position)| row - most_before.min(*position as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_has_its_own_positions_replies_and_reach() {
        let packing = Packing::new([(3, 1), (1, 1), (4, 2)].map(|(rows, replies)| Lengths {
            past: 0,
            rows,
            replies,
        }));
        let tokens = [10, 11, 12, 13, 20, 21, 30, 31, 32, 33, 34];
        assert_eq!(packing.ids(Slices::Tokens, &tokens), [10, 11, 12, 20, 30, 31, 32, 33]);
        assert_eq!(packing.ids(Slices::Positions, &tokens), [0, 1, 2, 0, 0, 1, 2, 3]);
        assert_eq!(packing.ids(Slices::Replies, &tokens), [2, 3, 6, 7]);
        assert_eq!(packing.chosen(&tokens), [13, 21, 33, 34]);
        assert!(packing.first_rows(None).eq([0, 0, 0, 3, 4, 4, 4, 4]));
        assert!(packing.first_rows(Some(2)).eq([0, 0, 1, 3, 4, 4, 5, 6]));
    }
}
