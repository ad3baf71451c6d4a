//! Σ digit · generator, for one window.
//!
//! The generators are sorted by falling |digit|, so the sum is Σ_b S_b, where S_b adds up those
//! with |digit| ≥ b: a prefix of the list. Each lane adds up an equal stretch of the list, whatever
//! the digits are, and its running sum is noted wherever a prefix ends. No bucket is ever stored.

use std::sync::atomic::{AtomicBool, Ordering};

use sworn_backend::Result;
use sworn_math::Encoding;

use super::windows::{Multiplier, Window};
use crate::curve::{Addend, Point, decode};
use crate::parallel;
use crate::pool::{Block, Pool};
use crate::simd::{Lanes, prefetch};

/// An addend's 15 words and one spare, which make two cache lines.
const WORDS: usize = 16;
/// Generators are asked for this many additions before they are needed.
const AHEAD: usize = 3;

/// The identity, and then each generator, with its words side by side.
pub struct Table<L>(Block<L>);

impl<L: Lanes> Table<L> {
    const VECTORS: usize = WORDS / L::WIDTH;

    /// `None` if a point is invalid.
    pub fn new(pool: &Pool, points: &[Encoding]) -> Result<Option<Self>> {
        fn write<L: Lanes>(addends: &Addend<L>, entries: &mut [[u64; WORDS]]) {
            for (word, lanes) in bytemuck::cast_ref::<_, [L; 15]>(addends).iter().enumerate() {
                entries.iter_mut().zip(lanes.words()).for_each(|(entry, own)| entry[word] = *own);
            }
        }
        let mut table = pool.take((1 + points.len()) * Self::VECTORS)?;
        let (identity, entries) = bytemuck::cast_slice_mut(&mut table).split_at_mut(1);
        write::<L>(&Addend::identity(), identity);
        let is_valid = AtomicBool::new(true);
        let workers = parallel::workers_for(points.len() * 300 * L::PRODUCT_NANOS / L::WIDTH);
        let tasks = points.chunks(L::WIDTH).zip(entries.chunks_mut(L::WIDTH));
        parallel::for_each(workers, tasks, |(points, entries)| match decode::<L>(points) {
            Some(addends) => write(&addends, entries),
            None => is_valid.store(false, Ordering::Relaxed),
        });
        Ok(is_valid.into_inner().then_some(Self(table)))
    }

    /// A term is 2·entry + its sign.
    #[inline(always)]
    fn entry(&self, term: u32) -> &[L] {
        let start = term as usize / 2 * Self::VECTORS;
        &self.0[start..start + Self::VECTORS]
    }

    /// Each lane's entry, which is put in `words`, and a mask of those to negate.
    #[inline(always)]
    fn gather<'a>(&self, terms: &[u32], words: &'a mut [L; WORDS]) -> (&'a Addend<L>, L) {
        for (vector, words) in words.chunks_exact_mut(L::WIDTH).enumerate() {
            L::transpose(|lane| &self.entry(terms[lane])[vector], words);
        }
        let [words @ .., _] = words;
        let signs = L::from_fn(|lane| terms[lane].into());
        (bytemuck::cast_ref(words), signs.shift_left(63).shift_right_signed(63))
    }
}

#[derive(Default)]
pub struct Buckets {
    digits: Vec<i16>,
    /// The term and |digit| of each nonzero digit.
    unsorted: Vec<(u32, u16)>,
    /// For each |digit|, where its terms end in the sorted list.
    ends: Vec<u32>,
    /// The sorted list, padded with the identity.
    terms: Vec<u32>,
    /// The same, with each step's terms side by side.
    steps: Vec<u32>,
    /// For each step and lane, how many prefixes end there.
    prefixes: Vec<u16>,
}

