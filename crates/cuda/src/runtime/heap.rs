//! Device memory, allocated and freed in stream order.

use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUmemPool_attribute as PoolAttribute, CUresult};
use sworn_backend::{Error, Result};

use super::Cuda;
use super::device::{Device, Handle, Stream};
use super::error::Check;
use super::footprint::{Block, Footprint, Tracker};

/// Blocks up to 2^20 bytes are recycled with no call to the driver: decoding makes thousands a
/// token.
const SMALL_CLASSES: usize = 21;

/// The alignment of every array, and the least size.
pub(super) const GRAIN: usize = 256;

pub(super) struct Allocation {
    pub heap: Arc<Heap>,
    pub block: Block,
}

impl Allocation {
    pub fn new(heap: &Arc<Heap>, block: Block) -> Self {
        Self { heap: Arc::clone(heap), block }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.heap.free(self.block);
    }
}

fn block_size(bytes: usize) -> usize {
    match bytes.max(GRAIN) {
        bytes if bytes <= 1 << (SMALL_CLASSES - 1) => bytes.next_power_of_two(),
        bytes => bytes.next_multiple_of(GRAIN),
    }
}

pub struct Heap {
    pub(super) device: Arc<Device>,
    pool: Handle<sys::CUmemoryPool>,
    /// Small blocks are kept. One that was cut from a large free block would split it for good,
    /// and the driver would map that memory again for the next array of its size.
    small_pool: Handle<sys::CUmemoryPool>,
    state: Mutex<State>,
    /// Whether the state has a tracker, without its lock.
    is_tracking: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Free blocks of 2^class bytes.
    small: [Vec<u64>; SMALL_CLASSES],
    used: usize,
    peak: usize,
    limit: Option<usize>,
    tracker: Option<Tracker>,
}

impl State {
    fn room(&self) -> usize {
        self.limit.map_or(usize::MAX, |limit| limit.saturating_sub(self.used))
    }

    fn recycled(&mut self, bytes: usize) -> Option<&mut Vec<u64>> {
        self.small.get_mut(bytes.next_power_of_two().ilog2() as usize)
    }
}

