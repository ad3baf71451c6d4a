//! Hands out the slots of the stores that rows read through a short [`Horizon`].
//!
//! However long it grows, a text holds only a few of those: its *seat*.

use std::collections::BTreeMap;
use std::ops::Range;

use sworn_program::Horizon;

/// A step in which each text has one row makes at least so many states, so that its form stays the
/// same when a chunk ends. Those that no chunk needs go to the first slots, which no text has.
pub(super) const SPARE_STATES: usize = 2;

/// For each horizon, a text's slots from the first slice that its next row reads.
pub(super) type Seat = BTreeMap<Horizon, Vec<u32>>;

#[derive(Default)]
pub(super) struct Shelves {
    shelves: BTreeMap<Horizon, Shelf>,
    /// The most texts that they have had room for.
    seats: usize,
}

#[derive(Default)]
struct Shelf {
    free: Vec<u32>,
    /// No slot from here on was ever used.
    used: usize,
    slots: usize,
}

impl Shelves {
    pub fn seats(&self) -> usize {
        self.seats
    }

    /// How long each horizon's stores must be.
    pub fn lens(&self) -> BTreeMap<Horizon, usize> {
        self.shelves
            .iter()
            .map(|(horizon, shelf)| (*horizon, shelf.slots.max(shelf.used)))
            .collect()
    }

    /// Makes room for so many texts at once, so that no store grows while they only write.
    pub fn reserve(&mut self, horizons: impl IntoIterator<Item = Horizon>, texts: usize) {
        self.seats = self.seats.max(texts);
        for horizon in horizons {
            let spare = if matches!(horizon, Horizon::State(_)) { SPARE_STATES } else { 0 };
            let shelf = self.shelves.entry(horizon).or_default();
            shelf.used = shelf.used.max(spare);
            shelf.slots = spare + self.seats * horizon.most_read_by_a_row();
        }
    }

    /// Gives a text a slot for each slice that its rows at these positions make.
    pub fn extend(&mut self, seat: &mut Seat, positions: Range<usize>) {
        for (horizon, shelf) in &mut self.shelves {
            let slots = seat.entry(*horizon).or_default();
            while slots.len() < horizon.read_by(positions.clone()).len() {
                slots.push(shelf.free.pop().unwrap_or_else(|| {
                    shelf.used += 1;
                    shelf.used as u32 - 1
                }));
            }
        }
    }

    /// Frees those that no row reads after the rows at these positions.
    pub fn advance(&mut self, seat: &mut Seat, positions: Range<usize>) {
        for (horizon, shelf) in &mut self.shelves {
            let [from, to] = [positions.start, positions.end].map(|at| horizon.held_at(at).start);
            shelf.free.extend(seat.entry(*horizon).or_default().drain(..to - from));
        }
    }

    pub fn free(&mut self, seat: Seat) {
        for (horizon, slots) in seat {
            self.shelves.entry(horizon).or_default().free.extend(slots);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_write_share_no_slot_and_stay_within_their_seats() {
        let horizons = [Horizon::Rows(3), Horizon::Chunk(4), Horizon::State(4)];
        let (mut shelves, mut seats) = (Shelves::default(), [Seat::new(), Seat::new()]);
        shelves.reserve(horizons, seats.len());
        let reserved = shelves.lens();
        for row in 0..20 {
            seats.iter_mut().for_each(|seat| shelves.extend(seat, row..row + 1));
            for horizon in horizons {
                let [first, second] = seats.each_ref().map(|seat| &seat[&horizon]);
                assert_eq!(first.len(), horizon.read_by(row..row + 1).len());
                assert!(first.iter().all(|slot| !second.contains(slot)));
            }
            let mut states = seats.iter().flat_map(|seat| &seat[&Horizon::State(4)]);
            assert!(states.all(|slot| *slot as usize >= SPARE_STATES));
            seats.iter_mut().for_each(|seat| shelves.advance(seat, row..row + 1));
        }
        assert_eq!(shelves.lens(), reserved);
    }
}
