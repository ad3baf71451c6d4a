//! Tensors for the proof's field, contracted by the prover's partial evaluation.
//!
//! That sums integers. So a field element is stored as two, the halves of its Montgomery form, on
//! an axis of their own. Montgomery form is linear: summing along that axis too joins them again.

use ark_ff::BigInt;
use rayon::prelude::*;
use sworn_backend::{Algebra, Label, Output, Result, Tensor};
use sworn_math::field::ONE;
use sworn_math::{Axis, Interval, Shape};

use super::Scalar;
use super::element::{Array, Contracted, Hardware, Stored, room_for};
use crate::Device;

const HALVES: Axis = Axis(2);
const OUTER: Axis = Axis(3);
const SUMMED: Axis = Axis(4);
const INNER: Axis = Axis(5);

macro_rules! on_backend {
    ($device:expr, $function:ident($($argument:expr),*)) => {
        match Hardware::of($device) {
            Hardware::Cpu(backend) => $function(backend, $($argument),*),
            #[cfg(feature = "cuda")]
            Hardware::Cuda(backend) => $function(backend, $($argument),*),
        }
    };
}

impl Stored for i64 {
    fn store(device: &Device, values: &[Self]) -> Result<Array> {
        on_backend!(device, upload(values))
    }

    fn read(device: &Device, array: &Array) -> Result<Vec<Self>> {
        Ok(on_backend!(device, download(array))?.iter().map(|entry| *entry as Self).collect())
    }
}

impl Stored for Scalar {
    fn store(device: &Device, values: &[Self]) -> Result<Array> {
        let mut halves = room_for(2 * values.len())?;
        for half in 0..2 {
            halves.extend(values.iter().map(|value| split(*value)[half]));
        }
        on_backend!(device, upload(&halves))
    }

    fn read(device: &Device, array: &Array) -> Result<Vec<Self>> {
        let halves = on_backend!(device, download(array))?;
        let (low, high) = halves.split_at(halves.len() / 2);
        Ok(low.iter().zip(high).map(|(low, high)| join([*low, *high])).collect())
    }
}

impl Contracted<Scalar> for i64 {
    fn dot(device: &Device, entries: &Array, lens: [usize; 3], scalars: &Array) -> Result<Array> {
        dot(device, entries, vec![ONE], lens, scalars)
    }
}

impl Contracted<Scalar> for Scalar {
    fn dot(device: &Device, entries: &Array, lens: [usize; 3], scalars: &Array) -> Result<Array> {
        dot(device, entries, vec![join([1, 0]), join([0, 1])], lens, scalars)
    }
}

/// The low half has 127 bits, so that neither is negative.
fn split(value: Scalar) -> [i128; 2] {
    let [a, b, c, d] = value.0.0.map(u128::from);
    [(a | b << 64) << 1 >> 1, b >> 63 | c << 1 | d << 65].map(|half| half as i128)
}

fn join([low, high]: [i128; 2]) -> Scalar {
    let limbs = [low, low >> 64 | high << 63, high >> 1, high >> 65];
    Scalar::new_unchecked(BigInt(limbs.map(|limb| limb as u64)))
}

fn dot(
    device: &Device,
    entries: &Array,
    place_values: Vec<Scalar>,
    [outer, len, inner]: [usize; 3],
    scalars: &Array,
) -> Result<Array> {
    let mut scalars = Scalar::read(device, scalars)?;
    scalars.truncate(len);
    let dims = [(HALVES, place_values.len()), (OUTER, outer), (SUMMED, len), (INNER, inner)];
    // A CPU works along the last axis, which should not be an idle one.
    let shape = Shape::new(dims).filter(|axis| axis != INNER || inner > 1);
    let weights = [(HALVES, place_values), (SUMMED, scalars)];
    Scalar::store(device, &on_backend!(device, contract(entries, shape, &weights))?)
}

fn upload<B: Algebra + 'static>(
    backend: &B,
    values: &[impl Copy + Into<i128> + Sync],
) -> Result<Array> {
    let shape = Shape::new([(INNER, values.len())]);
    let runs =
        values.par_chunks(1 << 16).map(|run| Interval::around(run.iter().map(|x| (*x).into())));
    let bounds = runs.reduce(|| Interval::point(0), Interval::hull);
    backend.upload(values, &Output { shape, bounds, label: Label::default() }).map(Array::new)
}

fn download<B: Algebra + 'static>(backend: &B, array: &Array) -> Result<Vec<i128>> {
    backend.download(array.contents())
}

fn contract<B: Algebra + 'static>(
    backend: &B,
    entries: &Array,
    shape: Shape,
    weights: &[(Axis, Vec<Scalar>)],
) -> Result<Vec<Scalar>> {
    let entries = Tensor { shape, ..entries.contents::<Tensor<B>>().clone() };
    backend.download_sum(&[(ONE, &backend.contract(&[&entries], weights)?[0])])
}
