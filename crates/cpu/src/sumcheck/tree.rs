//! Builds a fraction tree, and hands out its levels.
//!
//! A level is stored as the table of its sumcheck, with rows p_0, q_1, q_0, p_1, so that folding
//! works in place. The leaves and the level above them are not stored at all.

use std::sync::Arc;

use ark_ff::Field;
use bytemuck::Zeroable;
use sworn_backend::{LeafColumn, Result, RoundSums};
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::keys::Keys;
use super::leaves::LeafRounds;
use super::nodes::Nodes;
use super::round::Wanted;
use super::rows::{AHEAD, Row, summand};
use super::table::{Rows, Table};
use super::{PIECE, Rounds};
use crate::field::{INTEGER_SCALE, Product};
use crate::pool::{Block, Pool};
use crate::simd::{Lanes, prefetch_past};
use crate::{Cpu, parallel};

/// The columns of p and q, for a node in the lower and in the upper half of its level.
pub const LOWER: [usize; 2] = [0, 2];
pub const UPPER: [usize; 2] = [3, 1];

/// A tree, whatever its lanes.
pub trait Levels {
    fn next(&mut self, lambda: Scalar, tile_weights: &[Scalar]) -> Result<Box<dyn Rounds>>;
}

struct Tree<L: Lanes> {
    pool: Pool,
    keys: Arc<Keys<L>>,
    /// Those above the leaves that are left, the lowest first.
    levels: Vec<Level<L>>,
}

struct Level<L: Lanes> {
    rows: Rows<L, 4>,
    /// The rows of a tile.
    len: usize,
    /// How many times what the residues stand for p and q are.
    scale: Scalar,
}

/// Each tile's `[p, q]`.
type Roots = Vec<[Scalar; 2]>;

pub fn fraction_tree<L: Lanes>(
    cpu: &Cpu,
    columns: &[LeafColumn<Cpu>],
    beta: Scalar,
) -> Result<(Box<dyn Levels>, Roots)> {
    let keys = Arc::new(Keys::<L>::new(cpu, columns, beta)?);
    let (mut levels, mut nodes) = (Vec::new(), Some(Nodes::new(Arc::clone(&keys))));
    if let Some(nodes) = nodes.take_if(|_| keys.pairs > 1) {
        let rows = Rows::Unmade(Box::new(nodes));
        levels.push(Level { rows, len: keys.pairs / 2, scale: INTEGER_SCALE });
    }
    while let Some(level) = levels.last().filter(|level| level.len > 1) {
        levels.push(level.above(&cpu.pool, keys.groups())?);
    }

    let scale = levels.last().map_or(INTEGER_SCALE, |top| top.scale.square());
    let mut roots = vec![[ZERO; 2]; keys.tiles.len()];
    let (mut lanes, [mut root, mut scratch]) = (vec![ZERO; L::WIDTH], [[Row::<L, 4>::zeroed()]; 2]);
    for (group, tiles) in keys.tiles.chunks(L::WIDTH).enumerate() {
        if let Some(top) = levels.last() {
            add_halves(top.read(group, 0, &mut scratch), &mut root, LOWER);
        } else if let Some(nodes) = &nodes {
            nodes.write(group, 0, &mut root, LOWER);
        }
        for (part, column) in LOWER.into_iter().enumerate() {
            root[0][column].export(&scale, &mut lanes);
            tiles.iter().zip(&lanes).for_each(|(tile, own)| roots[tile.number][part] = *own);
        }
    }
    Ok((Box::new(Tree { pool: cpu.pool.clone(), keys, levels }), roots))
}

impl<L: Lanes> Level<L> {
    /// As many rows as `scratch` has.
    fn read<'a>(
        &'a self,
        group: usize,
        start: usize,
        scratch: &'a mut [Row<L, 4>],
    ) -> &'a [Row<L, 4>] {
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
        let mut rows: Block<Row<L, 4>> = pool.take(groups * len)?;
        let workers = parallel::workers_for(rows.len() * 6 * L::PRODUCT_NANOS);
        let tasks = rows.chunks_mut(4 * PIECE).zip((0..).step_by(4 * PIECE));
        let scratch = || vec![Row::<L, 4>::zeroed(); piece];
        parallel::fold(workers, tasks, scratch, |scratch, (rows, first)| {
            for (rows, at) in rows.chunks_mut(piece).zip((first..).step_by(piece)) {
                add_halves(self.read(at / len, at % len, scratch), rows, LOWER);
                add_halves(self.read(at / len, at % len + len, scratch), rows, UPPER);
            }
        });
        Ok(Self { rows: Rows::Stored(rows), len, scale: self.scale.square() })
    }
}

/// Writes the sum of each row's two fractions to two columns of a row above.
fn add_halves<L: Lanes>(rows: &[Row<L, 4>], above: &mut [Row<L, 4>], [p, q]: [usize; 2]) {
    L::run(
        #[inline(always)]
        || {
            for (row, above) in rows.iter().zip(above) {
                prefetch_past(row, AHEAD);
                prefetch_past(&above[p], 2 * AHEAD);
                prefetch_past(&above[q], 2 * AHEAD);
                let products = [summand(row), Product::of(&row[1], &row[2])];
                [above[p], above[q]] = Product::reduce_both(products);
            }
        },
    );
}

impl<L: Lanes> Levels for Tree<L> {
    fn next(&mut self, lambda: Scalar, tile_weights: &[Scalar]) -> Result<Box<dyn Rounds>> {
        let keys = Arc::clone(&self.keys);
        let weights: Vec<_> = keys.tiles.iter().map(|tile| tile_weights[tile.number]).collect();
        let Some(Level { rows, len, scale }) = self.levels.pop() else {
            return Ok(Box::new(LeafRounds::<L>::new(&self.pool, keys, lambda, &weights)?));
        };
        let mut table = Table::new(&self.pool, rows, len, &weights);
        table.lambda = Some(lambda);
        Ok(Box::new(LevelRounds { keys, table, scale }))
    }
}

struct LevelRounds<L: Lanes> {
    keys: Arc<Keys<L>>,
    table: Table<L, 4>,
    scale: Scalar,
}

impl<L: Lanes> Rounds for LevelRounds<L> {
    fn round(&mut self, challenge: Option<Scalar>, point: &[Scalar]) -> Result<RoundSums> {
        let (sums, scale) =
            (self.table.round(challenge, point, Wanted::AtZero)?, self.scale.square());
        Ok(RoundSums { at_zero: sums.at_zero * scale, quadratic: sums.quadratic * scale, ..sums })
    }

    fn first_quadratic(&mut self, point: &[Scalar]) -> Result<Scalar> {
        Ok(self.table.round(None, point, Wanted::Nowhere)?.quadratic * self.scale.square())
    }

    fn finish(self: Box<Self>, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        let columns = self.table.finish(challenge, self.scale)?.map(|lanes| {
            let mut column = vec![ZERO; self.keys.tiles.len()];
            self.keys.tiles.iter().zip(lanes).for_each(|(tile, end)| column[tile.number] = end);
            column
        });
        Ok(columns.into())
    }
}
