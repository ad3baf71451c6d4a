//! The options that say where to compute, and with how much.

use std::num::NonZero;

use clap::{Args, ValueEnum};
use sworn::Device;

use crate::error::Result;
use crate::progress;

const MOST_THREADS: usize = 4096;

#[derive(Args, Clone, Copy)]
pub struct DeviceOption {
    /// Where to compute; auto takes a GPU if one is usable
    #[arg(long, value_enum, default_value_t = DeviceName::Auto)]
    pub device: DeviceName,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DeviceName {
    Auto,
    Cpu,
    Cuda,
}

impl DeviceOption {
    pub fn open(self) -> Result<Device> {
        match self.device {
            DeviceName::Cpu => Ok(Device::cpu()),
            DeviceName::Cuda => Ok(Device::cuda()?),
            DeviceName::Auto => {
                let (device, choice) = match Device::cuda() {
                    Ok(gpu) => (gpu, "cuda".to_owned()),
                    Err(missing) => (Device::cpu(), format!("cpu, since {missing}")),
                };
                progress::note(&format!("device: {choice}"));
                Ok(device)
            }
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct MemoryOption {
    /// The most device memory to use, weights included, such as 24GiB [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
}

impl MemoryOption {
    pub fn bytes(self) -> u64 {
        self.max_memory.unwrap_or(u64::MAX)
    }
}

fn size(text: &str) -> std::result::Result<u64, &'static str> {
    let is_decimal =
        ["kb", "mb", "gb", "tb"].iter().any(|unit| text.to_lowercase().ends_with(unit));
    let units = parse_size::Config::new();
    let units = if is_decimal { units.with_decimal() } else { units.with_binary() };
    units.parse_size(text).map_err(|_| "write a number and a unit, such as 1500MiB or 24GiB")
}

pub fn threads(text: &str) -> std::result::Result<NonZero<usize>, String> {
    let count = text.parse().ok().filter(|count: &NonZero<usize>| count.get() <= MOST_THREADS);
    count.ok_or_else(|| format!("write a number from 1 to {MOST_THREADS}"))
}
