//! Sums of integers with field weights, over lists that a kernel has made of results and terms.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use sworn_backend::{Result, Tensor};
use sworn_math::{Scalar, field};

use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, constant};
use crate::tensor::{Divisor, Groups, Neighbours, PairsView, Storage, TensorView};

const MODULE: &str = "fields/weighted.cu";
const JOIN_SHARES: Kernel<Summation> = Kernel::new(MODULE, "join_shares");
const THREADS: usize = constant!("fields/weighted.cu", THREADS);

/// Blocks for each multiprocessor, enough that the last few do not leave it idle for long.
const BLOCKS: usize = 24;

/// A shorter share would cost less than the reduction of its sum.
const SHORTEST_SHARE: usize = 64;

/// The same for the kernels of runs, and the most terms whose sums fit theirs.
const SHARES_OF_RUNS: RangeInclusive<usize> = 256..=1 << 14;
/// Such a block has a thread for each two bytes of its run.
const RUN_BYTES: RangeInclusive<usize> = 128..=512;

/// Only kernels look inside these two.
pub type Place = [u8; 32];
pub type Term = [u8; 64];

/// What is alike in the tensors of one sum.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Format {
    row_len: Divisor,
    entry_bytes: u32,
}

impl Format {
    /// The longest run, a power of two, that divides both so many entries and a multiplier's row.
    pub fn run_within(self, storage: Storage, entries: usize) -> usize {
        let of_row = if storage == Storage::Scaled { self.row_len.value as usize } else { 0 };
        1 << (entries | of_row).trailing_zeros().min(16)
    }
}

/// A tensor's arrays. The default adds nothing to a place.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Start {
    data: Pointer<u8>,
    multipliers: Pointer<i32>,
}

impl Start {
    pub fn of(tensor: &Tensor<Cuda>) -> Self {
        let TensorView { data, multipliers, .. } = TensorView::of(tensor);
        Self { data, multipliers }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub tensor: Start,
    pub results: Pointer<Scalar>,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Span {
    start: Scalar,
    first: u32,
    len: u32,
}

impl Span {
    /// `biases` is what the terms' biases add to a result.
    fn new(terms: Range<usize>, biases: Scalar) -> Self {
        Self { start: -biases, first: terms.start as u32, len: terms.len() as u32 }
    }
}

#[repr(C, align(16))]
struct Summation {
    whole: Span,
    spans: Pointer<Span>,
    pairs: PairsView,
    jobs: Pointer<Job>,
    places: Pointer<Place>,
    terms: Pointer<Term>,
    partial_sums: Pointer<Scalar>,
    results: usize,
    period: u32,
    periods: u32,
    block_bits: u32,
    share_len: u32,
    shares: u32,
    guards: u32,
    accumulates: u32,
    groups: Groups,
}

/// Tensors that are stored alike, by their numbers among all.
pub struct Alike {
    pub storage: Storage,
    pub format: Format,
    pub numbers: Vec<usize>,
}

impl Alike {
    pub fn among<'a>(tensors: impl Iterator<Item = &'a Tensor<Cuda>>) -> Vec<Self> {
        let mut kinds = BTreeMap::new();
        for (number, tensor) in tensors.enumerate() {
            let TensorView { storage, row_len, .. } = TensorView::of(tensor);
            let format = Format { row_len, entry_bytes: storage.bytes() as u32 };
            let kind = kinds.entry((storage, row_len.value));
            kind.or_insert(Self { storage, format, numbers: Vec::new() }).numbers.push(number);
        }
        kinds.into_values().collect()
    }
}

/// Spares results the terms in which they have no entry. The terms come in periods of one length.
pub trait NeededTerms {
    fn period(&self) -> usize;

    /// The terms of each period that any of these results needs, and the weight of them all.
    fn terms_of(&self, results: Range<usize>) -> (Range<usize>, Scalar);
}

pub struct WeightedSums<'a> {
    pub storage: Storage,
    pub places: DeviceArray<Place>,
    pub terms: DeviceArray<Term>,
    /// The sum of all terms' weights. Only a kernel with a bias needs it.
    pub total_weight: &'a dyn Fn() -> Scalar,
    pub needed: Option<&'a dyn NeededTerms>,
    pub pairs: PairsView,
    /// Results come in runs of so many, a power of two. A run's entries of a term are side by side in
    /// memory, have one multiplier, and all exist or none. Unless they are pairs, they are aligned to
    /// their size together.
    pub run: usize,
    /// The guard bits of a place's edges.
    pub guards: u32,
    /// Whether the sums are added to the results, or replace them.
    pub accumulates: bool,
}

/// A kernel, and what its blocks take.
struct Method {
    kernel: Kernel<Summation>,
    threads: usize,
    results: usize,
    terms: RangeInclusive<usize>,
    /// What it adds to each entry.
    bias: Scalar,
}

