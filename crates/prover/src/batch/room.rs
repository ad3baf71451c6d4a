//! Which texts run, and the slots of the stores that each of them holds.

use sworn_backend::Algebra;
use sworn_verifier::Statement;

use super::pages::Pages;
use super::{Batch, Progress, Text};
use crate::forward::PROMPT_ROWS;

/// More would make a step no faster for each of them.
const MOST_RUNNING: usize = 256;

/// A running text's place in the list, and how many rows it has in this step.
pub(super) type Turn = (usize, usize);

impl<B: Algebra> Batch<B> {
    /// The most slots that the running texts can come to need. None is ever short of one.
    pub(super) fn promised(&self) -> usize {
        let pages: usize = self.running.iter().map(|text| Pages::whole(text.most_rows())).sum();
        pages + self.seated()
    }

    /// The slots that the seats count as.
    fn seated(&self) -> usize {
        self.seat_slots * self.shelves.seats().max(self.running.len())
    }

    /// The slots that its stores take now.
    pub(super) fn held(&self) -> usize {
        self.pages.slots() + self.seated()
    }

    /// Oldest first. A text that passes the limit by itself runs alone, with no proof beside it.
    pub(super) fn admit(&mut self, most_slots: usize, progress: &mut Vec<(u64, Progress)>) {
        let mut promised = self.promised();
        while let Some(text) = self.waiting.front().filter(|_| self.running.len() < MOST_RUNNING) {
            let needs_seat = self.running.len() >= self.shelves.seats();
            promised += Pages::whole(text.most_rows()) + self.seat_slots * usize::from(needs_seat);
            if promised > most_slots && (self.loan.is_some() || !self.running.is_empty()) {
                break;
            }
            let mut text = self.waiting.pop_front().expect("it is the first");
            let (_, start) = text.statement.tokens.split_last().expect("a prompt has a token");
            let found =
                text.parties.finds.and_then(|own| self.finished.take(&mut self.pages, own, start));
            if let Some(found) = found {
                (text.stored, text.slots) = found;
                progress.push((text.ticket, Progress::Found(text.stored)));
            }
            self.running.push(text);
        }
    }

    /// Those of one row come first.
    pub(super) fn turns(&mut self, most_slots: usize) -> Vec<Turn> {
        // A GPU has less left over at the end of a larger product, and tiles of rows stay whole.
        let writing =
            self.running.iter().filter(|text| text.statement.tokens.len() == text.stored + 1);
        let mut room =
            if B::HAS_OWN_MEMORY { 2 * PROMPT_ROWS - writing.count() } else { PROMPT_ROWS };
        let mut turns = Vec::new();
        let most_slots = most_slots.max(self.promised()) - self.seated();
        for (place, text) in self.running.iter_mut().enumerate() {
            let mut rows = text.statement.tokens.len() - text.stored;
            if rows > 1 {
                rows = rows.min(room).min(PROMPT_ROWS);
                room -= rows;
            }
            // The stores grow to keep finished texts only up to half of their limit.
            while !self.pages.has_room(&text.slots, text.stored + rows, most_slots / 2)
                && self.finished.free_oldest(&mut self.pages)
            {}
            self.pages.extend(&mut text.slots, text.stored + rows, most_slots);
            self.shelves.extend(&mut text.seat, text.stored..text.stored + rows);
            turns.extend((rows > 0).then_some((place, rows)));
        }
        turns.sort_by_key(|(_, rows)| *rows > 1);
        turns
    }

    /// Frees the stores. The running texts then go through again from their starts.
    pub(super) fn evict(&mut self) {
        (self.pages, self.shelves, self.finished, self.resident) = Default::default();
        self.running
            .iter_mut()
            .for_each(|text| (text.slots, text.seat, text.stored) = Default::default());
    }

    pub(super) fn remove(&mut self, place: usize) -> Statement {
        let Text { statement, parties, slots, seat, stored, .. } = self.running.remove(place);
        // A seat is of a text's end alone, and takes too much memory to keep for a later turn.
        let can_go_on = stored > 0 && seat.is_empty();
        self.shelves.free(seat);
        match parties.leaves.filter(|_| can_go_on) {
            Some(party) => {
                self.finished.keep(&mut self.pages, party, &statement.tokens[..stored], slots)
            }
            None => self.pages.free(&slots),
        }
        if self.running.is_empty() && self.finished.is_empty() {
            self.evict();
        }
        statement
    }
}
