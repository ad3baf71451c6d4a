//! The two products of attention, which read the cache of keys or values where it is.
//!
//! The other operand is cut into 32-bit limbs, short enough that each limb's sums fit 64 bits.

use std::ops::Range;

use sworn_backend::{Output, Result};
use sworn_math::{Axis, Dim, Shape, variables_for};

use crate::simd::prefetch_past;
use crate::tensor::{Entries, Integers, Sink, Word, signed_bits};
use crate::{Cpu, parallel};

/// A row of the cache is asked for this many before it is needed.
const AHEAD: usize = 16;
/// So many rows share one pass over the cache, which a long past pushes far from the processor.
const MOST_ROWS: usize = 8;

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
            let (reach, head) = (pairs.reach(token), query / group);
            let (start, inputs, outputs) = if makes_scores {
                ((token * queries + query) * channels, channels, reach.len())
            } else {
                (query * pairs.matrix_entries() + pairs.row_start(token), reach.len(), channels)
            };
            Row { head, reach, inputs: start..start + inputs, outputs, sink: sink.take(outputs) }
        });
        // Head by head, so that a head's part of the cache stays near.
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| row.head);
        let workers = parallel::workers_for(pairs.entries() * channels / 8);
        // A task's first row reaches furthest back.
        let together = |a: &Row, b: &Row| a.head == b.head && a.reach.start <= b.reach.start;
        let tasks =
            rows.chunk_by_mut(together).flat_map(|rows| rows.chunks_mut(tokens.min(MOST_ROWS)));
        parallel::fold(workers, tasks, Scratch::default, |scratch, rows| {
            scratch.used = 0;
            for (number, row) in rows.iter().enumerate() {
                scratch.entries.resize(row.inputs.len(), 0);
                view.read(row.inputs.start, &mut scratch.entries);
                cpu.isa.vectorised(
                    #[inline(always)]
                    || scratch.cut(number, row, limb_bits),
                );
            }
            let reaches = rows.iter().map(|row| row.reach.clone());
            let columns = reaches.reduce(|a, b| a.start..a.end.max(b.end)).expect("a row exists");
            let cache =
                cache[(columns.start * heads + rows[0].head) * channels..].chunks(heads * channels);
            // The cache has gaps that defeat the hardware's own prefetching.
            let ahead = AHEAD * size_of::<i32>() * heads * channels;
            let cache = cache.map(|row| &row[..channels]).inspect(|row| prefetch_past(*row, ahead));
            cpu.isa.vectorised(
                #[inline(always)]
                || scratch.multiply(columns.zip(cache), makes_scores),
            );
            scratch.write(rows);
        });
    }))
}

/// One token's row for one query.
struct Row<'a> {
    head: usize,
    reach: Range<usize>,
    /// Its offsets in the left operand.
    inputs: Range<usize>,
    outputs: usize,
    sink: Sink<'a>,
}

/// The bits of a row's inputs from `shift` on, and their products' sums.
#[derive(Default)]
struct Limb {
    row: usize,
    shift: u32,
    reach: Range<usize>,
    values: Vec<i32>,
    sums: Vec<i64>,
}

#[derive(Default)]
struct Scratch {
    entries: Vec<i64>,
    /// The first `used` are the task's, and the rest keep their memory for a later one.
    limbs: Vec<Limb>,
    used: usize,
    results: Vec<i128>,
}

impl Scratch {
    /// Appends the limbs of the entries, which are this row's.
    #[inline(always)]
    fn cut(&mut self, number: usize, row: &Row, limb_bits: u32) {
        let count = signed_bits(&self.entries).div_ceil(limb_bits);
        for place in 0..count {
            if self.used == self.limbs.len() {
                self.limbs.push(Limb::default());
            }
            let (limb, shift) = (&mut self.limbs[self.used], place * limb_bits);
            let mask = if place + 1 == count { -1 } else { (1 << limb_bits) - 1 };
            (limb.row, limb.shift, limb.reach) = (number, shift, row.reach.clone());
            limb.values.resize(self.entries.len(), 0);
            for (value, entry) in limb.values.iter_mut().zip(&self.entries) {
                *value = (entry >> shift & mask) as i32;
            }
            limb.sums.clear();
            limb.sums.resize(row.outputs, 0);
            self.used += 1;
        }
    }

    #[inline(always)]
    fn multiply<'a>(
        &mut self,
        cache: impl Iterator<Item = (usize, &'a [i32])>,
        makes_scores: bool,
    ) {
        for (column, cached) in cache {
            for Limb { reach, values, sums, .. } in &mut self.limbs[..self.used] {
                if !reach.contains(&column) {
                    continue;
                }
                if makes_scores {
                    let mut sum = 0;
                    for (a, b) in values.iter().zip(cached) {
                        i64::add_product(&mut sum, (*a).into(), (*b).into(), &mut false);
                    }
                    sums[column - reach.start] = sum;
                } else {
                    let weight = values[column - reach.start].into();
                    for (sum, value) in sums.iter_mut().zip(cached) {
                        sum.add_product(weight, (*value).into(), &mut false);
                    }
                }
            }
        }
    }

    fn write(&mut self, rows: &mut [Row]) {
        let Self { limbs, used, results, .. } = self;
        for (number, row) in rows.iter_mut().enumerate() {
            results.clear();
            results.resize(row.outputs, 0);
            for limb in limbs[..*used].iter().filter(|limb| limb.row == number) {
                for (result, sum) in results.iter_mut().zip(&limb.sums) {
                    *result += i128::from(*sum) << limb.shift;
                }
            }
            row.sink.write(results, false);
        }
    }
}
