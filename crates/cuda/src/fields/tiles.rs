//! Weighted sums of tiles: the combination of committed rows that an opening needs.

use sworn_backend::{Result, Tensor};
use sworn_math::{MAX_RANK, Scalar, Shape, Tiling};

use super::Fields;
use super::weighted::{Alike, Format, Job, Place, Start, Term, WeightedSums};
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer};
use crate::tensor::{TileMapView, TileMaps, is_ragged};

const LIST: Kernel<TileSum> = Kernel::new("fields/tiles.cu", "list_tiles");

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Stacked {
    factor: Scalar,
    start: Start,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Chosen {
    weight: Scalar,
    number: usize,
}

#[repr(C)]
struct TileSum {
    map: TileMapView,
    format: Format,
    tensors: Pointer<Stacked>,
    tiles: Pointer<Chosen>,
    places: Pointer<Place>,
    terms: Pointer<Term>,
    tile_count: u32,
    term_count: u32,
    guards: u32,
}

impl Cuda {
    pub(crate) fn sum_tiles(
        &self,
        tensors: &[(Scalar, &Tensor<Self>)],
        tiling: &Tiling,
        tiles: &[(usize, Scalar)],
        row: &Shape,
    ) -> Result<Fields> {
        assert!(tiling.tile_bits() + MAX_RANK <= 32, "a position and its guards fit in a word");
        let positions = 1 << tiling.tile_bits();
        assert!(positions <= row.entries(), "a tile fits in the row");
        let mut maps = TileMaps::default();
        let map = maps.make(self, tiling, &tiling.shape)?.view;
        let guards = map.bits.iter().fold(0, |guards, bits| (guards << 1 | 1) << bits);
        let of_tiles = || tiles.iter().map(|(_, weight)| weight).sum::<Scalar>();
        let side_by_side = side_by_side(tiling, tiles);
        let chosen = |&(number, weight)| Chosen { weight, number };
        let tiles = self.to_device(&tiles.iter().map(chosen).collect::<Vec<_>>())?;

        let buffer = self.zeros(row.entries())?;
        for Alike { storage, format, numbers } in Alike::among(tensors.iter().map(|(_, x)| *x)) {
            let stack =
                |at: usize| Stacked { factor: tensors[at].0, start: Start::of(tensors[at].1) };
            let stack: Vec<_> = numbers.into_iter().map(stack).collect();
            let of_stack = stack.iter().map(|tensor| tensor.factor).sum::<Scalar>();
            let stack = self.to_device(&stack)?;
            let (places, terms) =
                (self.allocate(positions)?, self.allocate(stack.len() * tiles.len())?);
            let list = TileSum {
                map,
                format,
                tensors: stack.pointer(),
                tiles: tiles.pointer(),
                places: places.pointer(),
                terms: terms.pointer(),
                tile_count: tiles.len() as u32,
                term_count: terms.len() as u32,
                guards,
            };
            let grid = Grid::covering(positions.max(terms.len()), 128);
            let sums = WeightedSums {
                storage,
                places,
                terms,
                total_weight: &|| of_tiles() * of_stack,
                needed: None,
                pairs: map.pairs,
                run: format.run_within(storage, side_by_side),
                guards,
                accumulates: true,
            };
            // SAFETY: the tensors have the tiling's shape, the places mark padding, and the row
            // holds a tile.
            unsafe {
                self.launch(&LIST, grid, &list)?;
                sums.launch(self, &[Job { tensor: Start::default(), results: buffer.pointer() }])?;
            }
        }
        Ok(Fields { shape: row.clone(), buffer })
    }
}

/// In each of these tiles, a run of positions whose length is a power of two that divides this has
/// neighbouring entries, or none.
fn side_by_side(tiling: &Tiling, tiles: &[(usize, Scalar)]) -> usize {
    let Some((dim, bits)) = tiling.shape.dims.last().zip(tiling.bits.last()) else { return 1 };
    if !tiling.shape.is_pairs() {
        return dim.len | 1 << bits;
    }
    let origins: Vec<_> = tiling.origins().take(tiling.matrix_tiles()).collect();
    let has_whole_rows = |(tile, _): &(usize, _)| {
        let origin = &origins[tile % origins.len()];
        tiling.extent(origin)[tiling.bits.len() - 1] == 1 << bits && tiling.cut(origin).is_whole()
    };
    if is_ragged(&tiling.shape) && tiles.iter().all(has_whole_rows) { 1 << bits } else { 1 }
}
