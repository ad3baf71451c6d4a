//! The twins of `sumcheck/columns.cuh`.

use sworn_backend::Result;
use sworn_math::Scalar;

use super::constants::Element;
use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Columns {
    pub data: [Pointer<Scalar>; 4],
    pub stride_bits: u32,
}

impl Columns {
    /// Room for `count` columns, one after another, with tiles of 2^`tile_bits` entries.
    pub fn allocate(
        cuda: &Cuda,
        count: usize,
        tiles: usize,
        tile_bits: usize,
    ) -> Result<(DeviceArray<Scalar>, Self)> {
        let memory = cuda.allocate((count * tiles) << tile_bits)?;
        let mut columns = Self { stride_bits: tile_bits as u32, ..Self::default() };
        for (column, start) in columns.data[..count].iter_mut().enumerate() {
            *start = memory.pointer().offset((column * tiles) << tile_bits);
        }
        Ok((memory, columns))
    }
}

/// The default has no unit tile.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct UnitTiles {
    mu: Element,
    flags: Pointer<u8>,
}

impl UnitTiles {
    pub fn new(flags: &DeviceArray<u8>, mu: Scalar) -> Self {
        Self { mu: Element(mu), flags: flags.pointer() }
    }
}
