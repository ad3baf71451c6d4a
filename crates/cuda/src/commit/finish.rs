//! From partial sums to commitments: joins, blinds and encodes them.

use sworn_backend::Result;
use sworn_math::{Encoding, Scalar};

use super::Point;
use super::generators::{Generators, Multiples};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, WARP};

pub(super) const MODULE: &str = "commit/finish.cu";
const SHIFT: Kernel<JoinArguments> = Kernel::new(MODULE, "join_and_shift");
const BLIND: Kernel<JoinArguments> = Kernel::new(MODULE, "join_and_blind");
const ENCODE: Kernel<EncodeArguments> = Kernel::new(MODULE, "encode_points");

#[repr(C)]
struct JoinArguments {
    multiples: Multiples,
    points: Pointer<Point>,
    sums: Pointer<Point>,
    digits: Pointer<i16>,
    run: u32,
}

#[repr(C)]
struct EncodeArguments {
    points: Pointer<Point>,
    encodings: Pointer<Encoding>,
    count: u32,
}

impl Generators {
    /// Adds up each run of `run` points, which is one window's, and gives it its place value.
    pub(super) fn shift_windows(
        &self,
        cuda: &Cuda,
        points: &DeviceArray<Point>,
        run: usize,
    ) -> Result<DeviceArray<Point>> {
        // SAFETY: this kernel reads no digits.
        unsafe { self.join(cuda, &SHIFT, points, run, Pointer::NULL) }
    }

    /// Adds up `points` in equal runs, one for each blinder, then blinds and encodes the sums.
    pub(super) fn finish(
        &self,
        cuda: &Cuda,
        points: &DeviceArray<Point>,
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let count = blinders.len();
        assert_eq!(points.len() % count, 0);
        let digits = self.split(cuda, &cuda.to_device(blinders)?)?;
        // SAFETY: the digits' rows have a place for each run.
        let sums =
            unsafe { self.join(cuda, &BLIND, points, points.len() / count, digits.pointer()) }?;
        let encode = |encodings| {
            let arguments =
                EncodeArguments { points: sums.pointer(), encodings, count: count as u32 };
            // SAFETY: both arrays have `count` elements.
            unsafe { cuda.launch(&ENCODE, Grid::covering(count, 64), &arguments) }
        };
        // SAFETY: the kernel writes every encoding.
        unsafe { cuda.read_back(count, encode) }
    }

    /// # Safety
    /// `digits` must be what the kernel reads.
    unsafe fn join(
        &self,
        cuda: &Cuda,
        kernel: &Kernel<JoinArguments>,
        points: &DeviceArray<Point>,
        run: usize,
        digits: Pointer<i16>,
    ) -> Result<DeviceArray<Point>> {
        let sums = cuda.allocate(points.len() / run)?;
        let arguments = JoinArguments {
            multiples: self.multiples(),
            points: points.pointer(),
            sums: sums.pointer(),
            digits,
            run: run as u32,
        };
        // SAFETY: each block has a whole run and a sum.
        unsafe { cuda.launch(kernel, Grid::new(sums.len(), WARP), &arguments) }?;
        Ok(sums)
    }
}
