//! Hands out the slices of the stores, a page at a time.

/// How many slots a page has.
const PAGE: usize = 16;

#[derive(Default)]
pub(super) struct Pages {
    /// The first slot of each page that was used, and is free again.
    free: Vec<u32>,
    /// No slot from here on was ever used.
    used: usize,
    slots: usize,
}

impl Pages {
    /// The slots that so many rows take.
    pub fn whole(rows: usize) -> usize {
        rows.next_multiple_of(PAGE)
    }

    /// How long a store must be.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Gives a text slots for so many rows. The stores double when they are full, up to `most`.
    pub fn extend(&mut self, slots: &mut Vec<u32>, rows: usize, most: usize) {
        while slots.len() < rows {
            let first = self.free.pop().unwrap_or_else(|| {
                self.used += PAGE;
                (self.used - PAGE) as u32
            });
            slots.extend(first..first + PAGE as u32);
        }
        if self.used > self.slots {
            self.slots = self.used.next_power_of_two().min(most).max(self.used);
        }
    }

    /// Whether a text can get slots for so many rows with none at or past `most`, or past the stores.
    pub fn has_room(&self, slots: &[u32], rows: usize, most: usize) -> bool {
        let unused = most.max(self.slots).saturating_sub(self.used) / PAGE;
        Self::whole(rows).saturating_sub(slots.len()) <= (self.free.len() + unused) * PAGE
    }

    pub fn free(&mut self, slots: &[u32]) {
        self.free.extend(slots.iter().step_by(PAGE));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_slot_has_two_texts_and_a_freed_page_comes_before_a_new_one() {
        let (mut pages, mut texts) = (Pages::default(), [vec![], vec![], vec![]]);
        for rows in [1, 17] {
            texts[..2].iter_mut().for_each(|slots| pages.extend(slots, rows, 100));
        }
        assert_eq!(pages.slots(), 64);
        pages.free(&std::mem::take(&mut texts[0]));
        pages.extend(&mut texts[2], 33, 100);
        let mut all = texts.concat();
        all.sort();
        assert_eq!((all, pages.slots()), (Vec::from_iter(0..80), 100));
    }
}
