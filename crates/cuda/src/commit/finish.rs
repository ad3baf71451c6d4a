//! The steps around the partial sums: digits before them, blinding and encoding after.

use sworn_backend::{Halves, Result};
use sworn_math::{Encoding, Scalar};

use super::Point;
use super::generators::{Generators, Multiples};
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};

const MODULE: &str = "commit/finish.cu";
const SPLIT: Kernel<DigitArguments> = Kernel::new(MODULE, "split_scalars");
const SPREAD: Kernel<HalvesArguments> = Kernel::new(MODULE, "spread_half");
const SHIFT: Kernel<JoinArguments> = Kernel::new(MODULE, "join_and_shift");
const BLIND: Kernel<JoinArguments> = Kernel::new(MODULE, "join_and_blind");
const ENCODE: Kernel<EncodeArguments> = Kernel::new(MODULE, "encode_points");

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

/// The scalars of the odd runs, and those of the even ones.
pub(super) fn spread(cuda: &Cuda, halves: Halves) -> Result<Vec<DeviceArray<Scalar>>> {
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
        unsafe { cuda.launch(kernel, Grid::new(sums.len(), 32), &arguments) }?;
        Ok(sums)
    }
}
