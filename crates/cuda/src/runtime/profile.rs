//! Each kernel's time on the device, and the time that the device waited for it, measured if
//! `SWORN_CUDA_PROFILE` is set.
//!
//! The table goes to standard error when the back end is dropped. Timing adds a few microseconds
//! to each launch.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use sworn_backend::Result;

use super::Cuda;
use super::device::{Device, Event};

/// A kernel's module, and its name there.
type Name = (&'static str, &'static str);

/// Far more launches than the driver queues, so that settling the oldest does not wait.
const MOST_PENDING: usize = 4096;

pub struct Profile {
    device: Arc<Device>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    pending: VecDeque<(Name, Event, Event)>,
    /// The end of the last launch that is in the totals.
    last_end: Option<Event>,
    totals: HashMap<Name, Total>,
}

#[derive(Default)]
struct Total {
    launches: u64,
    seconds: f64,
    /// Since the kernels before them ended.
    idle_seconds: f64,
}

impl Record {
    fn settle(&mut self, keep: usize) -> Result<()> {
        for (name, start, end) in self.pending.drain(..self.pending.len().saturating_sub(keep)) {
            let total = self.totals.entry(name).or_default();
            total.launches += 1;
            total.seconds += end.seconds_since(&start)?;
            if let Some(before) = self.last_end.replace(end) {
                total.idle_seconds += start.seconds_since(&before)?;
            }
        }
        Ok(())
    }
}

impl Profile {
    pub fn from_environment(device: &Arc<Device>) -> Option<Self> {
        let wanted = std::env::var_os("SWORN_CUDA_PROFILE").is_some_and(|value| value != "0");
        // Older drivers lack the function that reads an event's time.
        let is_able = device.driver_version >= 12_080;
        if wanted && !is_able {
            tracing::warn!("SWORN_CUDA_PROFILE needs a driver for CUDA 12.8 or later");
        }
        (wanted && is_able).then(|| Self { device: Arc::clone(device), record: Mutex::default() })
    }

    pub fn time(&self, name: Name, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut record = self.record.lock().unwrap();
        let start = Event::record(&self.device)?;
        launch()?;
        record.pending.push_back((name, start, Event::record(&self.device)?));
        record.settle(MOST_PENDING)
    }

    fn take(&self) -> Result<String> {
        let mut record = self.record.lock().unwrap();
        record.settle(0)?;
        record.last_end = None;
        let mut rows: Vec<_> = record.totals.drain().collect();
        rows.sort_by(|(_, left), (_, right)| right.seconds.total_cmp(&left.seconds));
        let mut table = String::new();
        for ((module, name), Total { launches, seconds, idle_seconds }) in rows {
            let (total, idle) = (seconds * 1e3, idle_seconds * 1e3);
            let each = seconds * 1e6 / launches as f64;
            writeln!(
                table,
                "{name:<32} {total:>10.3} ms = {launches:>7} × {each:>9.1} µs, after {idle:>9.3} ms idle  {module}"
            )
            .ok();
        }
        Ok(table)
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        eprint!("{}", self.take().unwrap_or_default());
    }
}

impl Cuda {
    /// With `SWORN_CUDA_PROFILE` set: a table of each kernel's time since the last call.
    pub fn take_profile(&self) -> Result<Option<String>> {
        self.profile.as_ref().map(Profile::take).transpose()
    }
}
