//! Cuts a tensor into boxes of a power-of-two size, with little padding.
//!
//! A tile is a commitment's row, and the dense part of a sumcheck's table. Devices see whole
//! tiles only, and tiles with no entry are never made, so cost follows a tensor's real size.

use crate::shape::grid;
use crate::{Index, Shape, in_memory, variables_for};

/// A tile has 2^`bits[a]` positions along axis a, numbered row-major. Tiles are numbered
/// row-major too, skipping those of pairs that have no entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub shape: Shape,
    pub bits: Vec<usize>,
}

impl Tiling {
    /// Tiles of 2^`tile_bits` positions, or one smaller tile if the tensor fits in it.
    ///
    /// The tile doubles along the last axis that keeps padding within 1/32, for the sake of long
    /// runs in memory, or else along the axis that pads least. Each way that the diagonal can cut
    /// a tile of pairs costs an opening a term, so such a tile is at most twice as wide for its
    /// height as the pairs are, with their sides rounded up to powers of two.
    pub fn new(shape: &Shape, tile_bits: usize) -> Self {
        let mut tiling = Self { shape: shape.clone(), bits: vec![0; shape.rank()] };
        let tolerated = shape.size() + shape.size() / 32;
        for _ in 0..tile_bits {
            let doubled = (0..shape.rank())
                .rev()
                .filter(|&axis| tiling.bits[axis] < variables_for(shape.dims[axis].len))
                .filter(|&axis| {
                    let is_column = shape.is_pairs() && axis + 1 == shape.rank();
                    let left =
                        |axis: usize| variables_for(shape.dims[axis].len) - tiling.bits[axis];
                    !is_column || left(axis) >= left(axis - 1)
                })
                .map(|axis| {
                    let mut doubled = tiling.clone();
                    doubled.bits[axis] += 1;
                    doubled
                })
                .min_by_key(|doubled| doubled.positions().max(tolerated));
            let Some(doubled) = doubled else { break };
            tiling = doubled;
        }
        tiling
    }

    /// Tiles of exactly 2^`tile_bits` positions: a small tensor's first axis is padded further.
    pub fn exact(shape: &Shape, tile_bits: usize) -> Self {
        let mut tiling = Self::new(shape, tile_bits);
        tiling.bits[0] += tile_bits - tiling.tile_bits();
        tiling
    }

    pub fn tile_bits(&self) -> usize {
        self.bits.iter().sum()
    }

    /// The number of tiles.
    pub fn count(&self) -> u64 {
        let product = |across: &[usize]| across.iter().map(|len| *len as u64).product::<u64>();
        match &self.tiles_across()[..] {
            [outer @ .., _, _] if self.shape.is_pairs() => product(outer) * self.count_in_matrix(),
            across => product(across),
        }
    }

    /// The [count](Self::count) of tiles that are [in memory](in_memory).
    pub fn tiles(&self) -> usize {
        in_memory(self.count())
    }

    /// The size with padding.
    pub fn positions(&self) -> u64 {
        self.count() << self.tile_bits()
    }

    /// Each tile's first entry.
    pub fn origins(&self) -> impl Iterator<Item = Index> {
        let (across, is_pairs) = (self.tiles_across(), self.shape.is_pairs());
        let fixed = across.len() - if is_pairs { 2 } else { 0 };
        grid(across[..fixed].to_vec()).flat_map(move |mut origin| {
            origin.iter_mut().zip(&self.bits).for_each(|(at, bits)| *at <<= bits);
            let in_matrix = is_pairs.then(|| self.corners()).into_iter().flatten();
            let in_matrix = in_matrix.map(move |corner| {
                let mut origin = origin;
                origin[fixed..][..2].copy_from_slice(&corner);
                origin
            });
            in_matrix.chain((!is_pairs).then_some(origin))
        })
    }

    /// The index at a position of a tile. It is padding if [`Shape::offset`] has no entry there.
    pub fn index(&self, origin: &Index, mut position: usize) -> Index {
        let mut index = *origin;
        for (axis, bits) in self.bits.iter().enumerate().rev() {
            index[axis] += position & ((1 << bits) - 1);
            position >>= bits;
        }
        index
    }

    /// How far a tile goes along each axis before the shape ends.
    pub fn extent(&self, origin: &Index) -> Index {
        let mut extent = Index::default();
        for (axis, dim) in self.shape.dims.iter().enumerate() {
            extent[axis] = (dim.len - origin[axis]).min(1 << self.bits[axis]);
        }
        extent
    }

    fn tiles_across(&self) -> Vec<usize> {
        self.shape
            .dims
            .iter()
            .zip(&self.bits)
            .map(|(dim, bits)| dim.len.div_ceil(1 << bits))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;

    fn pairs(heads: usize, rows: usize) -> Shape {
        Shape::new([(Axis(2), heads), (Axis::TOKEN, rows), (Axis::EARLIER, rows)])
    }

    #[test]
    fn tiles_cover_each_entry_once() {
        for shape in [pairs(3, 13), pairs(1, 1), Shape::new([(Axis::TOKEN, 5), (Axis(2), 12)])] {
            for tile_bits in 0..11 {
                let tiling = Tiling::exact(&shape, tile_bits);
                assert_eq!(tiling.origins().count(), tiling.tiles());
                let mut offsets = Vec::new();
                for origin in tiling.origins() {
                    let indices = (0..1 << tile_bits).map(|at| tiling.index(&origin, at));
                    offsets.extend(indices.filter_map(|index| shape.offset(&index)));
                }
                offsets.sort();
                assert_eq!(offsets, (0..shape.entries()).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn a_triangles_tiles_are_at_most_twice_as_wide_as_high() {
        for [rows, tile_bits, ..] in grid(vec![70, 14]) {
            let bits = Tiling::new(&pairs(3, 1 + 5 * rows), tile_bits).bits;
            assert!(bits[2] <= bits[1] + 1);
        }
    }

    #[test]
    fn awkward_sizes_are_padded_little() {
        let rows = |tokens, width| Shape::new([(Axis::TOKEN, tokens), (Axis(2), width)]);
        for (shape, bits) in [(rows(65, 768), 10), (rows(1023, 11008), 16), (pairs(12, 1023), 12)] {
            assert!(Tiling::new(&shape, bits).positions() * 100 <= shape.size() * 105);
        }
    }
}
