//! What a tensor asks of its element type.

use std::any::Any;

use sworn_backend::{Error, Result};

use crate::Device;

/// What a [`Tensor`](super::Tensor) can hold. It cannot be implemented elsewhere.
pub trait Element: Stored {}

impl<T: Stored> Element for T {}

/// Entries of this type can be contracted with scalars of the type `S`.
pub trait DotWith<S>: Contracted<S> {}

impl<T: Contracted<S>, S> DotWith<S> for T {}

/// One or more entries. The element type and the kind of device determine what it holds.
pub struct Array(Box<dyn Any + Send + Sync>);

debug_by_name!(Array);

impl Array {
    pub(super) fn new(contents: impl Any + Send + Sync) -> Self {
        Self(Box::new(contents))
    }

    pub(super) fn contents<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect("an array stays with its element type and its device")
    }
}

/// The default is zero.
pub trait Stored: Copy + Default {
    fn store(device: &Device, values: &[Self]) -> Result<Array>;
    fn read(device: &Device, array: &Array) -> Result<Vec<Self>>;
}

pub trait Contracted<S> {
    /// Sums `[outer, len, inner]` along its middle. There are at least `len` scalars.
    fn dot(device: &Device, entries: &Array, lens: [usize; 3], scalars: &Array) -> Result<Array>;
}

pub(super) enum Hardware<'d> {
    Cpu(&'d sworn_cpu::Cpu),
    #[cfg(feature = "cuda")]
    Cuda(&'d sworn_cuda::Cuda),
}

impl<'d> Hardware<'d> {
    pub fn of(device: &'d Device) -> Self {
        #[cfg(feature = "cuda")]
        if let Some(cuda) = device.backend() {
            return Self::Cuda(cuda);
        }
        Self::Cpu(device.backend().expect("there is no third kind of device"))
    }
}

/// All CPUs share the host's memory, but each handle to a GPU has its own stream.
pub(super) fn is_same(left: &Device, right: &Device) -> bool {
    std::ptr::eq(left, right) || (left.is_cpu() && right.is_cpu())
}

/// An empty vector on the host, with room for `len` values.
pub(super) fn room_for<T>(len: usize) -> Result<Vec<T>> {
    let (mut values, needed) = (Vec::new(), len as u64 * size_of::<T>() as u64);
    let refused = |_| Error::OutOfMemory { device: "the host".into(), needed };
    values.try_reserve_exact(len).map_err(refused)?;
    Ok(values)
}

pub(super) fn zeros<T: Stored>(len: usize) -> Result<Vec<T>> {
    let mut zeros = room_for(len)?;
    zeros.resize(len, T::default());
    Ok(zeros)
}
