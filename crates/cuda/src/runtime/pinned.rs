//! Host memory that the device reads and writes, at the same address.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;
use sworn_backend::Result;

use super::device::{Device, Event, Handle, Stream};
use super::error::Check;

pub(super) struct Pinned {
    device: Arc<Device>,
    start: Handle<*mut u8>,
}

impl Pinned {
    pub fn new(device: &Arc<Device>, bytes: usize) -> Result<Self> {
        let mut start = null_mut();
        device.bind();
        // SAFETY: the driver writes one address.
        unsafe { sys::cuMemHostAlloc(&mut start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }
            .check("pin host memory")?;
        Ok(Self { device: Arc::clone(device), start: Handle(start.cast()) })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.0
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.device.synchronize().ok();
        // SAFETY: this is the memory's only owner. No copy is under way, since the work waits for
        // each upload beside it.
        unsafe { sys::cuMemFreeHost(self.start.0.cast()) };
    }
}

/// Uploads fill the slots in turn, and wait only to reuse one that the device has yet to read.
pub(super) struct Ring {
    memory: Pinned,
    stream: Stream,
    slot_bytes: usize,
    /// For each slot, the end of the copies from it.
    reads: Vec<Event>,
    current: usize,
    filled: usize,
}

impl Ring {
    pub fn new(
        device: &Arc<Device>,
        stream: Stream,
        slots: usize,
        slot_bytes: usize,
    ) -> Result<Self> {
        let memory = Pinned::new(device, slots * slot_bytes)?;
        let reads = (0..slots).map(|_| Event::untimed(device)).collect::<Result<_>>()?;
        Ok(Self { memory, stream, slot_bytes, reads, current: 0, filled: 0 })
    }

    /// Queues a copy of so many bytes, which `fill` writes at the address that it gets.
    ///
    /// # Safety
    /// The target must have room for them in this ring's stream.
    pub unsafe fn send(
        &mut self,
        target: u64,
        bytes: usize,
        fill: impl FnOnce(*mut u8),
    ) -> Result<()> {
        assert!(bytes <= self.slot_bytes);
        if self.filled + bytes > self.slot_bytes {
            self.next_slot()?;
        }
        if self.filled == 0 {
            self.reads[self.current].wait()?;
        }
        let staged = self.memory.start().wrapping_add(self.current * self.slot_bytes + self.filled);
        fill(staged);
        self.filled += bytes.next_multiple_of(64);
        let stream = self.memory.device.bind_to(self.stream);
        // SAFETY: the staged bytes are left alone until the device has read them.
        unsafe { sys::cuMemcpyHtoDAsync_v2(target, staged.cast(), bytes, stream) }
            .check("upload")?;
        if self.filled >= self.slot_bytes { self.next_slot() } else { Ok(()) }
    }

    fn next_slot(&mut self) -> Result<()> {
        self.reads[self.current].move_to_end(self.stream)?;
        (self.current, self.filled) = ((self.current + 1) % self.reads.len(), 0);
        Ok(())
    }
}
