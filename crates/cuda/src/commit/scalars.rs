//! Prepares vectors of scalars for the table of multiples.

use sworn_backend::{Halves, Result};
use sworn_math::Scalar;

use super::finish::MODULE;
use super::generators::{Generators, Multiples};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const SPLIT: Kernel<DigitArguments> = Kernel::new(MODULE, "split_scalars");
const SPREAD: Kernel<HalvesArguments> = Kernel::new(MODULE, "spread_half");

#[repr(C)]
struct DigitArguments {
    multiples: Multiples,
    scalars: Pointer<Scalar>,
    digits: Pointer<i16>,
    len: u32,
}

#[repr(C)]
struct HalvesArguments {
    values: Pointer<Scalar>,
    multiples: Pointer<Scalar>,
    scalars: Pointer<Scalar>,
    value_count: u32,
    run_len: u32,
    len: u32,
    parity: u32,
}

/// The scalars of the odd runs, and those of the even ones.
pub(super) fn of_halves(cuda: &Cuda, halves: Halves) -> Result<Vec<DeviceArray<Scalar>>> {
    assert!(!halves.multiples.is_empty(), "a run has a generator");
    let (values, multiples) = (cuda.to_device(halves.values)?, cuda.to_device(halves.multiples)?);
    let half = |parity| {
        let scalars = cuda.allocate(halves.len)?;
        let arguments = HalvesArguments {
            values: values.pointer(),
            multiples: multiples.pointer(),
            scalars: scalars.pointer(),
            value_count: values.len() as u32,
            run_len: multiples.len() as u32,
            len: halves.len as u32,
            parity,
        };
        // SAFETY: the kernel has each array's length.
        unsafe { cuda.launch(&SPREAD, Grid::covering(halves.len, 128), &arguments) }
            .map(|()| scalars)
    };
    [1, 0].into_iter().map(half).collect()
}

impl Generators {
    /// The scalars' signed digits, as a row for each window.
    pub(super) fn split(
        &self,
        cuda: &Cuda,
        scalars: &DeviceArray<Scalar>,
    ) -> Result<DeviceArray<i16>> {
        let digits = cuda.allocate(self.scalar_windows() * scalars.len())?;
        let arguments = DigitArguments {
            multiples: self.multiples(),
            scalars: scalars.pointer(),
            digits: digits.pointer(),
            len: scalars.len() as u32,
        };
        // SAFETY: there is room for each window of each scalar.
        unsafe { cuda.launch(&SPLIT, Grid::covering(scalars.len(), 128), &arguments) }?;
        Ok(digits)
    }
}
