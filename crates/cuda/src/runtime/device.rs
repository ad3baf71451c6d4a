//! The driver's context, its two streams, and events on them.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use sworn_backend::Result;

use super::error::{Check, CudaError};

/// A driver object.
#[derive(Clone, Copy)]
pub struct Handle<T>(pub T);

// SAFETY: the driver's objects may be used from any thread that has bound their context.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: the driver locks its own objects, and pinned memory has one user at a time.
unsafe impl<T> Sync for Handle<*mut T> {}

pub struct Device {
    pub name: String,
    /// Ten times the compute capability.
    pub architecture: u32,
    pub multiprocessors: usize,
    /// 1000 × major + 10 × minor.
    pub driver_version: i32,
    pub(super) ordinal: sys::CUdevice,
    context: Handle<sys::CUcontext>,
    streams: [Handle<sys::CUstream>; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Stream {
    /// All kernels, and all copies but those below.
    Work,
    /// Large uploads to memory of their own, which go on while kernels run.
    Beside,
}

impl Device {
    pub fn open() -> Result<Self> {
        let driver_version = driver_version()?;
        // SAFETY: the library is present.
        match unsafe { sys::cuInit(0) } {
            CUresult::CUDA_ERROR_NO_DEVICE => return Err(CudaError::NoDevice.into()),
            CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(CudaError::NoDriver.into()),
            code => code.check("start")?,
        }
        let (mut ordinal, mut name) = (0, [0u8; 256]);
        // SAFETY: the driver is started, and it writes to locals, within the given length.
        unsafe {
            sys::cuDeviceGet(&mut ordinal, 0).check("open the GPU")?;
            sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, ordinal).check("name the GPU")?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the driver writes one integer.
            let code = unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, ordinal) };
            code.check("describe the GPU").map(|()| value as u32)
        };
        let architecture = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if architecture < 80 {
            return Err(CudaError::OldDevice { name, architecture }.into());
        }
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;

        let (mut context, mut streams) = (null_mut(), [null_mut(); 2]);
        // SAFETY: the driver writes to locals, and the context is bound before it gets a stream.
        unsafe {
            sys::cuDevicePrimaryCtxRetain(&mut context, ordinal).check("create a context")?;
            sys::cuCtxSetCurrent(context).check("bind the context")?;
            for stream in &mut streams {
                sys::cuStreamCreate(stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)
                    .check("create a stream")?;
            }
        }
        Ok(Self {
            name,
            architecture,
            multiprocessors: multiprocessors as usize,
            driver_version,
            ordinal,
            context: Handle(context),
            streams: streams.map(Handle),
        })
    }

    /// Makes the context current on this thread, which every driver call needs.
    pub(super) fn bind(&self) -> sys::CUstream {
        self.bind_to(Stream::Work)
    }

    pub(super) fn bind_to(&self, stream: Stream) -> sys::CUstream {
        // SAFETY: the context is retained. If this fails, so does the call that follows.
        unsafe { sys::cuCtxSetCurrent(self.context.0) };
        self.streams[stream as usize].0
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        Ok(unsafe { sys::cuStreamSynchronize(self.bind()) }.check("run a kernel")?)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: everything that uses a stream or the context holds the device alive.
        unsafe {
            sys::cuStreamDestroy_v2(self.bind_to(Stream::Beside));
            sys::cuStreamDestroy_v2(self.bind());
            sys::cuDevicePrimaryCtxRelease_v2(self.ordinal);
        }
    }
}

/// 1000 × major + 10 × minor.
pub(super) fn driver_version() -> std::result::Result<i32, CudaError> {
    // SAFETY: loading NVIDIA's library has no precondition.
    if !unsafe { sys::is_culib_present() } {
        return Err(CudaError::NoDriver);
    }
    let mut version = 0;
    // SAFETY: the library is present, and every version of it has this function.
    match unsafe { sys::cuDriverGetVersion(&mut version) } {
        CUresult::CUDA_ERROR_STUB_LIBRARY => Err(CudaError::NoDriver),
        // The bindings panic on a function that an old driver lacks.
        CUresult::CUDA_SUCCESS if version < 12_000 => Err(CudaError::OldDriver(version)),
        code => code.check("start").map(|()| version),
    }
}

/// A place in a stream.
pub struct Event {
    device: Arc<Device>,
    handle: Handle<sys::CUevent>,
}

impl Event {
    /// Marks the end of all work issued so far.
    pub fn record(device: &Arc<Device>) -> Result<Self> {
        let event = Self::new(device, sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        event.move_to_end(Stream::Work).map(|()| event)
    }

    /// It is faster, and has passed until it is first moved.
    pub(super) fn untimed(device: &Arc<Device>) -> Result<Self> {
        Self::new(device, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn new(device: &Arc<Device>, flags: sys::CUevent_flags) -> Result<Self> {
        let mut handle = null_mut();
        device.bind();
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuEventCreate(&mut handle, flags as u32) }.check("create an event")?;
        Ok(Self { device: Arc::clone(device), handle: Handle(handle) })
    }

    pub(super) fn move_to_end(&self, stream: Stream) -> Result<()> {
        // SAFETY: both handles are alive.
        let code = unsafe { sys::cuEventRecord(self.handle.0, self.device.bind_to(stream)) };
        Ok(code.check("record an event")?)
    }

    pub fn wait(&self) -> Result<()> {
        self.device.bind();
        // SAFETY: the handle lives as long as `self`.
        Ok(unsafe { sys::cuEventSynchronize(self.handle.0) }.check("run a kernel")?)
    }

    /// Makes all later work wait for it, but not the host.
    pub(super) fn hold_work_back(&self) -> Result<()> {
        // SAFETY: both handles are alive, and the driver lets the event go before the wait ends.
        let code = unsafe { sys::cuStreamWaitEvent(self.device.bind(), self.handle.0, 0) };
        Ok(code.check("wait for an upload")?)
    }

    pub fn seconds_since(&self, start: &Self) -> Result<f64> {
        self.wait()?;
        let mut milliseconds = 0.0;
        // SAFETY: both handles are alive, and the driver writes one float.
        unsafe { sys::cuEventElapsedTime_v2(&mut milliseconds, start.handle.0, self.handle.0) }
            .check("time a kernel")?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.device.bind();
        // SAFETY: this is the handle's only owner.
        unsafe { sys::cuEventDestroy_v2(self.handle.0) };
    }
}
