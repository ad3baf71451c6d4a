//! Sums points into buckets by batched affine additions, however unevenly they fall.
//!
//! A bucket holds at most one waiting point. A second one leaves with it as a pair, and their sum
//! later arrives like any other point. So the pairs of a batch never depend on one another, and
//! batches stay full even if every point goes to one bucket.

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};

use super::adder::{Adder, Handle, Pair, Points};

/// Enough to make the inversion cheap, and few enough to stay in the second-level cache.
const BATCH_PAIRS: usize = 1024;

pub struct Buckets<'a, G: SWCurveConfig> {
    adder: &'a mut dyn Adder<G>,
    bases: &'a [Affine<G>],
    waiting: Vec<Handle>,
    pairs: Stack<Pair>,
    pool: Vec<Affine<G>>,
    /// Indices in the pool that no handle refers to.
    free: Stack<u32>,
}

/// It pushes with no branch, since none could be predicted.
struct Stack<T> {
    places: Vec<T>,
    len: usize,
}

impl<T> Stack<T> {
    /// There must be room, even if nothing is pushed.
    #[inline(always)]
    fn push_if(&mut self, condition: bool, value: T) {
        self.places[self.len] = value;
        self.len += usize::from(condition);
    }
}

impl<'a, G: SWCurveConfig> Buckets<'a, G> {
    pub fn new(adder: &'a mut dyn Adder<G>, bases: &'a [Affine<G>], count: usize) -> Self {
        // Each bucket may hold a sum, and each pair two.
        let most_pooled = count + 2 * BATCH_PAIRS;
        assert!(bases.len().max(most_pooled) <= Handle::INDICES);
        let none = Pair { left: Handle::NONE, right: Handle::NONE, bucket: 0, sum: Handle::NONE };
        Self {
            adder,
            bases,
            waiting: vec![Handle::NONE; count],
            pairs: Stack { places: vec![none; BATCH_PAIRS], len: 0 },
            pool: Vec::with_capacity(most_pooled),
            free: Stack { places: vec![0; most_pooled + 1], len: 0 },
        }
    }

    /// The base must not be at infinity.
    #[inline(always)]
    pub fn add(&mut self, bucket: usize, base: usize, is_negative: bool) {
        self.place(bucket as u32, Handle::base(base, is_negative));
        while self.pairs.len == BATCH_PAIRS {
            self.add_pairs();
        }
    }

    /// Each bucket's sum.
    pub fn finish(mut self) -> Vec<Affine<G>> {
        while self.pairs.len > 0 {
            self.add_pairs();
        }
        let points = Points([self.bases, &self.pool]);
        let sum = |&handle| match handle {
            Handle::NONE => Affine::identity(),
            _ if handle.is_negative() => -*points.get(handle),
            _ => *points.get(handle),
        };
        self.waiting.iter().map(sum).collect()
    }

    #[inline(always)]
    fn place(&mut self, bucket: u32, right: Handle) {
        let waiting = &mut self.waiting[bucket as usize];
        let (left, is_pair) = (*waiting, *waiting != Handle::NONE);
        *waiting = std::hint::select_unpredictable(is_pair, Handle::NONE, right);
        self.pairs.push_if(is_pair, Pair { left, right, bucket, sum: Handle::NONE });
    }

    #[inline(never)]
    fn add_pairs(&mut self) {
        let (count, free) = (std::mem::take(&mut self.pairs.len), &mut self.free);
        let pairs = &mut self.pairs.places[..count];
        for used in pairs.iter().flat_map(|pair| [pair.right, pair.left]) {
            free.push_if(used.is_pooled(), used.index() as u32);
        }
        while free.len < count {
            free.push_if(true, self.pool.len() as u32);
            self.pool.push(Affine::identity());
        }
        free.len -= count;
        for (pair, index) in pairs.iter_mut().zip(&free.places[free.len..]) {
            pair.sum = Handle::pooled(*index as usize, pair.left.is_negative());
        }
        self.adder.add(self.bases, &mut self.pool, pairs);
        // New pairs overwrite only those that were read.
        for at in 0..count {
            match self.pairs.places[at] {
                Pair { left: Handle::NONE, sum, .. } => self.free.push_if(true, sum.index() as u32),
                Pair { bucket, sum, .. } => self.place(bucket, sum),
            }
        }
    }
}
