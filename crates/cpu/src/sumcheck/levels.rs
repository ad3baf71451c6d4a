//! Builds the levels of some groups of a fraction tree's tiles.
//!
//! A level is stored as the table of its sumcheck, so that folding works in place. Its rows are
//! p_0, q_1, q_0, p_1, or just q_0, q_1 for tiles where every p is zero. The leaves and the level
//! above them are not stored at all.

use std::ops::Range;
use std::sync::Arc;

use ark_ff::Field;
use bytemuck::Zeroable;
use sworn_backend::Result;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::PIECE;
use super::keys::Keys;
use super::nodes::Nodes;
use super::rows::{AHEAD, Row, columns_of_half, summand};
use super::table::Rows;
use crate::field::{INTEGER_SCALE, Product};
use crate::parallel;
use crate::pool::{Block, Pool};
use crate::simd::{Lanes, prefetch_past};

pub struct Level<L: Lanes, const C: usize> {
    pub rows: Rows<L, C>,
    /// The rows of a tile.
    pub len: usize,
    /// How many times what the residues stand for p and q are.
    pub scale: Scalar,
}

/// The levels above the leaves, the lowest first. It writes each tile's `[p, q]` to `roots`.
pub fn build<L: Lanes, const C: usize>(
    pool: &Pool,
    keys: &Arc<Keys<L>>,
    groups: Range<usize>,
    roots: &mut [[Scalar; 2]],
) -> Result<Vec<Level<L, C>>> {
    let mut levels = Vec::<Level<L, C>>::new();
    if groups.is_empty() {
        return Ok(levels);
    }
    let mut nodes = Some(Nodes::new(Arc::clone(keys), groups.start));
    if let Some(nodes) = nodes.take_if(|_| keys.pairs > 1) {
        let rows = Rows::Unmade(Box::new(nodes));
        levels.push(Level { rows, len: keys.pairs / 2, scale: INTEGER_SCALE });
    }
    while let Some(level) = levels.last().filter(|level| level.len > 1) {
        levels.push(level.above(pool, groups.len())?);
    }

    let scale = levels.last().map_or(INTEGER_SCALE, |top| top.scale.square());
    let (mut lanes, [mut root, mut scratch]) = (vec![ZERO; L::WIDTH], [[Row::<L, C>::zeroed()]; 2]);
    let tiles = keys.tiles.chunks(L::WIDTH).skip(groups.start).take(groups.len());
    for (group, tiles) in tiles.enumerate() {
        if let Some(top) = levels.last() {
            add_halves([top.read(group, 0, &mut scratch); 2], &mut root);
        } else if let Some(nodes) = &nodes {
            nodes.write(group, 0, &mut root, 0);
        }
        let (p, q) = columns_of_half::<C>(0);
        for (part, column) in p.map(|p| (0, p)).into_iter().chain([(1, q)]) {
            root[0][column].export(&scale, &mut lanes);
            tiles.iter().zip(&lanes).for_each(|(tile, own)| roots[tile.number][part] = *own);
        }
    }
    Ok(levels)
}

impl<L: Lanes, const C: usize> Level<L, C> {
    /// As many rows as `scratch` has.
    fn read<'a>(
        &'a self,
        group: usize,
        start: usize,
        scratch: &'a mut [Row<L, C>],
    ) -> &'a [Row<L, C>] {
        match &self.rows {
            Rows::Stored(rows) => &rows[group * self.len + start..][..scratch.len()],
            Rows::Unmade(source) => {
                source.fill(group, start, scratch);
                scratch
            }
        }
    }

    fn above(&self, pool: &Pool, groups: usize) -> Result<Self> {
        let grain = match &self.rows {
            Rows::Unmade(source) => source.grain(),
            Rows::Stored(_) => PIECE,
        };
        let (len, piece) = (self.len / 2, grain.min(self.len / 2));
        let mut rows: Block<Row<L, C>> = pool.take(groups * len)?;
        let workers = parallel::workers_for(rows.len() * 3 * C / 2 * L::PRODUCT_NANOS);
        let tasks = rows.chunks_mut(4 * PIECE).zip((0..).step_by(4 * PIECE));
        let scratch = || [(); 2].map(|()| vec![Row::<L, C>::zeroed(); piece]);
        parallel::fold(workers, tasks, scratch, |[lower, upper], (rows, first)| {
            for (rows, at) in rows.chunks_mut(piece).zip((first..).step_by(piece)) {
                let (group, start) = (at / len, at % len);
                let below = [self.read(group, start, lower), self.read(group, start + len, upper)];
                add_halves(below, rows);
            }
        });
        Ok(Self { rows: Rows::Stored(rows), len, scale: self.scale.square() })
    }
}

/// A row above gets the sum of a lower row's two fractions, and that of an upper row's.
fn add_halves<L: Lanes, const C: usize>(below: [&[Row<L, C>]; 2], above: &mut [Row<L, C>]) {
    L::run(
        #[inline(always)]
        || {
            for (at, above) in above.iter_mut().enumerate() {
                prefetch_past(above, 2 * AHEAD);
                prefetch_past(&below[0][at], AHEAD);
                prefetch_past(&below[1][at], AHEAD);
                if C == 2 {
                    let products = [summand(&below[0][at]), summand(&below[1][at])];
                    [above[0], above[1]] = Product::reduce_both(products);
                    continue;
                }
                for (half, rows) in below.into_iter().enumerate() {
                    let (row, (Some(p), q)) = (&rows[at], columns_of_half::<C>(half)) else {
                        continue;
                    };
                    let products = [summand(row), Product::of(&row[1], &row[C - 2])];
                    [above[p], above[q]] = Product::reduce_both(products);
                }
            }
        },
    );
}
