//! `sworn groth16 bench`

use std::num::NonZero;

use clap::ValueEnum;
use serde_json::json;
use sworn_groth16::CurveName;
use sworn_groth16::bench::{self, Setting};
use sworn_groth16::synthetic::Values;

use crate::error::{Error, Result};
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};
use crate::phases::{Timed, breakdown, by_name, time};

const LARGEST_POWER: u32 = 26;

#[derive(clap::Args)]
pub struct Options {
    /// What to time
    #[arg(long, value_enum, default_value_t = Work::Proof)]
    work: Work,
    /// On the MNT curves a proof is the challenge's computation
    #[arg(long, value_enum, ignore_case = true, default_value_t = Curve::Bn254)]
    curve: Curve,
    /// The domain's size and the number of signals, or of points, such as 2^20 or 25600
    #[arg(long, value_name = "N", value_parser = size, default_value = "2^15")]
    size: usize,
    /// Make fifteen scalars in sixteen zeros and ones
    #[arg(long)]
    bits: bool,
    /// How often to do the work; the fastest run is reported
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZero<u32>,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    /// From a witness to its proof, with the key loaded
    Proof,
    /// One multi-scalar multiplication in G1
    Msm,
    /// One number-theoretic transform
    Ntt,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
enum Curve {
    Bn254,
    #[value(name = "BLS12-381")]
    Bls12_381,
    Mnt4753,
    Mnt6753,
}

fn size(text: &str) -> std::result::Result<usize, String> {
    let size = match text.strip_prefix("2^") {
        Some(power) => power.parse().ok().and_then(|power| 2_usize.checked_pow(power)),
        None => text.parse().ok(),
    };
    size.filter(|size| (2..=1 << LARGEST_POWER).contains(size))
        .ok_or_else(|| format!("write a number or a power, from 2 to 2^{LARGEST_POWER}"))
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is skipped").get_name().into()
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let device = options.device.open()?;
    let (backend, device) = (sworn::internal::groth16_backend(&device)?, device.name());
    let curve = match options.curve {
        Curve::Bn254 => CurveName::Bn254,
        Curve::Bls12_381 => CurveName::Bls12_381,
        Curve::Mnt4753 => CurveName::Mnt4,
        Curve::Mnt6753 => CurveName::Mnt6,
    };
    let values = if options.bits { Values::Bits } else { Values::Uniform };
    let setting = Setting { curve, size: options.size, values, device: backend };
    let job = tracing::info_span!("make the data").in_scope(|| match options.work {
        Work::Proof => bench::proof(setting),
        Work::Msm => bench::msm(setting),
        Work::Ntt => bench::ntt(setting),
    });
    let job = job.map_err(Error::Size)?;

    let runs = (0..options.runs.get()).map(|_| time(&job));
    let runs = runs.collect::<sworn_groth16::Result<Vec<_>>>()?;
    let fastest = runs.iter().min_by(|a, b| a.value.total_cmp(&b.value));
    let Timed { value: seconds, phases, .. } = fastest.expect("there is a run");

    let (work, curve, size) = (name(options.work), name(options.curve), options.size);
    let lines = Lines::default()
        .field("work", format_args!("{work} on {curve}, of size {size}"))
        .field("device", &device)
        .field("fastest", breakdown(*seconds, phases))
        .field("checked", format_args!("{0} of {0} results", runs.len()));
    let json = json!({
        "work": work,
        "curve": curve,
        "size": size,
        "bits": options.bits,
        "device": device,
        "threads": rayon::current_num_threads(),
        "seconds": seconds,
        "runs": runs.iter().map(|run| run.value).collect::<Vec<_>>(),
        "phases": by_name(phases),
    });
    Ok(output.either(&json, &lines)?)
}
