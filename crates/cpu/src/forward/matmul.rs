//! Products of rows of any width with a 16-bit weight matrix.
//!
//! Each row is cut into as many short limbs as its entries need, whatever their bounds allow, and
//! each limb's products are summed in 32-bit lanes. The weights are read where the key has them.

use sworn_backend::{Output, Result};
use sworn_math::{Dim, variables_for};

use crate::simd::{LIMB_BITS, WEIGHT_ROWS};
use crate::tensor::{Entries, Integers, Sink, View, Word, signed_bits};
use crate::{Cpu, parallel};

/// A task's limbs take about this many bytes, so that they stay in the second cache.
const BLOCK_BYTES: usize = 1 << 18;
/// A task makes this many results of each row.
const TASK_COLUMNS: usize = 64;
/// Wider entries could overflow while they are cut.
const WIDEST: u32 = 126;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [i16],
    pub multipliers: &'a [i32],
    pub row_len: usize,
}

/// Some rows of the left operand. Each has `limbs` rows in `values`, the highest first.
#[derive(Default)]
struct Block {
    values: Vec<i16>,
    limbs: usize,
    bits: u32,
}

/// `None` unless the product is r, d times a scaled weight o, d into r, o, each for one or more axes.
pub fn with_weight(
    cpu: &Cpu,
    left: &Integers,
    right: &Integers,
    output: &Output,
) -> Option<Result<Integers>> {
    let Entries::Scaled { values, multipliers, row_len } = cpu.view(right).entries else {
        return None;
    };
    let kept = left.shape.dims.iter().take_while(|dim| output.shape.has(dim.axis)).count();
    let (rows, inner) = left.shape.dims.split_at(kept);
    let outer = right.shape.dims.strip_suffix(inner)?;
    let volume = |dims: &[Dim]| dims.iter().map(|dim| dim.len).product::<usize>();
    let is_match = !left.shape.is_pairs()
        && !output.shape.is_pairs()
        && output.shape.dims.strip_prefix(rows) == Some(outer)
        && volume(inner) == row_len;
    if !is_match {
        return None;
    }
    let (matrix, all) = (Matrix { values, multipliers, row_len }, Vec::from_iter(0..volume(rows)));
    by_groups(cpu, [left, right], &[(matrix, &all)], 1, output)
}

/// Each group is a matrix of the weight, and the rows of the output that it makes. Row r is made of
/// row r / `sharing` of the left operand. `None` if that is too wide.
pub fn by_groups(
    cpu: &Cpu,
    [left, weight]: [&Integers; 2],
    groups: &[(Matrix, &[usize])],
    sharing: usize,
    output: &Output,
) -> Option<Result<Integers>> {
    let (Matrix { multipliers, row_len, .. }, _) = groups[0];
    let (columns, row_count) = (multipliers.len(), output.shape.entries() / multipliers.len());
    let likely_limbs = left.bounds.signed_bits().min(64).div_ceil(LIMB_BITS) as usize;
    let most_rows = (BLOCK_BYTES / (2 * row_len * likely_limbs)).max(1);
    let used = || groups.iter().filter(|(_, rows)| !rows.is_empty());
    let blocks = used().flat_map(|(matrix, rows)| {
        let own = rows.chunks(rows.len().div_ceil(rows.len().div_ceil(most_rows)));
        own.map(move |rows| (matrix, rows, Block::default()))
    });
    let mut blocks: Vec<_> = blocks.collect();

    let (view, workers) = (cpu.view(left), parallel::workers_for(4 * row_count * row_len));
    let cut = if left.bounds.signed_bits() < 63 { Block::cut::<i64> } else { Block::cut::<i128> };
    parallel::for_each(workers, blocks.iter_mut(), |(_, rows, block)| {
        *block = cut(cpu, view, rows, sharing, row_len);
    });
    if blocks.iter().any(|(.., block)| block.bits > WIDEST) {
        return None;
    }
    let sum_bits = weight.bounds.signed_bits() + variables_for(row_len) as u32;
    Some(cpu.produce(output, |mut sink| {
        let mut sinks: Vec<_> = (0..row_count).map(|_| sink.take(columns)).collect();
        let tasks = blocks.iter().flat_map(|(matrix, rows, block)| {
            let mut rows: Vec<_> = rows.iter().map(|row| sinks[*row].take(columns)).collect();
            (0..columns).step_by(TASK_COLUMNS).map(move |first| {
                let len = TASK_COLUMNS.min(columns - first);
                (*matrix, block, first, rows.iter_mut().map(|row| row.take(len)).collect())
            })
        });
        let nanos = columns * row_len * (4 * used().count() + row_count) / 40;
        parallel::for_each(parallel::workers_for(nanos), tasks, |(matrix, block, first, sinks)| {
            if block.bits + sum_bits <= 64 {
                block.multiply::<i64>(cpu, matrix, first, sinks);
            } else {
                block.multiply::<i128>(cpu, matrix, first, sinks);
            }
        });
    }))
}