impl WeightedSums<'_> {
    fn method(&self) -> Method {
        let (name, own, of_runs) = match self.storage {
            Storage::I8 => ("weighted_sums_i8", 2, None),
            Storage::I16 if self.pairs.has_rows() => ("weighted_sums_i16", 2, None),
            Storage::I32 if self.pairs.has_rows() => {
                ("weighted_sums_i32", 2, Some("weighted_runs_pairs_i32"))
            }
            Storage::I16 => ("weighted_sums_i16", 2, Some("weighted_runs_i16")),
            Storage::I32 => ("weighted_sums_i32", 2, Some("weighted_runs_i32")),
            Storage::I64 => ("weighted_sums_i64", 1, Some("weighted_runs_i64")),
            Storage::I128 => ("weighted_sums_i128", 1, None),
            Storage::Scaled => ("weighted_sums_scaled", 2, Some("weighted_runs_scaled")),
        };
        let bytes = (self.run * self.storage.bytes()).min(*RUN_BYTES.end());
        let pays = RUN_BYTES.contains(&bytes) && self.terms.len() >= SHORTEST_SHARE;
        match of_runs.filter(|_| pays) {
            Some(name) => Method {
                kernel: Kernel::new("fields/runs.cu", name),
                threads: bytes / 2,
                results: bytes / self.storage.bytes(),
                terms: SHARES_OF_RUNS,
                bias: field::ZERO,
            },
            None => Method {
                kernel: Kernel::new(MODULE, name).for_band(self.pairs.is_banded()),
                threads: THREADS,
                results: THREADS * own,
                terms: SHORTEST_SHARE..=usize::MAX,
                bias: field::power_of_two(8 * self.storage.bytes().max(4) - 1),
            },
        }
    }

    /// # Safety
    /// With each job's start, every entry that the lists say exists must be in a live tensor of
    /// this storage. A job must have a result for each place.
    pub unsafe fn launch(&self, cuda: &Cuda, jobs: &[Job]) -> Result<()> {
        let Method { kernel, threads, results: block, terms: share_lens, bias } = self.method();
        assert!(u32::try_from(self.terms.len()).is_ok(), "2^32 terms do not fit in memory");
        let results = self.places.len();
        let period = self.needed.map_or(self.terms.len(), NeededTerms::period);
        let periods = self.terms.len() / period.max(1);
        let biases = if bias == field::ZERO { bias } else { bias * (self.total_weight)() };
        let whole = Span::new(0..period, biases);
        let spans = self.needed.map(|needed| self.spans(needed, block, bias));
        let longest = spans.iter().flatten().map(|span| span.len).max().unwrap_or(whole.len);
        let terms = longest as usize * periods;
        let spans = spans.map(|spans| cuda.to_device(&spans)).transpose()?;
        let grid = Grid::new(results.div_ceil(block), threads);
        for jobs in jobs.chunks(Grid::MOST_ACROSS) {
            let wanted = cuda.multiprocessors() * BLOCKS / (grid.blocks[0] * jobs.len()).max(1);
            let share_len = terms.div_ceil(wanted.max(1)).next_multiple_of(8);
            let share_len = share_len.clamp(*share_lens.start(), *share_lens.end());
            let shares = terms.div_ceil(share_len).max(1);
            let parts = if shares > 1 { jobs.len() * shares * results } else { 0 };
            let (jobs, partial_sums) = (cuda.to_device(jobs)?, cuda.allocate(parts)?);
            let groups = Groups::new(cuda, jobs.len() * results, shares, Neighbours::Items);
            let summation = Summation {
                whole,
                spans: spans.as_ref().map_or(Pointer::NULL, DeviceArray::pointer),
                pairs: self.pairs,
                jobs: jobs.pointer(),
                places: self.places.pointer(),
                terms: self.terms.pointer(),
                partial_sums: partial_sums.pointer(),
                results,
                period: period as u32,
                periods: periods as u32,
                block_bits: block.ilog2(),
                share_len: share_len as u32,
                shares: shares as u32,
                guards: self.guards,
                accumulates: self.accumulates.into(),
                groups,
            };
            // SAFETY: the caller vouches for the lists, and each share has its partial sums.
            unsafe {
                cuda.launch(&kernel, grid.times(shares, jobs.len()), &summation)?;
                if shares > 1 {
                    cuda.launch(
                        &JOIN_SHARES,
                        groups.grid(results).times(jobs.len(), 1),
                        &summation,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// One for each `block` results.
    fn spans(&self, needed: &dyn NeededTerms, block: usize, bias: Scalar) -> Vec<Span> {
        let results = self.places.len();
        let span = |first: usize| {
            let (terms, weight) = needed.terms_of(first..results.min(first + block));
            Span::new(terms, bias * weight)
        };
        (0..results).step_by(block).map(span).collect()
    }
}
