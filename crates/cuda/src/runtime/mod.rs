//! The device, its memory and its kernels.
//!
//! All kernels go to one stream, so memory can be dropped as soon as the last kernel that uses it
//! has been launched. Nothing waits for the device unless it returns data to the host.

mod array;
mod cache;
mod compiler;
mod constants;
mod device;
mod error;
mod footprint;
mod graph;
mod heap;
mod launch;
mod modules;
mod nvrtc;
mod pinned;
mod pointer;
mod profile;
mod sources;
mod survey;
mod transfer;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, Weak};

use sworn_backend::Result;

pub(crate) use array::DeviceArray;
pub use cache::compile_kernels;
pub(crate) use constants::{constant, value_after};
pub(crate) use graph::Graph;
pub(crate) use launch::{Grid, Kernel, WARP};
pub(crate) use pointer::Pointer;
pub use survey::Survey;

/// One GPU: the first that `CUDA_VISIBLE_DEVICES` leaves visible.
pub struct Cuda {
    pub(crate) device: Arc<device::Device>,
    heap: Arc<heap::Heap>,
    staging: transfer::Staging,
    modules: modules::Modules,
    profile: Option<profile::Profile>,
    /// The launches so far, during a recording that is not spoilt.
    recorded: Mutex<Option<Vec<launch::Recorded>>>,
    /// The left operand's buffer in the last product with a few rows, of which only the address
    /// matters. `append` and `scatter` change no buffer that this points to.
    pub(crate) last_left: Mutex<Weak<dyn Send + Sync>>,
    /// The lowest label that had a fault in a kernel, or all ones.
    pub(crate) fault: DeviceArray<u64>,
    /// The same for uploads, which the host checks.
    pub(crate) upload_fault: AtomicU64,
}

impl Cuda {
    /// Opens the GPU, or says what is missing. Kernels are compiled when they are first needed.
    pub fn new() -> Result<Self> {
        let device = Arc::new(device::Device::open()?);
        let heap = Arc::new(heap::Heap::new(&device)?);
        let fault = DeviceArray::new(&heap, device::Stream::Work, 1)?;
        fault.fill_bytes(0xff)?;
        Ok(Self {
            staging: transfer::Staging::new(&device)?,
            modules: modules::Modules::new(&device)?,
            profile: profile::Profile::from_environment(&device),
            recorded: Mutex::default(),
            last_left: Mutex::new(Weak::<()>::new()),
            device,
            heap,
            fault,
            upload_fault: AtomicU64::new(u64::MAX),
        })
    }

    /// Waits for all work that was issued.
    pub fn synchronize(&self) -> Result<()> {
        self.spoil_recording();
        self.device.synchronize()
    }

    pub(crate) fn multiprocessors(&self) -> usize {
        self.device.multiprocessors
    }
}
