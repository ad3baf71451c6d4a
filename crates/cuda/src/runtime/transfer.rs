//! Copies between the host and the device, through pinned memory.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use cudarc::driver::sys;
use sworn_backend::{Error, Result};

use super::device::{Device, Event, Stream};
use super::error::Check;
use super::pinned::{Pinned, Ring};
use super::{Cuda, DeviceArray, Pointer};

const SLOT_BYTES: usize = 8 << 20;
/// One thread copies at a fraction of the bus's speed, so long copies are shared out.
const MOST_COPIERS: usize = 16;
/// What a copier takes of a slot at a time.
const PIECE_BYTES: usize = 512 << 10;
/// The same of an upload beside the work. The driver takes as long over a copy as the bus over a
/// mebibyte.
const BESIDE_PIECE_BYTES: RangeInclusive<usize> = 2 << 20..=4 << 20;

pub struct Staging {
    uploads: Mutex<Ring>,
    /// One for each copier, from its first upload beside the work.
    beside: Vec<Mutex<Option<Ring>>>,
    /// Those that no thread is using. Proofs that overlap each wait with their own.
    downloads: Mutex<Vec<Pinned>>,
    /// The caller's own pool will not do: its threads may be waiting for the locks above.
    copiers: rayon::ThreadPool,
}

impl Staging {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let threads = rayon::current_num_threads().min(MOST_COPIERS);
        let copiers = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(Self {
            copiers: copiers
                .map_err(|cause| Error::Device(format!("cannot start threads: {cause}")))?,
            uploads: Mutex::new(Ring::new(device, Stream::Work, 3, SLOT_BYTES)?),
            beside: (0..threads).map(|_| Mutex::default()).collect(),
            downloads: Mutex::new(vec![Pinned::new(device, SLOT_BYTES)?]),
        })
    }

    /// Has the copiers run `copy` on each piece's number, with their own, until one fails.
    fn share_out(
        &self,
        pieces: usize,
        copy: impl Fn(usize, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|piece| *piece < pieces);
        let drain = |copier| std::iter::from_fn(take).try_for_each(|piece| copy(piece, copier));
        type Drain<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync + 'a);
        let drain: Drain = &drain;
        // A job may end after this call does, so it holds an address and no reference.
        let address = std::ptr::from_ref(&drain).expose_provenance();
        // A scope will not do: a thread of another pool runs that pool's jobs while it waits in one.
        let (done, outcomes) = mpsc::channel();
        for copier in 0..pieces.min(self.beside.len()) {
            let done = done.clone();
            self.copiers.spawn(move || {
                // SAFETY: `drain` lives until every sender is dropped, which is after this use.
                // Nothing unwinds before that: a panic in a job aborts the process.
                let outcome =
                    unsafe { (*std::ptr::with_exposed_provenance::<Drain>(address))(copier) };
                drop(done.send(outcome));
            });
        }
        drop(done);
        // It waits for all of them, even after an error.
        Vec::from_iter(outcomes).into_iter().collect()
    }

    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    unsafe fn copy_on_host(&self, from: *const u8, to: *mut u8, bytes: usize) {
        let (from, to) = (from.expose_provenance(), to.expose_provenance());
        let copy = |start: usize, len: usize| {
            let from = std::ptr::with_exposed_provenance::<u8>(from + start);
            // SAFETY: the caller vouches for the ranges, and no two pieces overlap.
            unsafe {
                from.copy_to_nonoverlapping(std::ptr::with_exposed_provenance_mut(to + start), len)
            }
        };
        if bytes <= 2 * PIECE_BYTES {
            return copy(0, bytes);
        }
        let copied = self.share_out(bytes.div_ceil(PIECE_BYTES), |piece, _| {
            copy(piece * PIECE_BYTES, PIECE_BYTES.min(bytes - piece * PIECE_BYTES));
            Ok(())
        });
        copied.expect("no piece fails");
    }
}

