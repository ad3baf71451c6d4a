//! Multi-scalar multiplication by Pippenger's buckets, with signed digits.

use std::ops::Range;

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::{AdditiveGroup, BigInteger};

use super::Cpu;
use super::adder::{Adder, Handle};
use super::buckets::Buckets;
use super::kernels::{GroupKernels, Integer};
use crate::parallel;

/// Wider windows have more buckets than the caches hold.
const WIDEST_WINDOW: usize = 16;
/// A task takes several windows until it has this many additions, to fill its batches.
const TASK_ADDITIONS: usize = 1 << 15;
/// Scalars are summed apart by their length in bits, so that a few long ones do not make the
/// many flags and words of a witness pass through every window.
const LENGTHS: [usize; 3] = [1, 64, usize::MAX];

pub fn msm<G: GroupKernels>(
    cpu: Cpu,
    bases: &[Affine<G>],
    scalars: &[Integer<G>],
) -> Projective<G> {
    let mut total = Projective::ZERO;
    for (bases, scalars) in bases.chunks(Handle::INDICES).zip(scalars.chunks(Handle::INDICES)) {
        let length =
            |at: usize| if bases[at].is_zero() { 0 } else { scalars[at].num_bits() as u16 };
        let lengths = parallel::map(bases.len(), length);
        for (terms, bits) in by_length(&lengths) {
            total += Terms { bases, scalars, indices: &terms }.sum(cpu, bits);
        }
    }
    total
}

/// For each class of lengths that occurs, its indices and its greatest length.
fn by_length(lengths: &[u16]) -> impl Iterator<Item = (Vec<u32>, usize)> {
    let mut classes = LENGTHS.map(|_| (Vec::new(), 0));
    for (index, length) in lengths.iter().map(|length| usize::from(*length)).enumerate() {
        if length > 0 {
            let (indices, bits) = &mut classes[LENGTHS.partition_point(|most| *most < length)];
            indices.push(index as u32);
            *bits = length.max(*bits);
        }
    }
    classes.into_iter().filter(|(indices, _)| !indices.is_empty())
}

/// Signed digits of `width` bits (Booth's), each of which needs only the bit below it.
#[derive(Clone, Copy)]
pub struct Windows {
    pub width: usize,
    pub count: usize,
}

impl Windows {
    pub fn new(bits: usize, width: usize) -> Self {
        Self { width, count: (bits + 1).div_ceil(width) }
    }

    /// The greatest size of a digit.
    pub fn buckets(self) -> usize {
        1 << (self.width - 1)
    }

    #[inline(always)]
    pub fn digit(self, scalar: &[u64], window: usize) -> isize {
        let word = |at: usize| u128::from(scalar.get(at).copied().unwrap_or(0));
        let bits = match (window * self.width).checked_sub(1) {
            Some(below) => (word(below / 64 + 1) << 64 | word(below / 64)) >> (below % 64),
            None => word(0) << 1,
        } as isize;
        let bits = bits & ((2 << self.width) - 1);
        ((bits + 1) >> 1) - (bits & 1 << self.width)
    }

    /// Buckets are weighed as a table of this many columns.
    fn columns(self) -> usize {
        1 << (self.width / 2)
    }
}

/// How a sum is cut into tasks: each takes a run of windows over a part of the terms.
struct Plan {
    windows: Windows,
    part_terms: usize,
    task_windows: usize,
}

impl Plan {
    fn new(terms: usize, bits: usize) -> Self {
        let threads = rayon::current_num_threads();
        // In batched additions. A projective one costs about ten.
        let window_cost = |windows: Windows, parts: usize| {
            terms.div_ceil(parts) + 3 * windows.buckets() / 2 + 40 * windows.columns()
        };
        let choices = (1..=WIDEST_WINDOW).map(|width| Windows::new(bits, width));
        let (windows, parts) = choices
            .flat_map(|windows| (1..=threads).map(move |parts| (windows, parts)))
            .min_by_key(|&(windows, parts)| {
                (windows.count * parts).div_ceil(threads) * window_cost(windows, parts)
            })
            .expect("there is a thread");
        let even_share = (windows.count * parts).div_ceil(4 * threads);
        let task_windows = (TASK_ADDITIONS / window_cost(windows, parts)).clamp(1, even_share);
        Self { windows, part_terms: terms.div_ceil(parts), task_windows }
    }

