//! What later rows read of one text's earlier ones.

use std::collections::HashMap;
use std::ops::Range;

use sworn_backend::{Algebra, Tensor};
use sworn_math::Axis;
use sworn_program::{Horizon, Remembered};

use crate::Result;

/// A stage, one of its tensors, and how far back that is read.
pub(crate) type Lookback = (usize, Remembered, Horizon);

pub(crate) struct Cache<B: Algebra> {
    held: HashMap<Lookback, Held<B>>,
    /// Rows before this position would miss a slice that has been dropped.
    floor: usize,
    /// A pass drops the slices that no row reads from here on, or from its own start if that is sooner.
    pub keeps_from: usize,
}

/// A run of a tensor's slices, along `EARLIER`.
pub(crate) struct Held<B: Algebra> {
    pub first: usize,
    pub slices: Tensor<B>,
}

impl<B: Algebra> Held<B> {
    fn end(&self) -> usize {
        self.first + self.slices.shape.dims[0].len
    }

    fn copy(&self, backend: &B, wanted: Range<usize>) -> Result<Tensor<B>> {
        assert!(self.first <= wanted.start && wanted.end <= self.end(), "the cache lacks a slice");
        let ids = Vec::from_iter(wanted.map(|slice| (slice - self.first) as u32));
        Ok(self.slices.slices(backend, &ids)?)
    }

    /// Its first slices need no copy.
    fn run(&self, backend: &B, wanted: Range<usize>) -> Result<Tensor<B>> {
        if wanted.start != self.first || wanted.end > self.end() {
            return self.copy(backend, wanted);
        }
        let mut start = self.slices.clone();
        start.shape.dims[0].len = wanted.len();
        Ok(start)
    }
}

impl<B: Algebra> Cache<B> {
    pub fn new() -> Self {
        Self { held: HashMap::new(), floor: 0, keeps_from: usize::MAX }
    }

    pub fn get(&self, name: Lookback) -> Option<&Held<B>> {
        self.held.get(&name)
    }

    pub fn slices(&self, backend: &B, name: Lookback, wanted: Range<usize>) -> Result<Tensor<B>> {
        self.held[&name].run(backend, wanted)
    }

    /// The same in memory of their own, so that the cache can still grow in place.
    pub fn copy(&self, backend: &B, name: Lookback, wanted: Range<usize>) -> Result<Tensor<B>> {
        self.held[&name].copy(backend, wanted)
    }

    /// Whether it has dropped nothing that a row at this position reads.
    pub fn reaches_back_to(&self, position: usize) -> bool {
        self.floor <= position
    }

    /// Without the slices of the rows from this position on. It shares their memory.
    pub fn before(&self, position: usize) -> Self {
        let cut = |(name @ (.., horizon), own): (&Lookback, &Held<B>)| {
            let (mut slices, end) = (own.slices.clone(), horizon.held_at(position).end);
            slices.shape.dims[0].len = end.min(own.end()).checked_sub(own.first)?;
            (end > own.first).then_some((*name, Held { first: own.first, slices }))
        };
        let held = self.held.iter().filter_map(cut).collect();
        Self { held, floor: self.floor.min(position), keeps_from: self.keeps_from }
    }

    /// Adds what the rows at these positions make, unless an earlier pass has.
    pub fn extend(
        &mut self,
        backend: &B,
        name @ (.., horizon): Lookback,
        positions: Range<usize>,
        own: &Tensor<B>,
    ) -> Result<()> {
        let floor = self.keeps_from.min(positions.start);
        let (first, made) = (horizon.held_at(floor).start, horizon.made_by(positions));
        if self.get(name).is_some_and(|held| held.end() >= made.end) {
            return Ok(());
        }
        if horizon != Horizon::Text {
            self.floor = self.floor.max(floor);
        }
        let own = along_earlier(own);
        let held = match self.held.remove(&name).filter(|held| held.first.max(first) < made.start) {
            Some(held) => {
                let first = held.first.max(first);
                let before = held.run(backend, first..made.start)?;
                drop(held);
                Held { first, slices: backend.append(before, &own)? }
            }
            None => Held { first: made.start, slices: own },
        };
        self.held.insert(name, held);
        Ok(())
    }
}

pub(super) fn along_earlier<B: Algebra>(own: &Tensor<B>) -> Tensor<B> {
    let mut renamed = own.clone();
    renamed.shape.dims[0].axis = Axis::EARLIER;
    renamed
}
