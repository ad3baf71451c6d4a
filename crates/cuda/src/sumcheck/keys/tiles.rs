//! Sorts a tree's tiles by the kernels that can read them: the twins of `sumcheck/keys/reader.cuh`.

use std::collections::HashMap;

use sworn_backend::{LeafColumn, Result, Tensor};
use sworn_math::field::ZERO;
use sworn_math::{Scalar, Tiling};

use super::forms::Leaf;
use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};
use crate::tensor::{Storage, TensorView, TileMap, TileMapView};

/// The fourth round above the leaves must have an item for each thread of a block.
const LEAST_TILE_BITS: usize = 13;
/// The sum of two keys fits a word.
const KEY_BITS: u32 = 31;
/// The product of two has six bytes, and that of four has three words.
const RANGE_KEY_BITS: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Full tiles with no y and no flag.
    Ranges,
    /// Other full tiles.
    Lookups,
    Padded,
}

const KINDS: [Kind; 3] = [Kind::Ranges, Kind::Lookups, Kind::Padded];

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct KeyTensor {
    data: Pointer<u8>,
    storage: Storage,
    lowest: i32,
}

impl KeyTensor {
    fn new(tensor: &Tensor<Cuda>) -> Option<Self> {
        let TensorView { data, storage, .. } = TensorView::of(tensor);
        let lowest = tensor.bounds.low.try_into().ok()?;
        (key_bits(tensor) <= KEY_BITS && storage <= Storage::I32).then_some(Self {
            data,
            storage,
            lowest,
        })
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Source {
    map: TileMapView,
    x: KeyTensor,
    y: KeyTensor,
    first_tile: u32,
    flagged_key: u32,
    leaf: u32,
    x_bits: u32,
}

impl Source {
    /// With the kind of its full tiles, if the column's leaves are keys.
    fn new(column: &LeafColumn<Cuda>, map: &TileMap) -> Option<(Self, Kind)> {
        let is_short = u32::try_from(column.tiling.shape.entries()).is_ok();
        let tensor = column.x.filter(|_| is_short && column.counts.is_none())?;
        let x = KeyTensor::new(tensor)?;
        let y = column.y.map_or(Some(KeyTensor::default()), KeyTensor::new)?;
        let has_flags = column.at_zero != ZERO && tensor.bounds.contains(0);
        let flagged_key = if has_flags { x.lowest.unsigned_abs() } else { u32::MAX };
        let x_bits = key_bits(tensor);
        let is_range = column.y.is_none() && !has_flags && x_bits <= RANGE_KEY_BITS;
        let source = Self { map: map.view, x, y, first_tile: 0, flagged_key, leaf: 0, x_bits };
        Some((source, if is_range { Kind::Ranges } else { Kind::Lookups }))
    }
}

/// The twin of `KeyTiles`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KeyTilesView {
    sources: Pointer<Source>,
    tiles: Pointer<u32>,
    tile_sources: Pointer<u32>,
}

/// The tiles of one kind.
pub struct Group {
    pub kind: Kind,
    pub tiles: Vec<u32>,
    pub on_device: DeviceArray<u32>,
    tile_sources: DeviceArray<u32>,
    pub is_banded: bool,
}

pub struct KeyTiles {
    sources: DeviceArray<Source>,
    /// Neighbouring columns with equal leaves share one.
    pub(super) leaves: Vec<Leaf>,
    /// None is empty.
    pub(super) groups: Vec<Group>,
    /// Whether each of the tree's columns has its tiles in the groups.
    pub has_column: Vec<bool>,
    /// The tiles of no group.
    pub others: DeviceArray<u32>,
    /// All tiles but those of ranges.
    pub(super) with_stored_parents: DeviceArray<u32>,
    _held: (Vec<Tensor<Cuda>>, Vec<TileMap>),
}

impl KeyTiles {
    /// `maps` has each column's. None if no tile is of keys.
    pub fn new(
        cuda: &Cuda,
        columns: &[LeafColumn<Cuda>],
        maps: Vec<TileMap>,
        beta: Scalar,
    ) -> Result<Option<Self>> {
        if columns[0].tiling.tile_bits() < LEAST_TILE_BITS {
            return Ok(None);
        }
        let (mut sources, mut leaves, mut fullness) = (Vec::new(), Vec::new(), HashMap::new());
        // For each tile of keys: its kind and its source.
        let mut sorted: Vec<Option<(Kind, u32)>> = Vec::new();
        let mut has_column = Vec::new();
        for (column, map) in columns.iter().zip(&maps) {
            let own = Source::new(column, map);
            has_column.push(own.is_some());
            let Some((source, kind)) = own else {
                sorted.extend(std::iter::repeat_n(None, column.tiling.tiles()));
                continue;
            };
            let leaf = Leaf::new(column, beta, [source.x.lowest, source.y.lowest]);
            if leaves.last() != Some(&leaf) {
                leaves.push(leaf);
            }
            let (number, first_tile) = (sources.len() as u32, sorted.len() as u32);
            sources.push(Source { first_tile, leaf: leaves.len() as u32 - 1, ..source });
            let are_full = fullness.entry(column.tiling).or_insert_with(|| are_full(column.tiling));
            let kinds = are_full.iter().map(|&is_full| if is_full { kind } else { Kind::Padded });
            sorted.extend(kinds.map(|kind| Some((kind, number))));
        }
        if sources.is_empty() {
            return Ok(None);
        }

        let tiles_of = |is_wanted: &dyn Fn(Option<Kind>) -> bool| {
            let wanted = (0..).zip(&sorted).filter(|(_, own)| is_wanted(own.map(|own| own.0)));
            Vec::<u32>::from_iter(wanted.map(|(tile, _)| tile))
        };
        let mut groups = Vec::new();
        for kind in KINDS {
            let tiles = tiles_of(&|own| own == Some(kind));
            if tiles.is_empty() {
                continue;
            }
            let own = Vec::from_iter(tiles.iter().filter_map(|at| Some(sorted[*at as usize]?.1)));
            let is_banded = own.iter().any(|at| sources[*at as usize].map.pairs.is_banded());
            let (on_device, tile_sources) = (cuda.to_device(&tiles)?, cuda.to_device(&own)?);
            groups.push(Group { kind, tiles, on_device, tile_sources, is_banded });
        }
        let tensors = columns.iter().flat_map(|column| [column.x, column.y]).flatten().cloned();
        Ok(Some(Self {
            sources: cuda.to_device(&sources)?,
            leaves,
            groups,
            has_column,
            others: cuda.to_device(&tiles_of(&|kind| kind.is_none()))?,
            with_stored_parents: cuda.to_device(&tiles_of(&|kind| kind != Some(Kind::Ranges)))?,
            _held: (tensors.collect(), maps),
        }))
    }

    pub(super) fn view(&self, group: &Group) -> KeyTilesView {
        KeyTilesView {
            sources: self.sources.pointer(),
            tiles: group.on_device.pointer(),
            tile_sources: group.tile_sources.pointer(),
        }
    }
}

fn key_bits(tensor: &Tensor<Cuda>) -> u32 {
    u128::BITS - tensor.bounds.high.abs_diff(tensor.bounds.low).leading_zeros()
}

/// Whether each tile has an entry at every position.
fn are_full(tiling: &Tiling) -> Vec<bool> {
    let is_full = |origin| {
        let mut sides = tiling.extent(&origin).into_iter().zip(&tiling.bits);
        sides.all(|(len, bits)| len == 1 << bits) && tiling.cut(&origin).is_whole()
    };
    tiling.origins().map(is_full).collect()
}