    fn tasks<'a>(&self, indices: &'a [u32]) -> Vec<(Range<usize>, &'a [u32])> {
        let firsts = (0..self.windows.count).step_by(self.task_windows);
        let runs = firsts.map(|first| first..self.windows.count.min(first + self.task_windows));
        let parts = indices.chunks(self.part_terms);
        runs.flat_map(|run| parts.clone().map(move |part| (run.clone(), part))).collect()
    }
}

struct Terms<'a, G: SWCurveConfig> {
    bases: &'a [Affine<G>],
    scalars: &'a [Integer<G>],
    indices: &'a [u32],
}

impl<G: GroupKernels> Terms<'_, G> {
    fn sum(&self, cpu: Cpu, bits: usize) -> Projective<G> {
        let plan = Plan::new(self.indices.len(), bits);
        let (windows, tasks) = (plan.windows, plan.tasks(self.indices));
        let task = |at: usize| {
            let ((run, indices), adder) = (&tasks[at], &mut *G::adder(cpu));
            let buckets = Terms { indices, ..*self }.fill(adder, windows, run.clone());
            weigh(adder, windows, &buckets)
        };
        let results = parallel::map_in_tasks_of(1, tasks.len(), task);

        let mut sums = vec![Projective::<G>::ZERO; windows.count];
        for ((run, _), result) in tasks.iter().zip(results) {
            run.clone().zip(result).for_each(|(window, sum)| sums[window] += sum);
        }
        sums.iter().rev().fold(Projective::ZERO, |above, sum| doubled(above, windows.width) + sum)
    }

    fn fill(
        &self,
        adder: &mut dyn Adder<G>,
        windows: Windows,
        run: Range<usize>,
    ) -> Vec<Affine<G>> {
        let mut buckets = Buckets::new(adder, self.bases, run.len() * windows.buckets());
        for (first, window) in (0..).step_by(windows.buckets()).zip(run) {
            for index in self.indices.iter().map(|index| *index as usize) {
                let digit = windows.digit(self.scalars[index].as_ref(), window);
                if digit != 0 {
                    buckets.add(first + digit.unsigned_abs() - 1, index, digit < 0);
                }
            }
        }
        buckets.finish()
    }
}

/// Σ (k + 1)·bucket[k] for each window. With k = row·columns + column, it follows from the sums
/// of the rows and of the columns, which are batched additions again.
fn weigh<G: SWCurveConfig>(
    adder: &mut dyn Adder<G>,
    windows: Windows,
    buckets: &[Affine<G>],
) -> Vec<Projective<G>> {
    let (size, columns) = (windows.buckets(), windows.columns());
    let line_count = columns + size / columns;
    let mut lines = Buckets::new(adder, buckets, buckets.len() / size * line_count);
    for (window, own) in buckets.chunks(size).enumerate() {
        let (first, shift) = (window * line_count, columns.ilog2());
        for (k, _) in own.iter().enumerate().filter(|(_, bucket)| !bucket.is_zero()) {
            lines.add(first + (k & (columns - 1)), window * size + k, false);
            lines.add(first + columns + (k >> shift), window * size + k, false);
        }
    }
    let total = |lines: &[Affine<G>]| {
        doubled(ramp(&lines[columns + 1..]), columns.ilog2() as usize) + ramp(&lines[..columns])
    };
    lines.finish().chunks(line_count).map(total).collect()
}

/// Σ (k + 1)·points[k].
fn ramp<G: SWCurveConfig>(points: &[Affine<G>]) -> Projective<G> {
    let (mut running, mut total) = (Projective::ZERO, Projective::ZERO);
    for point in points.iter().rev() {
        running += point;
        total += running;
    }
    total
}

pub fn doubled<G: SWCurveConfig>(point: Projective<G>, times: usize) -> Projective<G> {
    (0..times).fold(point, |point, _| point.double())
}
