//! The two products of attention, which read the cache of keys or values where it is.
//!
//! The other operand is cut into 32-bit limbs, short enough that each limb's sums fit 64 bits.

use sworn_backend::{Output, Result};
use sworn_math::{Axis, Dim, Shape, variables_for};

use super::matmul::signed_bits;
use crate::simd::prefetch_past;
use crate::tensor::{Entries, Integers, Word};
use crate::{Cpu, parallel};

/// A row of the cache is asked for this many before it is needed.
const AHEAD: usize = 16;

/// The lengths in `TOKEN`, h, g, d with `EARLIER`, h, d and h, g, `TOKEN`, `EARLIER`.
#[derive(Clone, Copy)]
struct Sizes {
    tokens: usize,
    heads: usize,
    group: usize,
    channels: usize,
}

impl Sizes {
    fn of(rows: &Shape, cache: &Shape, pairs: &Shape) -> Option<Self> {
        let span = |dims: &[Dim]| dims.iter().map(|dim| dim.len).product::<usize>();
        let [queries @ .., tokens, earlier] = &pairs.dims[..] else { return None };
        let channels = rows.dims.strip_prefix(&[*tokens])?.strip_prefix(queries)?;
        let heads = cache.dims.strip_prefix(&[*earlier])?.strip_suffix(channels)?;
        let group = queries.strip_prefix(heads)?;
        (tokens.axis == Axis::TOKEN && earlier.axis == Axis::EARLIER).then(|| Self {
            tokens: tokens.len,
            heads: span(heads),
            group: span(group),
            channels: span(channels),
        })
    }
}

/// `None` unless the product is one of attention's, and the cache has 32-bit entries.
pub fn with_cache(
    cpu: &Cpu,
    left: &Integers,
    right: &Integers,
    output: &Output,
) -> Option<Result<Integers>> {
    let Entries::I32(cache) = cpu.view(right).entries else { return None };
    let makes_scores = output.shape.is_pairs();
    let (rows, pairs) =
        if makes_scores { (&left.shape, &output.shape) } else { (&output.shape, &left.shape) };
    let Sizes { tokens, heads, group, channels } = Sizes::of(rows, &right.shape, pairs)?;
    let terms = if makes_scores { channels } else { pairs.columns() };
    let sum_bits = right.bounds.signed_bits() + variables_for(terms) as u32;
    let limb_bits = 63u32.checked_sub(sum_bits).filter(|bits| *bits >= 8)?.min(31);
    if left.bounds.signed_bits() > 64 {
        return None;
    }

    let (view, queries) = (cpu.view(left), heads * group);
    Some(cpu.produce(output, |mut sink| {
        let rows = (0..tokens * queries).map(|at| {
            let (token, query) = if makes_scores {
                (at % tokens, at / tokens)
            } else {
                (at / queries, at % queries)
            };
            (
                token,
                query,
                sink.take(if makes_scores { pairs.reach(token).len() } else { channels }),
            )
        });
        // Head by head, so that a head's part of the cache stays near.
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|(_, query, _)| query / group);
        let workers = parallel::workers_for(pairs.entries() * channels / 8);
        let tasks = rows.chunks_mut((tokens / 32).max(1));
        parallel::fold(workers, tasks, Scratch::default, |scratch, rows| {
            for &mut (token, query, ref mut sink) in rows {
                let (first, earlier) = (pairs.reach(token).start, pairs.reach(token).len());
                let cache = &cache[(first * heads + query / group) * channels..];
                let cache = cache.chunks(heads * channels).take(earlier);
                let cache = cache.map(|row| &row[..channels]);
                // A single token has the cache to read from memory, with gaps that defeat the hardware.
                let ahead = AHEAD * size_of::<i32>() * heads * channels;
                let cache = cache.inspect(|row| {
                    if tokens == 1 {
                        prefetch_past(*row, ahead)
                    }
                });
                let (start, inputs, outputs) = if makes_scores {
                    ((token * queries + query) * channels, channels, earlier)
                } else {
                    (query * pairs.matrix_entries() + pairs.row_start(token), earlier, channels)
                };
                scratch.entries.resize(inputs, 0);
                view.read(start, &mut scratch.entries);
                cpu.isa.vectorised(
                    #[inline(always)]
                    || scratch.multiply(cache, limb_bits, makes_scores, outputs),
                );
                sink.write(&scratch.results, false);
            }
        });
    }))
}

#[derive(Default)]
struct Scratch {
    entries: Vec<i64>,
    limb: Vec<i32>,
    sums: Vec<i64>,
    results: Vec<i128>,
}

impl Scratch {
    #[inline(always)]
    fn multiply<'a>(
        &mut self,
        cache: impl Iterator<Item = &'a [i32]> + Clone,
        limb_bits: u32,
        makes_scores: bool,
        outputs: usize,
    ) {
        let Self { entries, limb, sums, results } = self;
        limb.resize(entries.len(), 0);
        sums.resize(outputs, 0);
        results.clear();
        results.resize(outputs, 0);
        let limbs = signed_bits(entries).div_ceil(limb_bits);
        for number in 0..limbs {
            let shift = number * limb_bits;
            let mask = if number + 1 == limbs { -1 } else { (1 << limb_bits) - 1 };
            for (limb, entry) in limb.iter_mut().zip(&*entries) {
                *limb = (entry >> shift & mask) as i32;
            }
            sums.fill(0);
            for (j, row) in cache.clone().enumerate() {
                if makes_scores {
                    let mut sum = 0;
                    for (a, b) in limb.iter().zip(row) {
                        i64::add_product(&mut sum, (*a).into(), (*b).into(), &mut false);
                    }
                    sums[j] = sum;
                } else {
                    let weight = limb[j].into();
                    for (sum, value) in sums.iter_mut().zip(row) {
                        sum.add_product(weight, (*value).into(), &mut false);
                    }
                }
            }
            for (result, sum) in results.iter_mut().zip(&*sums) {
                *result += i128::from(*sum) << shift;
            }
        }
    }
}