impl Cuda {
    /// A copy of `values` on the device. It does not wait for the device.
    pub(crate) fn to_device<T: Copy>(&self, values: &[T]) -> Result<DeviceArray<T>> {
        self.spoil_recording();
        let array = self.allocate::<T>(values.len())?;
        let (source, total) = (values.as_ptr().cast::<u8>(), size_of_val(values));
        let mut ring = self.staging.uploads.lock().unwrap();
        for done in (0..total).step_by(SLOT_BYTES) {
            let (bytes, target) = (SLOT_BYTES.min(total - done), array.pointer().address());
            // SAFETY: all three ranges have `bytes` bytes.
            unsafe {
                let fill = |staged| self.staging.copy_on_host(source.add(done), staged, bytes);
                ring.send(target + done as u64, bytes, fill)?;
            }
        }
        Ok(array)
    }

    /// The same, but a large copy does not wait for earlier kernels, and so goes on while they run.
    pub(crate) fn to_device_beside(&self, bytes: &[u8]) -> Result<DeviceArray<u8>> {
        let (least, most) = BESIDE_PIECE_BYTES.into_inner();
        if bytes.len() <= least || self.heap.is_tracking() {
            return self.to_device(bytes);
        }
        let end = Event::untimed(&self.device)?;
        let array = DeviceArray::<u8>::new(&self.heap, Stream::Beside, bytes.len())?;
        let piece_bytes = if bytes.len() > least * MOST_COPIERS { most } else { least };
        let (target, pieces) = (array.pointer().address(), bytes.len().div_ceil(piece_bytes));
        let (device, rings) = (&self.device, &self.staging.beside);
        let sent = self.staging.share_out(pieces, |piece, copier| {
            let start = piece * piece_bytes;
            let own = &bytes[start..bytes.len().min(start + piece_bytes)];
            let mut ring = rings[copier].lock().unwrap();
            let ring = match &mut *ring {
                Some(ring) => ring,
                none => none.insert(Ring::new(device, Stream::Beside, 2, most)?),
            };
            // SAFETY: all three ranges have the piece's length, and the array is of this stream.
            unsafe {
                let fill = |staged| own.as_ptr().copy_to_nonoverlapping(staged, own.len());
                ring.send(target + start as u64, own.len(), fill)
            }
        });
        end.move_to_end(Stream::Beside)?;
        end.hold_work_back()?;
        sent.map(|()| array)
    }

    /// Waits for the device, and returns the `len` elements at `source`.
    ///
    /// # Safety
    /// They must be allocated, and valid as `T`.
    pub(crate) unsafe fn to_host<T: Copy>(&self, source: Pointer<T>, len: usize) -> Result<Vec<T>> {
        let (mut values, total) = (Vec::<T>::with_capacity(len), len * size_of::<T>());
        let target = values.as_mut_ptr().cast::<u8>();
        self.with_download_slot(|staged| {
            (0..total).step_by(SLOT_BYTES).try_for_each(|done| {
                let (bytes, source) =
                    (SLOT_BYTES.min(total - done), source.address() + done as u64);
                // SAFETY: all three ranges have `bytes` bytes, and the first copy ends before the next.
                unsafe {
                    sys::cuMemcpyDtoHAsync_v2(staged.cast(), source, bytes, self.device.bind())
                        .check("download")?;
                    self.synchronize()?;
                    self.staging.copy_on_host(staged, target.add(done), bytes);
                }
                Ok(())
            })
        })?;
        // SAFETY: every element was written above.
        unsafe { values.set_len(len) };
        Ok(values)
    }

    /// Waits for the device, and returns the `len` elements that the kernels which `produce`
    /// launches store at the given address. They store a short result straight into host memory,
    /// which saves a copy's latency; so they should not read it back or use atomics on it.
    ///
    /// # Safety
    /// The kernels must write `len` valid elements.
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
        self.with_download_slot(|staged| {
            produce(Pointer::at(staged as u64))?;
            self.synchronize()?;
            // SAFETY: the memory is aligned to a page and long enough, and the kernels have filled it.
            Ok(unsafe { std::slice::from_raw_parts(staged.cast(), len) }.to_vec())
        })
    }

    /// After a failure the slot is dropped, which waits for any kernel that still writes to it.
    fn with_download_slot<T>(&self, work: impl FnOnce(*mut u8) -> Result<T>) -> Result<T> {
        let spare = self.staging.downloads.lock().unwrap().pop();
        let slot = spare.map_or_else(|| Pinned::new(&self.device, SLOT_BYTES), Ok)?;
        let result = work(slot.start())?;
        self.staging.downloads.lock().unwrap().push(slot);
        Ok(result)
    }
}
