//! Finds the entries that a tile's positions stand for.

use std::ops::Range;

use sworn_math::{Cut, Index, Shape, Tiling};

use super::Strides;

/// `len` entries from `offset` on, `stride` apart, that belong in a buffer from `at` on.
#[derive(Clone, Copy)]
pub struct Run {
    pub at: usize,
    pub offset: usize,
    pub stride: usize,
    pub len: usize,
}

pub struct TileMap {
    /// For each axis: its length, and its bits' number and place in a position.
    axes: Vec<(usize, usize, usize)>,
    strides: Strides,
    tiling: Tiling,
    is_pairs: bool,
}

/// Tiles with equal outlines have their padding in the same positions.
#[derive(PartialEq, Eq, Hash)]
pub struct Outline {
    bits: Vec<usize>,
    extent: Index,
    cut: Cut,
}

impl TileMap {
    /// `stored` has the tiling's axes, in any order.
    pub fn new(tiling: &Tiling, stored: &Shape) -> Self {
        let (shape, mut place) = (&tiling.shape, tiling.tile_bits());
        let axes = shape.dims.iter().zip(&tiling.bits).map(|(dim, &bits)| {
            place -= bits;
            (dim.len, bits, place)
        });
        let (axes, strides) = (axes.collect(), Strides::new(stored, &shape.dims));
        Self { axes, strides, tiling: tiling.clone(), is_pairs: shape.is_pairs() }
    }

    /// The real entries at some positions of a tile, which are counted from the first of them.
    #[inline]
    pub fn runs(&self, origin: &Index, positions: Range<usize>) -> impl Iterator<Item = Run> {
        let (&(last_len, last_bits, _), outer) =
            self.axes.split_last().unwrap_or((&(1, 0, 0), &[]));
        let lines = positions.start >> last_bits..positions.end.div_ceil(1 << last_bits);
        lines.filter_map(move |line| {
            let start = positions.start.max(line << last_bits);
            let end = positions.end.min((line + 1) << last_bits);
            let (mut index, last) = (*origin, outer.len());
            for (at, &(len, bits, place)) in index.iter_mut().zip(outer) {
                *at += start >> place & ((1 << bits) - 1);
                if *at >= len {
                    return None;
                }
            }
            let column = index[last] + start - (line << last_bits);
            let whole =
                if self.is_pairs { self.tiling.shape.reach(index[last - 1]) } else { 0..last_len };
            index[last] = column.max(whole.start);
            let len = whole.end.min(column + end - start).saturating_sub(index[last]);
            (len > 0).then(|| Run {
                at: start - positions.start + (index[last] - column),
                offset: self.strides.offset(&index),
                stride: self.strides.along(last),
                len,
            })
        })
    }

    /// A tile with no padding has none.
    pub fn outline(&self, origin: &Index) -> Option<Outline> {
        let (bits, extent) = (&self.tiling.bits, self.tiling.extent(origin));
        let cut = self.tiling.cut(origin);
        let is_full = cut.is_whole() && bits.iter().zip(extent).all(|(bits, len)| len == 1 << bits);
        (!is_full).then(|| Outline { bits: bits.clone(), extent, cut })
    }
}
