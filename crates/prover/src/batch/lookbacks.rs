//! Where a step's rows find the slices that they read through short horizons, and put their own.

use std::collections::{BTreeMap, BTreeSet};

use sworn_backend::{Algebra, Course, Ids, NO_SLICE, Resumption};
use sworn_program::{Horizon, Picks, Positions};

use super::part::Part;
use super::shelves::SPARE_STATES;
use crate::Result;

pub(super) struct Lookbacks<B: Algebra> {
    /// The slots of the step's new slices.
    pub made: BTreeMap<Horizon, Ids<B>>,
    /// For each number of taps, the slots of each row's recent rows.
    pub recent: BTreeMap<usize, Ids<B>>,
    /// For each length of a chunk.
    pub courses: BTreeMap<usize, Course<B>>,
}

impl<B: Algebra> Lookbacks<B> {
    /// `lens` has those of each horizon's stores, and `taps` each number of recent rows that is read.
    pub fn new(
        backend: &B,
        parts: &[Part],
        lens: &BTreeMap<Horizon, usize>,
        taps: BTreeSet<usize>,
    ) -> Result<Self> {
        let (mut made, mut recent, mut courses) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for taps in taps {
            let slots = parts.iter().flat_map(|part| recent_slots(part, taps)).collect();
            recent.insert(taps, Ids::new(backend, slots, lens[&Horizon::Rows(taps - 1)])?);
        }
        for (&horizon, &len) in lens {
            let mut slots =
                Vec::from_iter(parts.iter().flat_map(|part| split(part, horizon).1).copied());
            match horizon {
                Horizon::Chunk(chunk) => {
                    let (clocks, states) = (Horizon::Rows(1), Horizon::State(chunk));
                    let texts = parts.iter().map(|part| {
                        let last = |of| split(part, of).0.last().copied().unwrap_or(NO_SLICE);
                        let (rows, open) = (part.tokens.len(), split(part, horizon).0);
                        Resumption { rows, open, clock: last(clocks), state: last(states) }
                    });
                    let stores = [len, lens[&clocks], lens[&states]];
                    courses.insert(
                        chunk,
                        Course::new(backend, chunk, &Vec::from_iter(texts), stores)?,
                    );
                }
                Horizon::State(_) if parts.iter().all(|part| part.tokens.len() == 1) => {
                    slots.extend(slots.len() as u32..SPARE_STATES.min(parts.len()) as u32);
                }
                Horizon::Rows(_) | Horizon::State(_) | Horizon::Text | Horizon::Window(_) => {}
            }
            if !slots.is_empty() {
                made.insert(horizon, Ids::new(backend, slots, len)?);
            }
        }
        Ok(Self { made, recent, courses })
    }

    pub fn ids(&self) -> impl Iterator<Item = &Ids<B>> {
        let of_courses = self.courses.values().flat_map(Course::ids);
        self.made.values().chain(self.recent.values()).chain(of_courses)
    }
}

/// For each of a part's rows, the slots of so many rows up to it.
fn recent_slots(part: &Part, taps: usize) -> Vec<u32> {
    let slots = &part.seat[&Horizon::Rows(taps - 1)];
    let picked = Positions(Vec::from([part.positions()])).picked(Picks::Recent { taps });
    picked.into_iter().map(|at| at.map_or(NO_SLICE, |at| slots[at])).collect()
}

/// The slots of the slices that a part finds, and of those that it makes.
fn split<'a>(part: &Part<'a>, horizon: Horizon) -> (&'a [u32], &'a [u32]) {
    let slots = &part.seat[&horizon][..horizon.read_by(part.positions()).len()];
    slots.split_at(horizon.held_at(part.past()).len())
}
