//! Sums of entry·generator from the table of multiples, over tiles that are cut into pieces so that
//! any job fills the device.

use std::ops::Range;

use sworn_backend::{COMMITMENT_SCRATCH_BYTES, Result};

use super::Point;
use super::generators::{Generators, Multiples};
use super::tiles::{Tile, Tiles, TilesView, upload_numbers};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, WARP};

const SUM: Kernel<Arguments> = Kernel::new("commit/pieces.cu", "sum_pieces");

/// A piece ends with doublings and a sum over its warp, which long pieces make negligible.
const PIECE_BITS: Range<u32> = 8..14;
/// Well over twice the warps that a multiprocessor runs at once.
const PIECES_PER_MULTIPROCESSOR: usize = 32;
const MOST_PIECES: usize = COMMITMENT_SCRATCH_BYTES / size_of::<Point>();

#[repr(C)]
struct Arguments {
    multiples: Multiples,
    tiles: TilesView,
    chosen: Pointer<u32>,
    sums: Pointer<Point>,
    piece_bits: u32,
}

pub struct Pieces {
    piece_bits: u32,
    /// As many as the longest tile has. A shorter tile's last pieces are empty.
    pub per_tile: usize,
}

impl Pieces {
    pub fn new(cuda: &Cuda, chosen: &[Tile]) -> Self {
        let entries: usize = chosen.iter().map(|tile| tile.entries).sum();
        let share = entries / (PIECES_PER_MULTIPROCESSOR * cuda.multiprocessors());
        let piece_bits = share.max(1).ilog2().clamp(PIECE_BITS.start, PIECE_BITS.end - 1);
        let tile_bits = chosen.iter().map(|tile| tile.tile_bits).fold(piece_bits, u32::max);
        Self { piece_bits, per_tile: 1 << (tile_bits - piece_bits) }
    }

    /// So many tiles' pieces fit the scratch memory.
    pub fn tiles_at_once(&self) -> usize {
        MOST_PIECES.div_ceil(self.per_tile)
    }

    /// The sums of the pieces of the `chosen` of the `tiles`, tile after tile.
    ///
    /// # Safety
    /// The integers must be alive, and each position with an entry must have a generator.
    pub unsafe fn sum(
        &self,
        cuda: &Cuda,
        generators: &Generators,
        tiles: &Tiles,
        chosen: &[Tile],
    ) -> Result<DeviceArray<Point>> {
        let numbers = upload_numbers(cuda, chosen)?;
        let sums = cuda.allocate(chosen.len() * self.per_tile)?;
        let arguments = Arguments {
            multiples: generators.multiples(),
            tiles: tiles.view(),
            chosen: numbers.pointer(),
            sums: sums.pointer(),
            piece_bits: self.piece_bits,
        };
        let grid = Grid::new(chosen.len(), WARP).times(self.per_tile, 1);
        // SAFETY: each block has a tile and a sum, and the caller vouches for the rest.
        unsafe { cuda.launch(&SUM.for_band(tiles.is_banded), grid, &arguments) }?;
        Ok(sums)
    }
}
