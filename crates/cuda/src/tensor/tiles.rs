//! A tiling as kernels read it.

use std::collections::HashMap;
use std::sync::Arc;

use sworn_backend::Result;
use sworn_math::{MAX_RANK, Shape, Tiling};

use super::{Divisor, Pairs, PairsView, is_ragged, stride};
use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};

/// The twin of `TileMap`. The tiling's axes come last in each array, after axes of length 1, so
/// pairs are always the last two.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TileMapView {
    pub strides: [u64; MAX_RANK],
    /// Tiles along each axis. For pairs: 1 along the rows, and a matrix's along the columns.
    pub across: [Divisor; MAX_RANK],
    pub lens: [u32; MAX_RANK],
    pub bits: [u32; MAX_RANK],
    /// The sum of the later axes' bits.
    pub shifts: [u32; MAX_RANK],
    pub tile_bits: u32,
    pub pairs: PairsView,
    corners: Pointer<[u32; 2]>,
}

struct Matrix {
    pairs: Pairs,
    corners: DeviceArray<[u32; 2]>,
}

/// Takes a tile's number and a position in it to an offset in one tensor. Keep it until the last
/// launch that has its view.
#[derive(Clone)]
pub struct TileMap {
    pub view: TileMapView,
    _matrix: Option<Arc<Matrix>>,
}

/// Makes maps, and uploads what equal tilings of pairs need only once. The views of its maps
/// are valid as long as it lives, too.
#[derive(Default)]
pub struct TileMaps(HashMap<Tiling, Arc<Matrix>>);

impl TileMaps {
    /// For a tensor of shape `stored`, which has the tiling's axes in any order.
    pub fn make(&mut self, cuda: &Cuda, tiling: &Tiling, stored: &Shape) -> Result<TileMap> {
        assert_eq!(stored.band, tiling.shape.band, "a tensor has its tiling's band");
        let mut view = TileMapView { lens: [1; MAX_RANK], ..TileMapView::default() };
        let axes = tiling.shape.dims.iter().zip(&tiling.bits).rev();
        for (slot, (dim, &bits)) in (0..MAX_RANK).rev().zip(axes) {
            view.strides[slot] =
                stored.position(dim.axis).map_or(0, |at| stride(stored, at)) as u64;
            view.across[slot] = Divisor::new(dim.len.div_ceil(1 << bits));
            view.lens[slot] = dim.len as u32;
            view.bits[slot] = bits as u32;
            view.shifts[slot] = view.tile_bits;
            view.tile_bits += bits as u32;
        }
        let matrix = is_ragged(&tiling.shape).then(|| self.matrix(cuda, tiling)).transpose()?;
        if let Some(Matrix { pairs, corners }) = matrix.as_deref() {
            view.across[MAX_RANK - 2] = Divisor::new(1);
            view.across[MAX_RANK - 1] = Divisor::new(corners.len());
            (view.pairs, view.corners) = (pairs.view, corners.pointer());
        }
        Ok(TileMap { view, _matrix: matrix })
    }

    fn matrix(&mut self, cuda: &Cuda, tiling: &Tiling) -> Result<Arc<Matrix>> {
        if let Some(known) = self.0.get(tiling) {
            return Ok(Arc::clone(known));
        }
        let corners: Vec<_> = tiling.corners().map(|corner| corner.map(|at| at as u32)).collect();
        let (pairs, corners) = (Pairs::new(cuda, &tiling.shape)?, cuda.to_device(&corners)?);
        let matrix = Arc::new(Matrix { pairs, corners });
        self.0.insert(tiling.clone(), Arc::clone(&matrix));
        Ok(matrix)
    }
}
