//! Sums of entry·generator over tiles, cut into pieces so that any job fills the device.

use std::ops::Range;

use sworn_backend::{COMMITMENT_SCRATCH_BYTES, Result};
use sworn_math::Tiling;

use super::Point;
use super::generators::{Generators, Multiples};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};
use crate::tensor::{TensorView, TileMapView, TileMaps};

const SUM: Kernel<Arguments> = Kernel::new("commit/pieces.cu", "sum_pieces");

/// A piece ends with doublings and a sum over its warp, which long pieces make negligible.
const PIECE_BITS: Range<u32> = 8..14;
/// Twice the warps that a multiprocessor runs at once.
const PIECES_PER_MULTIPROCESSOR: usize = 32;
const MOST_PIECES: usize = COMMITMENT_SCRATCH_BYTES / size_of::<Point>();

#[derive(Clone, Copy)]
#[repr(C)]
struct TiledTensor {
    view: TensorView,
    first_tile: u32,
    signed_bits: u32,
    map: TileMapView,
}

#[repr(C)]
struct Arguments {
    multiples: Multiples,
    tensors: Pointer<TiledTensor>,
    tile_tensors: Pointer<u32>,
    sums: Pointer<Point>,
    first_tile: u32,
    piece_bits: u32,
}

/// Integers that have the tiling's shape.
pub struct Integers<'a> {
    pub view: TensorView,
    pub signed_bits: u32,
    pub tiling: &'a Tiling,
}

pub struct Pieces {
    tensors: DeviceArray<TiledTensor>,
    tile_tensors: DeviceArray<u32>,
    piece_bits: u32,
    /// As many as the longest tile has. A shorter tile's last pieces are empty.
    pub per_tile: usize,
    is_banded: bool,
    /// The tensors point into these.
    _maps: TileMaps,
}

impl Pieces {
    pub fn new<'a>(cuda: &Cuda, integers: impl IntoIterator<Item = Integers<'a>>) -> Result<Self> {
        let (mut tensors, mut tile_tensors) = (Vec::new(), Vec::new());
        let (mut maps, mut entries, mut longest) = (TileMaps::default(), 0, 1usize);
        for (number, Integers { view, signed_bits, tiling }) in integers.into_iter().enumerate() {
            let (first_tile, map) =
                (tile_tensors.len() as u32, maps.make(cuda, tiling, &tiling.shape)?.view);
            tensors.push(TiledTensor { view, first_tile, signed_bits, map });
            tile_tensors.extend(std::iter::repeat_n(number as u32, tiling.tiles()));
            entries += tiling.shape.entries();
            longest = longest.max(1 << map.tile_bits);
        }
        let share = entries / (PIECES_PER_MULTIPROCESSOR * cuda.multiprocessors());
        let piece_bits = share.max(1).ilog2().clamp(PIECE_BITS.start, PIECE_BITS.end - 1);
        Ok(Self {
            tensors: cuda.to_device(&tensors)?,
            tile_tensors: cuda.to_device(&tile_tensors)?,
            piece_bits,
            per_tile: longest.div_ceil(1 << piece_bits),
            is_banded: tensors.iter().any(|tensor| tensor.map.pairs.is_banded()),
            _maps: maps,
        })
    }

    pub fn tiles(&self) -> usize {
        self.tile_tensors.len()
    }

    /// Runs of tiles whose pieces fit the scratch memory.
    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        let (tiles, most) = (self.tiles(), MOST_PIECES.div_ceil(self.per_tile));
        (0..tiles).step_by(most).map(move |start| start..tiles.min(start + most))
    }

    /// The sums of the pieces of `tiles`, tile after tile.
    ///
    /// # Safety
    /// The integers must be alive, and each position with an entry must have a generator.
    pub unsafe fn sum(
        &self,
        cuda: &Cuda,
        generators: &Generators,
        tiles: Range<usize>,
    ) -> Result<DeviceArray<Point>> {
        assert!(tiles.end <= self.tiles());
        let sums = cuda.allocate(tiles.len() * self.per_tile)?;
        let arguments = Arguments {
            multiples: generators.multiples(),
            tensors: self.tensors.pointer(),
            tile_tensors: self.tile_tensors.pointer(),
            sums: sums.pointer(),
            first_tile: tiles.start as u32,
            piece_bits: self.piece_bits,
        };
        let grid = Grid::new(tiles.len(), 32).times(self.per_tile, 1);
        // SAFETY: each block has a tile and a sum, and the caller vouches for the rest.
        unsafe { cuda.launch(&SUM.for_band(self.is_banded), grid, &arguments) }?;
        Ok(sums)
    }
}
