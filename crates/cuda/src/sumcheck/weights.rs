//! The twin of `sumcheck/weights.cu`.

use sworn_backend::{Result, TileWeights};
use sworn_math::Scalar;

use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const WEIGH: Kernel<Arguments> = Kernel::new("sumcheck/weights.cu", "weigh_tiles");

/// The host multiplies so many in the time of a launch.
const MOST_ON_HOST: usize = 256;

#[repr(C)]
struct Arguments {
    outer: Pointer<Scalar>,
    inner: Pointer<Scalar>,
    places: Pointer<usize>,
    weights: Pointer<Scalar>,
    tiles: u32,
    inner_bits: u32,
}

/// One for each of so many tiles.
pub fn multiply_out(cuda: &Cuda, of: &TileWeights, tiles: usize) -> Result<DeviceArray<Scalar>> {
    assert_eq!(of.places().len(), tiles, "each tile has a weight");
    if tiles <= MOST_ON_HOST {
        return cuda.to_device(&of.to_vec());
    }
    let [outer, inner] = of.factors();
    let last = of.places().iter().copied().fold(0, usize::max);
    assert!(last < outer.len() * inner.len(), "each place has its factors");
    let (factors, places) =
        (cuda.to_device(&[outer, inner].concat())?, cuda.to_device(of.places())?);
    let weights = cuda.allocate(tiles)?;
    let arguments = Arguments {
        outer: factors.pointer(),
        inner: factors.pointer().offset(outer.len()),
        places: places.pointer(),
        weights: weights.pointer(),
        tiles: tiles as u32,
        inner_bits: inner.len().ilog2(),
    };
    // SAFETY: the places were checked, and there is room for each weight.
    unsafe { cuda.launch(&WEIGH, Grid::covering(tiles, 128), &arguments) }.map(|()| weights)
}
