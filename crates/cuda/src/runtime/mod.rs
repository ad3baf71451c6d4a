//! The device, its memory and its kernels.
//!
//! All kernels go to one stream, so memory can be dropped as soon as the last kernel that uses it
//! has been launched. Nothing waits for the device unless it returns data to the host.

mod cache;
mod compiler;
mod constants;
mod device;
mod error;
mod footprint;
mod graph;
mod launch;
mod memory;
mod modules;
mod nvrtc;
mod pinned;
mod profile;
mod sources;
mod survey;
mod transfer;

use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, Once, Weak};

use sworn_backend::Result;

use crate::tensor::Buffer;

pub use cache::compile_kernels;
pub(crate) use constants::{constant, value_after};
pub(crate) use graph::Graph;
pub(crate) use launch::{Grid, Kernel};
pub(crate) use memory::{DeviceArray, Pointer};
pub use survey::Survey;

/// One GPU: the first that `CUDA_VISIBLE_DEVICES` leaves visible.
pub struct Cuda {
    pub(crate) device: Arc<device::Device>,
    heap: Arc<memory::Heap>,
    staging: transfer::Staging,
    modules: modules::Modules,
    profile: Option<profile::Profile>,
    /// The launches so far, during a recording that is not spoilt.
    recorded: Mutex<Option<Vec<launch::Recorded>>>,
    /// The left operand of the last product with a few rows. No buffer changes while this points to it.
    pub(crate) last_left: Mutex<Weak<Buffer>>,
    /// The lowest label that had a fault in a kernel, or all ones.
    pub(crate) fault: DeviceArray<u64>,
    /// The same for uploads, which the host checks.
    pub(crate) upload_fault: AtomicU64,
}

/// For tests: the GPU that was opened, or else `None` and one notice that they are skipped.
///
/// # Panics
///
/// If it was not opened and `SWORN_REQUIRE_GPU` is set, to anything but nothing or 0.
pub fn for_tests<T>(opened: std::result::Result<T, impl std::fmt::Display>) -> Option<T> {
    static NOTICE: Once = Once::new();
    let say = |error: &_| {
        let required = std::env::var_os("SWORN_REQUIRE_GPU").unwrap_or_default();
        assert!(required.is_empty() || required == "0", "SWORN_REQUIRE_GPU is set, but {error}");
        // The harness would hide an `eprintln!`.
        NOTICE.call_once(|| _ = writeln!(std::io::stderr(), "skipping GPU tests: {error}"));
    };
    opened.inspect_err(say).ok()
}

impl Cuda {
    /// Opens the GPU, or says what is missing. Kernels are compiled when they are first needed.
    pub fn new() -> Result<Self> {
        let device = Arc::new(device::Device::open()?);
        let heap = Arc::new(memory::Heap::new(&device)?);
        let fault = heap.allocate(1)?;
        fault.fill_bytes(0xff)?;
        Ok(Self {
            staging: transfer::Staging::new(&device)?,
            modules: modules::Modules::new(&device)?,
            profile: profile::Profile::from_environment(&device),
            recorded: Mutex::default(),
            last_left: Mutex::default(),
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