impl Heap {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let (pool, small_pool) = (Self::new_pool(device)?, Self::new_pool(device)?);
        let (state, is_tracking) = Default::default();
        Ok(Self { device: Arc::clone(device), pool, small_pool, state, is_tracking })
    }

    fn new_pool(device: &Device) -> Result<Handle<sys::CUmemoryPool>> {
        let (mut pool, mut keep) = (null_mut(), u64::MAX);
        device.bind();
        // SAFETY: zeros are valid properties, the driver writes one handle, and it reads the
        // threshold as 64 bits.
        unsafe {
            // The process's default pool is other libraries' too, so its settings are left alone.
            let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed().assume_init();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = device.ordinal;
            sys::cuMemPoolCreate(&mut pool, &properties).check("pool memory")?;
            let threshold = PoolAttribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast())
                .check("pool memory")?;
        }
        Ok(Handle(pool))
    }

    pub(super) fn allocate(self: &Arc<Self>, stream: Stream, bytes: usize) -> Result<Allocation> {
        // No device has so much, and rounding up cannot wrap.
        let bytes = block_size(bytes.min(1 << 62));
        let mut state = self.state.lock().unwrap();
        let reused = state.tracker.as_mut().and_then(|tracker| tracker.reuse(bytes));
        let address = reused.map_or_else(|| self.take(&mut state, stream, bytes), Ok)?;
        Ok(Allocation::new(self, (address, bytes)))
    }

    fn take(&self, state: &mut State, stream: Stream, bytes: usize) -> Result<u64> {
        if state.room() < bytes {
            return Err(self.out_of_memory(bytes - state.room()));
        }
        let address = match state.recycled(bytes).and_then(Vec::pop) {
            Some(address) => address,
            None => self.request(stream, bytes).or_else(|_| {
                self.release(state)?;
                self.request(stream, bytes)
            })?,
        };
        state.used += bytes;
        state.peak = state.peak.max(state.used);
        state.tracker.iter_mut().for_each(|tracker| tracker.allocated((address, bytes)));
        Ok(address)
    }

    pub(super) fn begin_footprint(&self) {
        self.state.lock().unwrap().tracker = Some(Tracker::default());
        self.is_tracking.store(true, Ordering::Relaxed);
    }

    /// None if it was spoilt, or has ended already.
    pub(super) fn end_footprint(self: &Arc<Self>) -> Option<Footprint> {
        self.is_tracking.store(false, Ordering::Relaxed);
        let tracker = self.state.lock().unwrap().tracker.take();
        tracker?.finish(self)
    }

    pub(super) fn is_tracking(&self) -> bool {
        self.is_tracking.load(Ordering::Relaxed)
    }

    pub(super) fn track(&self, note: impl FnOnce(&mut Tracker)) {
        if self.is_tracking() {
            self.state.lock().unwrap().tracker.as_mut().map(note);
        }
    }

    fn request(&self, stream: Stream, bytes: usize) -> Result<u64> {
        let (stream, mut address) = (self.device.bind_to(stream), 0);
        let pool = if bytes <= 1 << (SMALL_CLASSES - 1) { self.small_pool } else { self.pool };
        // SAFETY: the pool and the stream are alive, and the driver writes one address.
        match unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(self.out_of_memory(bytes)),
            code => Ok(code.check("allocate").map(|()| address)?),
        }
    }

    pub fn out_of_memory(&self, needed: usize) -> Error {
        Error::OutOfMemory { device: self.device.name.clone(), needed: needed as u64 }
    }

    fn free(&self, block @ (address, bytes): Block) {
        let mut state = self.state.lock().unwrap();
        if state.tracker.as_mut().is_some_and(|tracker| tracker.freed(block)) {
            return;
        }
        state.used -= bytes;
        match state.recycled(bytes) {
            Some(blocks) => blocks.push(address),
            None => self.give_back(address),
        }
    }

    fn give_back(&self, address: u64) {
        // SAFETY: the block has no owner, and the stream frees it after the kernels that use it.
        unsafe { sys::cuMemFreeAsync(address, self.device.bind()) };
    }

    /// Returns all free memory to the driver, which joins its pieces.
    fn release(&self, state: &mut State) -> Result<()> {
        let blocks = state.small.iter_mut().flat_map(|blocks| blocks.drain(..));
        blocks.for_each(|address| self.give_back(address));
        self.device.synchronize()?;
        // SAFETY: the pools live as long as `self`.
        let trim = |pool| unsafe { sys::cuMemPoolTrimTo(pool, 0) }.check("release memory");
        Ok([self.pool.0, self.small_pool.0].into_iter().try_for_each(trim)?)
    }

    pub fn release_all(&self) -> Result<()> {
        self.release(&mut self.state.lock().unwrap())
    }

    fn pool_bytes(&self, attribute: PoolAttribute) -> Result<u64> {
        let mut bytes = 0u64;
        // SAFETY: the attributes that count bytes have 64 bits.
        unsafe { sys::cuMemPoolGetAttribute(self.pool.0, attribute, (&raw mut bytes).cast()) }
            .check("measure memory")?;
        Ok(bytes)
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // After a failed kernel the context is lost, and its memory with it.
        self.release_all().ok();
        for pool in [self.pool, self.small_pool] {
            // SAFETY: each array holds the heap alive, so none is left.
            unsafe { sys::cuMemPoolDestroy(pool.0) };
        }
    }
}

impl Cuda {
    /// What the driver has left, and what the pool holds unused.
    pub(crate) fn available_memory(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        self.device.bind();
        // SAFETY: the driver writes two sizes.
        unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }.check("measure memory")?;
        let reserved = self.heap.pool_bytes(PoolAttribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        let used = self.heap.pool_bytes(PoolAttribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        let room = self.heap.state.lock().unwrap().room() as u64;
        Ok(room.min(free as u64 + reserved.saturating_sub(used)))
    }

    pub(crate) fn set_memory_limit(&self, bytes: u64) {
        self.heap.state.lock().unwrap().limit = Some(bytes as usize);
    }

    pub(crate) fn peak_memory(&self) -> u64 {
        self.heap.state.lock().unwrap().peak as u64
    }
}
