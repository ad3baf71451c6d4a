//! Copies between the host and the device, through pinned memory.

use std::ptr::null_mut;
use std::sync::{Arc, Mutex, mpsc};

use cudarc::driver::sys;
use rayon::prelude::*;
use sworn_backend::{Error, Result};

use super::device::{Device, Event, Handle};
use super::error::Check;
use super::{Cuda, DeviceArray, Pointer};

const SLOT_BYTES: usize = 8 << 20;
const SLOTS: usize = 3;
/// What one thread copies of a slot.
const PIECE_BYTES: usize = 512 << 10;

/// Host memory that the device reads and writes, at the same address.
struct Pinned {
    device: Arc<Device>,
    start: Handle<*mut u8>,
}

impl Pinned {
    fn new(device: &Arc<Device>) -> Result<Self> {
        let mut start = null_mut();
        device.bind();
        // SAFETY: the driver writes one address.
        unsafe { sys::cuMemHostAlloc(&mut start, SLOT_BYTES, sys::CU_MEMHOSTALLOC_DEVICEMAP) }
            .check("pin host memory")?;
        Ok(Self { device: Arc::clone(device), start: Handle(start.cast()) })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.device.synchronize().ok();
        // SAFETY: this is the memory's only owner, and no copy is under way.
        unsafe { sys::cuMemFreeHost(self.start.0.cast()) };
    }
}

/// Uploads fill the slots in turn, and wait only to reuse one that the device has yet to read.
struct Ring {
    slots: Vec<(Pinned, Option<Event>)>,
    current: usize,
    filled: usize,
}

impl Ring {
    fn reserve(&mut self, device: &Arc<Device>, bytes: usize) -> Result<*mut u8> {
        if self.filled + bytes > SLOT_BYTES {
            self.slots[self.current].1 = Some(Event::record(device)?);
            (self.current, self.filled) = ((self.current + 1) % SLOTS, 0);
            self.slots[self.current].1.take().map_or(Ok(()), |read| read.wait())?;
        }
        let start = self.slots[self.current].0.start.0.wrapping_add(self.filled);
        self.filled += bytes.next_multiple_of(64);
        Ok(start)
    }
}

pub struct Staging {
    uploads: Mutex<Ring>,
    downloads: Mutex<Pinned>,
    /// The caller's own pool will not do: its threads may be waiting for the locks above.
    copiers: rayon::ThreadPool,
}

impl Staging {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let slots = (0..SLOTS).map(|_| Ok((Pinned::new(device)?, None))).collect::<Result<_>>()?;
        let threads = rayon::current_num_threads().min(SLOT_BYTES / PIECE_BYTES);
        let copiers = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(Self {
            copiers: copiers
                .map_err(|cause| Error::Device(format!("cannot start threads: {cause}")))?,
            uploads: Mutex::new(Ring { slots, current: 0, filled: 0 }),
            downloads: Mutex::new(Pinned::new(device)?),
        })
    }
}

impl Cuda {
    /// A copy of `values` on the device. It does not wait for the device.
    pub(crate) fn to_device<T: Copy>(&self, values: &[T]) -> Result<DeviceArray<T>> {
        self.spoil_recording();
        let array = self.allocate::<T>(values.len())?;
        let total = size_of_val(values);
        let mut ring = self.staging.uploads.lock().unwrap();
        for done in (0..total).step_by(SLOT_BYTES) {
            let bytes = SLOT_BYTES.min(total - done);
            let staged = ring.reserve(&self.device, bytes)?;
            let target = array.pointer().address() + done as u64;
            // SAFETY: all three ranges have `bytes` bytes, and the ring leaves the staged one
            // alone until the device has read it.
            unsafe {
                self.staging.copy_on_host(values.as_ptr().cast::<u8>().add(done), staged, bytes);
                sys::cuMemcpyHtoDAsync_v2(target, staged.cast(), bytes, self.device.bind())
            }
            .check("upload")?;
        }
        Ok(array)
    }

    /// Waits for the device, and returns the `len` elements at `source`.
    ///
    /// # Safety
    /// They must be allocated, and valid as `T`.
    pub(crate) unsafe fn to_host<T: Copy>(&self, source: Pointer<T>, len: usize) -> Result<Vec<T>> {
        let (mut values, total) = (Vec::<T>::with_capacity(len), len * size_of::<T>());
        let pinned = self.staging.downloads.lock().unwrap();
        for done in (0..total).step_by(SLOT_BYTES) {
            let (bytes, source) = (SLOT_BYTES.min(total - done), source.address() + done as u64);
            // SAFETY: all three ranges have `bytes` bytes, and the first copy ends before the next.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(pinned.start.0.cast(), source, bytes, self.device.bind())
                    .check("download")?;
                self.synchronize()?;
                self.staging.copy_on_host(
                    pinned.start.0,
                    values.as_mut_ptr().cast::<u8>().add(done),
                    bytes,
                );
            }
        }
        // SAFETY: every element was written above.
        unsafe { values.set_len(len) };
        Ok(values)
    }

    /// Waits for the device, and returns the `len` elements that the kernels which `produce`
    /// launches store at the given address. They store a short result straight into host memory,
    /// which saves a copy's latency; so they should not read it back or use atomics on it.
    ///
    /// # Safety
    /// The kernels must write `len` valid elements. `produce` must not download anything itself.
    pub(crate) unsafe fn read_back<T: Copy>(
        &self,
        len: usize,
        produce: impl FnOnce(Pointer<T>) -> Result<()>,
    ) -> Result<Vec<T>> {
        if len * size_of::<T>() > 64 << 10 {
            let array = self.allocate(len)?;
            produce(array.pointer())?;
            // SAFETY: the caller's kernels fill the array.
            return unsafe { self.to_host(array.pointer(), len) };
        }
        let pinned = self.staging.downloads.lock().unwrap();
        produce(Pointer::at(pinned.start.0 as u64))?;
        self.synchronize()?;
        // SAFETY: the memory is aligned to a page and long enough, and the kernels have filled it.
        Ok(unsafe { std::slice::from_raw_parts(pinned.start.0.cast(), len) }.to_vec())
    }
}

impl Staging {
    /// One thread copies at a quarter of the bus's speed, so long copies are shared out.
    ///
    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    unsafe fn copy_on_host(&self, from: *const u8, to: *mut u8, bytes: usize) {
        type Byte = std::mem::MaybeUninit<u8>;
        // SAFETY: the caller vouches for the ranges until this returns, which is after their last
        // use. Padding bytes are never read as values.
        let (from, to) = unsafe {
            let from = std::slice::from_raw_parts(from.cast::<Byte>(), bytes);
            (from, std::slice::from_raw_parts_mut(to.cast::<Byte>(), bytes))
        };
        if bytes <= 2 * PIECE_BYTES {
            return to.copy_from_slice(from);
        }
        // While it waits in `install`, a thread of another pool would run that pool's jobs.
        let (done, wait) = mpsc::channel();
        self.copiers.spawn(move || {
            let pieces = to.par_chunks_mut(PIECE_BYTES).zip(from.par_chunks(PIECE_BYTES));
            pieces.for_each(|(to, from)| to.copy_from_slice(from));
            done.send(()).expect("the caller waits");
        });
        wait.recv().expect("copying does not panic");
    }
}
