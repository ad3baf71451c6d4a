//! A fraction tree's leaves, as the small integers that they are made of.
//!
//! A leaf is p / q with q = m·base + c − β·y − s·at_zero, where s = [c = 0]. A real entry has
//! m = 1 and c = −x, and padding has m = p = y = 0 and c = 1.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use sworn_backend::{LeafColumn, Result};
use sworn_math::Scalar;

use super::Strips;
use super::columns::{Column, Constants, Needs, Part, SHORT, Tile};
use crate::field::{Affine, Residue};
use crate::pool::{Block, Pool};
use crate::simd::{Lanes, Single, prefetch_past};
use crate::{Cpu, parallel};

/// Signed words are multiplied with this added, and constant terms make up for it.
pub const BIAS: u64 = 1 << 33;
/// The x of padding, which is under [`SHORT`].
const NO_KEY: i32 = i32::MIN;
/// This many pairs of leaves are copied at a time.
const STRIP: usize = 256;
/// Pairs are asked for this many bytes before they are needed.
const AHEAD: usize = 512;

pub struct Keys<L> {
    pub columns: Arc<[Column]>,
    /// In the order of the lanes.
    pub tiles: Vec<Tile>,
    /// The pairs of leaves in a tile: position k of its lower half, and of its upper half.
    pub pairs: usize,
    pub beta: Scalar,
    groups: Vec<Group>,
    /// Each lane's, once for each run of groups that agree in them.
    constants: Vec<Vec<Constants>>,
    /// For each group and each part that it needs: the pairs, as the halves of a word.
    words: Block<L>,
}

struct Group {
    needs: Needs,
    constants: usize,
    start: usize,
}

/// One group's leaves. A part that it does not need is empty, and all are if it is long.
pub struct Pairs<'a, L> {
    pub needs: Needs,
    /// Which of the results of [`Keys::for_constants`] is the group's.
    pub constants: usize,
    parts: [&'a [L]; 3],
}

/// `m` is a mask.
#[derive(Clone, Copy)]
pub struct Leaf<L> {
    pub m: L,
    pub c: L,
    pub y: L,
    pub p: L,
}

impl<L: Lanes> Leaf<L> {
    /// A mask. Only zero is negative after a decrement and not before it.
    #[inline(always)]
    pub fn s(&self) -> L {
        let less = self.c - L::splat(1);
        (less & (less ^ self.c)).shift_right_signed(63)
    }
}

impl<L: Lanes> Keys<L> {
    pub fn new(cpu: &Cpu, leaves: &[LeafColumn<Cpu>], beta: Scalar) -> Result<Self> {
        let columns: Arc<[_]> = leaves.iter().map(|own| Column::new(cpu.isa, own)).collect();
        let origins = leaves
            .iter()
            .enumerate()
            .flat_map(|(column, own)| own.tiling.origins().map(move |origin| (column, origin)));
        let pairs = 1 << (leaves[0].tiling.tile_bits() - 1);
        let tiles = origins.enumerate().map(|(number, (column, origin))| {
            let is_unused = pairs > 1 && columns[column].is_unused(&origin, 2 * pairs);
            Tile { number, column, origin, is_unused }
        });
        let mut tiles: Vec<_> = tiles.collect();
        tiles.sort_by_key(|tile| (tile.is_unused, columns[tile.column].needs));
        Self::of_tiles(&cpu.pool, columns, tiles, pairs, beta)
    }

    /// Some of the same tiles.
    pub fn with_tiles(&self, pool: &Pool, tiles: Vec<Tile>) -> Result<Self> {
        Self::of_tiles(pool, Arc::clone(&self.columns), tiles, self.pairs, self.beta)
    }

    fn of_tiles(
        pool: &Pool,
        columns: Arc<[Column]>,
        tiles: Vec<Tile>,
        pairs: usize,
        beta: Scalar,
    ) -> Result<Self> {
        let (mut groups, mut constants, mut len) = (Vec::new(), Vec::<Vec<_>>::new(), 0);
        for tiles in tiles.chunks(L::WIDTH) {
            let own = || tiles.iter().map(|tile| &columns[tile.column]);
            let lanes = || own().map(|column| &column.constants);
            if constants.last().is_none_or(|last| !last.iter().eq(lanes())) {
                constants.push(lanes().copied().collect());
            }
            let needs = own().map(|column| column.needs).fold(Needs::default(), Needs::union);
            groups.push(Group { needs, constants: constants.len() - 1, start: len });
            len += parts(needs).count() * pairs.max(L::WIDTH);
        }

        let mut words = pool.take(len)?;
        let parts = groups.iter().zip(tiles.chunks(L::WIDTH));
        let parts = parts
            .flat_map(|(group, tiles)| self::parts(group.needs).map(move |part| (part, tiles)));
        let (workers, tasks) = (
            parallel::workers_for(len * L::WIDTH),
            parts.zip(words.chunks_mut(pairs.max(L::WIDTH))),
        );
        parallel::fold(workers, tasks, Strips::new, |strips, ((part, tiles), words)| {
            copy(&columns, tiles, part, pairs, strips, words);
        });
        Ok(Self { columns, tiles, pairs, beta, groups, constants, words })
    }