impl Buckets {
    /// The lanes add up to the sum. Multiplier k is that of generator `first` + k.
    pub fn sum<L: Lanes, T: Multiplier>(
        &mut self,
        table: &Table<L>,
        first: usize,
        multipliers: &[T],
        window: Window,
    ) -> Point<L> {
        self.digits.resize(multipliers.len(), 0);
        let largest = L::run(
            #[inline(always)]
            || {
                let mut largest = 0;
                for (digit, multiplier) in self.digits.iter_mut().zip(multipliers) {
                    *digit = window.digit(multiplier);
                    largest = largest.max(digit.unsigned_abs());
                }
                largest
            },
        );
        if largest == 0 {
            return Point::identity();
        }
        let steps = self.sort(first, largest.into(), L::WIDTH);
        self.steps.resize((steps + AHEAD) * L::WIDTH, 0);
        for (step, terms) in self.steps.chunks_exact_mut(L::WIDTH).enumerate() {
            terms
                .iter_mut()
                .enumerate()
                .for_each(|(lane, own)| *own = self.terms[lane * steps + step]);
        }

        // A prefix also holds the whole stretch of each lane before the one that it ends in.
        let mut repeats = vec![0u32; L::WIDTH];
        self.prefixes.clear();
        self.prefixes.resize(steps * L::WIDTH, 0);
        let mut lane = 0;
        for (later, end) in self.ends[1..].iter().enumerate().rev() {
            while *end as usize > (lane + 1) * steps {
                (repeats[lane], lane) = (later as u32 + 1, lane + 1);
            }
            self.prefixes[(*end as usize - 1 - lane * steps) * L::WIDTH + lane] += 1;
        }
        let (stretches, noted) = self.add_up(table);
        multiply(&stretches, &repeats).plus(&noted)
    }

    /// Returns the length of a lane's stretch.
    fn sort(&mut self, first: usize, largest: usize, lanes: usize) -> usize {
        let Self { digits, unsorted, ends, terms, .. } = self;
        // Zeros are dropped first, with no branch: counting them would make each step wait for the last.
        unsorted.resize(digits.len(), (0, 0));
        let (unsorted, mut nonzero) = (&mut unsorted[..], 0);
        for (digit, entry) in digits.iter().zip(first as u32 + 1..) {
            unsorted[nonzero] = (entry << 1 | u32::from(*digit < 0), digit.unsigned_abs());
            nonzero += usize::from(*digit != 0);
        }
        let unsorted = &unsorted[..nonzero];

        ends.clear();
        ends.resize(largest + 1, 0);
        let ends = &mut ends[..];
        unsorted.iter().for_each(|(_, size)| ends[usize::from(*size)] += 1);
        ends.iter_mut().rev().fold(0, |start, end| start + std::mem::replace(end, start));

        terms.resize(digits.len() + (1 + AHEAD) * lanes, 0);
        let terms = &mut terms[..];
        for (term, size) in unsorted {
            let end = &mut ends[usize::from(*size)];
            terms[*end as usize] = *term;
            *end += 1;
        }
        terms[nonzero..][..(1 + AHEAD) * lanes].fill(0);
        nonzero.div_ceil(lanes)
    }

    /// The sum of each lane's stretch, and lanes that add up to all the noted running sums.
    fn add_up<L: Lanes>(&self, table: &Table<L>) -> (Point<L>, Point<L>) {
        L::run(
            #[inline(always)]
            || {
                let [mut running, mut noted, mut waiting] = [Point::<L>::identity(); 3];
                let (mut words, mut filled) = ([L::zero(); WORDS], 0);
                let steps = self.steps.chunks_exact(L::WIDTH);
                let steps = steps.clone().zip(steps.skip(AHEAD));
                for ((terms, later), prefixes) in steps.zip(self.prefixes.chunks_exact(L::WIDTH)) {
                    for term in later {
                        prefetch(table.entry(*term));
                    }
                    let (addend, is_negated) = table.gather(terms, &mut words);
                    running = running.plus_addend(addend, is_negated);
                    if prefixes.iter().fold(0, |any, own| any | own) == 0 {
                        continue;
                    }
                    let sums = running;
                    for (lane, prefixes) in prefixes.iter().enumerate() {
                        for _ in 0..*prefixes {
                            waiting.set_lane(filled, &sums.lane(lane));
                            filled += 1;
                            if filled == L::WIDTH {
                                (noted, filled) = (noted.plus(&waiting), 0);
                            }
                        }
                    }
                }
                (filled..L::WIDTH).for_each(|lane| waiting.set_lane(lane, &Point::identity()));
                (running, noted.plus(&waiting))
            },
        )
    }
}

/// Each lane times its factor.
fn multiply<L: Lanes>(points: &Point<L>, factors: &[u32]) -> Point<L> {
    let bits = factors.iter().map(|factor| u32::BITS - factor.leading_zeros()).max().unwrap_or(0);
    (0..bits).rev().fold(Point::identity(), |higher, bit| {
        let own = |lane: usize| (factors[lane] >> bit & 1 == 1).then(|| points.lane(lane));
        higher.doubled().plus(&Point::from_lanes(own))
    })
}
