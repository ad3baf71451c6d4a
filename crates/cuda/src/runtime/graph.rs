//! Records launches as they run, and repeats them as one graph.
//!
//! A graph has raw addresses. So it keeps the memory that its work allocated and freed, and it runs
//! only while every other array that the work used is alive.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys;
use sworn_backend::Result;

use super::Cuda;
use super::device::{Device, Handle};
use super::error::Check;
use super::footprint::Footprint;
use super::launch::Recorded;

/// Dropping it ends the recording.
pub struct Recorder<'a>(&'a Cuda);

pub struct Graph {
    device: Arc<Device>,
    handle: Handle<sys::CUgraphExec>,
    footprint: Footprint,
}

impl Cuda {
    /// No other thread may use the device until it ends.
    pub(crate) fn begin_recording(&self) -> Recorder<'_> {
        // A profile times each launch.
        *self.recorded.lock().unwrap() = self.profile.is_none().then(Vec::new);
        self.heap.begin_footprint();
        Recorder(self)
    }

    /// For work that the launches alone would not repeat, such as a copy from the host.
    pub(crate) fn spoil_recording(&self) {
        *self.recorded.lock().unwrap() = None;
    }

    pub(super) fn note(&self, launch: impl FnOnce() -> Recorded) {
        if let Some(launches) = &mut *self.recorded.lock().unwrap() {
            launches.push(launch());
        }
    }
}

impl Recorder<'_> {
    /// None if the recording was spoilt.
    pub fn finish(self) -> Result<Option<Graph>> {
        let (launches, footprint) =
            (self.0.recorded.lock().unwrap().take(), self.0.heap.end_footprint());
        let (Some(launches), Some(footprint)) = (launches, footprint) else { return Ok(None) };
        let (stream, mut graph, mut handle) = (self.0.device.bind(), null_mut(), null_mut());
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: nothing runs during a capture, which copies each parameter. The driver writes one
        // handle at a time, and the graph is freed once it has been instantiated.
        unsafe {
            sys::cuStreamBeginCapture_v2(stream, mode).check("capture a graph")?;
            let issued = launches.iter().try_for_each(|(launch, parameter)| {
                launch.issue(stream, parameter.as_ptr().cast()).check("capture a kernel")
            });
            issued.and(sys::cuStreamEndCapture(stream, &mut graph).check("capture a graph"))?;
            let made = sys::cuGraphInstantiateWithFlags(&mut handle, graph, 0);
            sys::cuGraphDestroy(graph);
            made.check("prepare a graph")?;
        }
        Ok(Some(Graph { device: Arc::clone(&self.0.device), handle: Handle(handle), footprint }))
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.0.spoil_recording();
        self.0.heap.end_footprint();
    }
}

impl Graph {
    /// False, with nothing done, if an array of its work has gone.
    pub fn launch(&self) -> Result<bool> {
        let Some(_alive) = self.footprint.hold() else { return Ok(false) };
        // SAFETY: each kernel has run with these arguments, and all of their arrays are alive.
        unsafe { sys::cuGraphLaunch(self.handle.0, self.device.bind()) }.check("launch a graph")?;
        Ok(true)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.device.bind();
        // SAFETY: this is the handle's only owner, and the driver lets a running launch end.
        unsafe { sys::cuGraphExecDestroy(self.handle.0) };
    }
}
