//! What a pass is told of each text.

use std::ops::Range;

use super::shelves::Seat;

/// A text's rows in one step.
pub(super) struct Part<'a> {
    pub tokens: &'a [u32],
    /// Those of the text's rows up to the last of these.
    pub slots: &'a [u32],
    pub seat: &'a Seat,
    /// Whether the text ends here, so that the logits of the last row are wanted.
    pub is_last: bool,
}

impl Part<'_> {
    pub fn past(&self) -> usize {
        self.slots.len() - self.tokens.len()
    }

    pub fn positions(&self) -> Range<usize> {
        self.past()..self.slots.len()
    }
}