    /// The groups that have a tile in use, and the rest.
    pub fn groups_by_use(&self) -> [Range<usize>; 2] {
        let used = self.tiles.partition_point(|tile| !tile.is_unused).div_ceil(L::WIDTH);
        [0..used, used..self.groups.len()]
    }

    #[inline(always)]
    pub fn of_group(&self, group: usize) -> Pairs<'_, L> {
        let Group { needs, constants, mut start } = self.groups[group];
        let mut own: [&[L]; 3] = [&[]; 3];
        for part in parts(needs) {
            own[part as usize] = &self.words[start..][..self.pairs];
            start += self.pairs.max(L::WIDTH);
        }
        Pairs { needs, constants, parts: own }
    }

    /// Integers that depend on a column's constants, for each run of groups.
    pub fn for_constants<const N: usize>(
        &self,
        integers: impl Fn(&Constants) -> [Scalar; N],
    ) -> Vec<[Residue<L>; N]> {
        let mut known = HashMap::new();
        let mut of = |own: &Constants| -> [Residue<Single>; N] {
            *known.entry(*own).or_insert_with(|| integers(own).map(Residue::integer))
        };
        let all = self.constants.iter().map(|constants| {
            let lanes: Vec<_> = constants.iter().map(&mut of).collect();
            std::array::from_fn(|k| Residue::gather(lanes.iter().map(|own| own[k])))
        });
        all.collect()
    }

    /// Likewise, for the factors and then the constant of a function of small words.
    pub fn affine<const N: usize, const STEPS: usize, const TERMS: usize>(
        &self,
        terms: impl Fn(&Constants) -> [Scalar; TERMS],
    ) -> Vec<Affine<L, N, STEPS>> {
        const { assert!(TERMS == N + 1) };
        self.for_constants(terms).iter().map(|terms| Affine::new(terms)).collect()
    }

    /// The integer that `entry` makes of each lane's pairs, whose leaves it can ask for as
    /// `[p, q]`. This is the slow way, for long groups.
    pub fn of_long(
        &self,
        group: usize,
        entry: impl Fn(&dyn Fn(usize) -> [[Scalar; 2]; 2]) -> Scalar,
    ) -> Residue<L> {
        Residue::gather(self.tiles[group * L::WIDTH..].iter().map(
            |Tile { column, origin, .. }| {
                let leaf = |at| self.columns[*column].leaf(origin, at, self.beta);
                Residue::integer(entry(&|at| [leaf(at), leaf(at + self.pairs)]))
            },
        ))
    }
}

#[inline(always)]
fn parts(needs: Needs) -> impl Iterator<Item = Part> {
    let all = [(Part::X, true), (Part::Y, needs.has_y), (Part::Counts, needs.has_counts)];
    all.into_iter().filter(move |(_, is_used)| *is_used && !needs.is_long).map(|(part, _)| part)
}

fn copy<L: Lanes>(
    columns: &[Column],
    tiles: &[Tile],
    part: Part,
    pairs: usize,
    strips: &mut Strips<L, STRIP>,
    words: &mut [L],
) {
    let (padding, len) = (if matches!(part, Part::X) { NO_KEY } else { 0 }, pairs.min(STRIP));
    let [lower, upper] = &mut [[0; STRIP]; 2];
    L::run(
        #[inline(always)]
        || {
            for (words, start) in words.chunks_mut(STRIP).zip((0..).step_by(STRIP)) {
                for (lane, Tile { column, origin, .. }) in tiles.iter().enumerate() {
                    columns[*column].read(part, origin, start, padding, &mut lower[..len]);
                    columns[*column].read(part, origin, start + pairs, padding, &mut upper[..len]);
                    for (word, (lower, upper)) in
                        strips.lane(lane, len).iter_mut().zip(lower.iter().zip(&*upper))
                    {
                        *word = pair(*lower, *upper);
                    }
                }
                // Lanes with no tile are multiplied too, so their words must be in bounds.
                (tiles.len()..L::WIDTH)
                    .for_each(|lane| strips.lane(lane, len).fill(pair(padding, padding)));
                strips.interleave(0, words);
            }
        },
    );
}

#[inline(always)]
fn pair(lower: i32, upper: i32) -> i64 {
    i64::from(upper) << 32 | i64::from(lower as u32)
}

impl<L: Lanes> Pairs<'_, L> {
    /// The lower leaf for side 0, and the upper for side 1.
    #[inline(always)]
    pub fn leaf(&self, at: usize, side: usize) -> Leaf<L> {
        let [xs, ys, counts] = self.parts;
        let (zero, spare) = (L::zero(), 32 - 32 * side as u32);
        prefetch_past(&xs[at], AHEAD);
        let x = xs[at].shift_left(spare).shift_right_signed(32);
        let m = (L::splat((SHORT.low - 1) as u64) - x).shift_right_signed(63);
        let y = if ys.is_empty() { zero } else { ys[at].shift_left(spare).shift_right_signed(32) };
        let count =
            if counts.is_empty() { m } else { counts[at].shift_left(spare).shift_right_signed(32) };
        Leaf { m, c: L::select(m, zero - x, L::splat(1)), y, p: zero - count }
    }
}
