//! Arrays in device memory.

use std::sync::Arc;

use cudarc::driver::sys;
use sworn_backend::Result;

use super::Cuda;
use super::device::Stream;
use super::error::Check;
use super::heap::{Allocation, GRAIN, Heap};
use super::pointer::Pointer;

/// An array on the device. Its allocation is aligned to, and rounded up to, 256 bytes, so a vector
/// access that starts inside the array stays inside the allocation.
pub struct DeviceArray<T> {
    allocation: Arc<Allocation>,
    pointer: Pointer<T>,
    len: usize,
}

impl<T> DeviceArray<T> {
    /// A stream other than the work's may have only blocks too large to be recycled, outside a
    /// recording. The work must wait for that stream before the array is used or dropped.
    pub(super) fn new(heap: &Arc<Heap>, stream: Stream, len: usize) -> Result<Self> {
        let allocation = Arc::new(heap.allocate(stream, len.saturating_mul(size_of::<T>()))?);
        Ok(Self { pointer: Pointer::at(allocation.block.0), allocation, len })
    }

    pub(crate) fn pointer(&self) -> Pointer<T> {
        let Allocation { heap, block } = &*self.allocation;
        heap.track(|tracker| tracker.used(*block, &self.allocation));
        self.pointer
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The same memory without its first elements, if what is left is aligned as an array is.
    pub(crate) fn tail(&self, start: usize) -> Option<Self> {
        let len = self.len.checked_sub(start)?;
        let (allocation, pointer) = (Arc::clone(&self.allocation), self.pointer.offset(start));
        (start * size_of::<T>()).is_multiple_of(GRAIN).then_some(Self { allocation, pointer, len })
    }

    /// Overwrites its first `len` elements.
    pub(crate) fn copy_from(&self, source: &Self, len: usize) -> Result<()> {
        assert!(len <= self.len.min(source.len));
        self.allocation.heap.track(|tracker| tracker.is_spoilt = true);
        let (stream, bytes) = (self.allocation.heap.device.bind(), len * size_of::<T>());
        let (to, from) = (self.pointer.address(), source.pointer.address());
        // SAFETY: both ranges are within their arrays.
        let code = unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream) };
        Ok(code.check("copy")?)
    }

    pub(crate) fn fill_bytes(&self, byte: u8) -> Result<()> {
        self.allocation.heap.track(|tracker| tracker.is_spoilt = true);
        let (stream, bytes) = (self.allocation.heap.device.bind(), self.len * size_of::<T>());
        // SAFETY: the range is this array's.
        Ok(unsafe { sys::cuMemsetD8Async(self.pointer.address(), byte, bytes, stream) }
            .check("fill")?)
    }
}

impl Cuda {
    /// An array with unspecified contents.
    pub(crate) fn allocate<T>(&self, len: usize) -> Result<DeviceArray<T>> {
        DeviceArray::new(&self.heap, Stream::Work, len)
    }

    pub(crate) fn zeros<T>(&self, len: usize) -> Result<DeviceArray<T>> {
        let array = self.allocate(len)?;
        array.fill_bytes(0)?;
        Ok(array)
    }
}
