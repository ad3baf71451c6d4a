//! Moves integer tensors and faults between the host and the device.

use std::sync::atomic::Ordering;

use bytemuck::Pod;
use rayon::prelude::*;
use sworn_backend::{Label, Output, Result, Tensor, Weight};
use sworn_math::Shape;

use super::target::{decode, encode};
use crate::Cuda;
use crate::runtime::DeviceArray;
use crate::tensor::{Buffer, Scaling, Storage};

const PARALLEL_LEN: usize = 1 << 16;

pub fn take_fault(cuda: &Cuda) -> Result<Option<Label>> {
    // SAFETY: the array has one word.
    let on_device = unsafe { cuda.to_host(cuda.fault.pointer(), 1) }?[0];
    if decode(on_device).is_some() {
        cuda.fault.fill_bytes(0xff)?;
    }
    Ok(decode(on_device.min(cuda.upload_fault.swap(u64::MAX, Ordering::Relaxed))))
}

pub fn upload(
    cuda: &Cuda,
    values: &[impl Copy + Into<i128> + Sync],
    output: &Output,
) -> Result<Tensor<Cuda>> {
    fn narrowed<T: Pod + Send>(
        cuda: &Cuda,
        values: &[impl Copy + Into<i128> + Sync],
        narrow: impl Fn(i128) -> T + Sync,
    ) -> Result<DeviceArray<u8>> {
        let values: Vec<_> = values
            .par_iter()
            .with_min_len(PARALLEL_LEN)
            .map(|&value| narrow(value.into()))
            .collect();
        cuda.to_device(bytemuck::cast_slice(&values))
    }
    assert_eq!(values.len(), output.shape.entries());
    let fits = |run: &[_]| run.iter().all(|value| output.bounds.contains(Into::into(*value)));
    if !values.par_chunks(PARALLEL_LEN).all(fits) {
        cuda.upload_fault.fetch_min(encode(output.label), Ordering::Relaxed);
    }
    let storage = Storage::holding(output.bounds);
    let bytes = match storage {
        Storage::I8 => narrowed(cuda, values, |value| value as i8),
        Storage::I16 => narrowed(cuda, values, |value| value as i16),
        Storage::I32 => narrowed(cuda, values, |value| value as i32),
        Storage::I64 => narrowed(cuda, values, |value| value as i64),
        _ => narrowed(cuda, values, |value| value),
    }?;
    Ok(output.tensor(Buffer { bytes, storage, scaling: None }))
}

pub fn upload_weight(cuda: &Cuda, weight: &Weight, shape: &Shape) -> Result<Tensor<Cuda>> {
    let (values, storage, scaling) = match weight {
        Weight::Scaled { values, multipliers } => {
            let multipliers = bytemuck::cast_slice::<u8, i32>(multipliers);
            let row_len = shape.entries() / multipliers.len();
            assert_eq!(row_len * multipliers.len(), shape.entries());
            let scaling = Scaling { multipliers: cuda.to_device(multipliers)?, row_len };
            (values, Storage::Scaled, Some(scaling))
        }
        Weight::Wide { values } => (values, Storage::I64, None),
    };
    assert_eq!(values.len(), shape.entries() * storage.bytes());
    let buffer = Buffer { bytes: cuda.to_device_beside(values)?, storage, scaling };
    Ok(Tensor { shape: shape.clone(), bounds: weight.bounds(), buffer: buffer.into() })
}

pub fn download(cuda: &Cuda, tensor: &Tensor<Cuda>) -> Result<Vec<i128>> {
    fn widened<T: Pod + Into<i128>>(cuda: &Cuda, tensor: &Tensor<Cuda>) -> Result<Vec<i128>> {
        let (bytes, entries) = (&tensor.buffer.bytes, tensor.shape.entries());
        assert!(entries * size_of::<T>() <= bytes.len());
        // SAFETY: the range is inside the array, and any bytes are a valid integer.
        let values = unsafe { cuda.to_host(bytes.pointer().cast::<T>(), entries) }?;
        Ok(values.into_iter().map(Into::into).collect())
    }
    let mut values = match tensor.buffer.storage {
        Storage::I8 => widened::<i8>(cuda, tensor),
        Storage::I16 | Storage::Scaled => widened::<i16>(cuda, tensor),
        Storage::I32 => widened::<i32>(cuda, tensor),
        Storage::I64 => widened::<i64>(cuda, tensor),
        Storage::I128 => widened::<i128>(cuda, tensor),
    }?;
    if let Some(Scaling { multipliers, row_len }) = &tensor.buffer.scaling {
        // SAFETY: the range is the whole array.
        let multipliers = unsafe { cuda.to_host(multipliers.pointer(), multipliers.len()) }?;
        for (row, multiplier) in values.chunks_mut(*row_len).zip(multipliers) {
            row.iter_mut().for_each(|value| *value *= i128::from(multiplier));
        }
    }
    Ok(values)
}
