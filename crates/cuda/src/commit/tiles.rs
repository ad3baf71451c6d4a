//! The tiles of one call, numbered through all its tensors.

use sworn_backend::Result;
use sworn_math::Tiling;

use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};
use crate::tensor::{TensorView, TileMapView, TileMaps};

#[derive(Clone, Copy)]
#[repr(C)]
struct TiledTensor {
    view: TensorView,
    first_tile: u32,
    signed_bits: u32,
    map: TileMapView,
}

/// The twin of `Tiles` in `commit/tiles.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TilesView {
    tensors: Pointer<TiledTensor>,
    tile_tensors: Pointer<u32>,
}

/// Integers that have the tiling's shape.
pub struct Integers<'a> {
    pub view: TensorView,
    pub signed_bits: u32,
    pub tiling: &'a Tiling,
}

/// What is known of a tile before it is read.
#[derive(Clone, Copy)]
pub struct Tile {
    pub number: u32,
    pub tile_bits: u32,
    pub signed_bits: u32,
    /// The mean for its tensor.
    pub entries: usize,
}

pub struct Tiles {
    pub all: Vec<Tile>,
    pub is_banded: bool,
    tensors: DeviceArray<TiledTensor>,
    tile_tensors: DeviceArray<u32>,
    /// The tensors point into these.
    _maps: TileMaps,
}

impl Tiles {
    pub fn new<'a>(cuda: &Cuda, integers: impl IntoIterator<Item = Integers<'a>>) -> Result<Self> {
        let (mut all, mut tensors, mut tile_tensors) = (Vec::new(), Vec::new(), Vec::new());
        let mut maps = TileMaps::default();
        for Integers { view, signed_bits, tiling } in integers {
            let (first_tile, count) = (all.len() as u32, tiling.tiles());
            let map = maps.make(cuda, tiling, &tiling.shape)?.view;
            let entries = tiling.shape.entries() / count.max(1);
            let tile = |number| Tile { number, tile_bits: map.tile_bits, signed_bits, entries };
            all.extend((first_tile..).take(count).map(tile));
            tile_tensors.resize(all.len(), tensors.len() as u32);
            tensors.push(TiledTensor { view, first_tile, signed_bits, map });
        }
        Ok(Self {
            all,
            is_banded: tensors.iter().any(|tensor| tensor.map.pairs.is_banded()),
            tensors: cuda.to_device(&tensors)?,
            tile_tensors: cuda.to_device(&tile_tensors)?,
            _maps: maps,
        })
    }

    pub fn view(&self) -> TilesView {
        TilesView { tensors: self.tensors.pointer(), tile_tensors: self.tile_tensors.pointer() }
    }
}

pub fn upload_numbers(cuda: &Cuda, tiles: &[Tile]) -> Result<DeviceArray<u32>> {
    cuda.to_device(&Vec::from_iter(tiles.iter().map(|tile| tile.number)))
}