impl Block {
    fn cut<W: Word>(cpu: &Cpu, view: View, rows: &[usize], sharing: usize, row_len: usize) -> Self {
        let mut entries = vec![W::default(); rows.len() * row_len];
        for (row, own) in rows.iter().zip(entries.chunks_mut(row_len)) {
            view.read(row / sharing * row_len, own);
        }
        cpu.isa.for_integers::<W>().vectorised(
            #[inline(always)]
            || {
                let bits = signed_bits(&entries);
                if bits > WIDEST {
                    return Self { bits, ..Self::default() };
                }
                let limbs = bits.div_ceil(LIMB_BITS) as usize;
                let mut values = vec![0; limbs * entries.len()];
                let rows = entries.chunks_mut(row_len).zip(values.chunks_mut(limbs * row_len));
                for (rest, own) in rows {
                    for (number, limbs) in own.chunks_mut(row_len).enumerate().rev() {
                        take_limb(rest, limbs, number == 0);
                    }
                }
                Self { values, limbs, bits }
            },
        )
    }

    fn multiply<W: Word>(&self, cpu: &Cpu, matrix: &Matrix, first: usize, mut sinks: Vec<Sink>) {
        let Matrix { values, multipliers, row_len } = *matrix;
        let len = TASK_COLUMNS.min(multipliers.len() - first);
        let mut products = vec![[0; WEIGHT_ROWS]; sinks.len() * self.limbs];
        let (mut results, mut overflow) = (vec![[W::default(); TASK_COLUMNS]; sinks.len()], false);
        for column in (0..len).step_by(WEIGHT_ROWS) {
            // The last row stands in for those past it.
            let rows: [_; WEIGHT_ROWS] = std::array::from_fn(|k| first + (column + k).min(len - 1));
            let weights = rows.map(|row| &values[row * row_len..][..row_len]);
            cpu.isa.dot_products(&self.values, weights, &mut products);
            for (results, products) in results.iter_mut().zip(products.chunks_exact(self.limbs)) {
                for (k, row) in rows.into_iter().enumerate() {
                    let sum = join::<W>(products, k, &mut overflow);
                    results[column + k].add_product(sum, W::wrap(multipliers[row]), &mut overflow);
                }
            }
        }
        sinks.iter_mut().zip(&results).for_each(|(sink, row)| sink.write(&row[..len], overflow));
    }
}

/// Moves the lowest limb out of each entry. It is balanced, but the top one may be 2^(`LIMB_BITS` − 1).
#[inline(always)]
fn take_limb<W: Word>(rest: &mut [W], limbs: &mut [i16], is_top: bool) {
    const SPARE: u32 = i16::BITS - LIMB_BITS;
    for (rest, limb) in rest.iter_mut().zip(limbs) {
        let low = (*rest).into() as i16;
        *limb = if is_top { low } else { low << SPARE >> SPARE };
        *rest = W::wrap((*rest).into() - i128::from(*limb)) >> LIMB_BITS;
    }
}

/// Σ product · 2^(`LIMB_BITS` · limb), for one row of weights.
#[inline(always)]
fn join<W: Word>(products: &[[i64; WEIGHT_ROWS]], row: usize, overflow: &mut bool) -> W {
    products.iter().fold(W::default(), |higher, products| {
        let mut sum = W::wrap(products[row]);
        sum.add_product(higher, W::wrap(1 << LIMB_BITS), overflow);
        sum
    })
}
