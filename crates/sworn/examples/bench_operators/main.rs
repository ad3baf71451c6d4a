//! Times the operators and the field tensors, on a GPU if there is one. Each result is checked.
//!
//! `cargo run --release --package sworn --example bench_operators -- [matmul] [attention] [dot]`

mod attention;
mod dot;

use std::time::Instant;

use rand::RngExt;
use rand::distr::{Distribution, StandardUniform};
use rand::rngs::SmallRng;
use sworn::Device;
use sworn::internal::parts;
use tracing_subscriber::fmt::format::FmtSpan;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PARTS: [&str; 3] = ["matmul", "attention", "dot"];
const RUNS: usize = if cfg!(test) { 1 } else { 7 };

fn main() -> Result<()> {
    let named: Vec<_> = std::env::args().skip(1).collect();
    if let Some(name) = named.iter().find(|name| !PARTS.contains(&name.as_str())) {
        return Err(format!("there is no part `{name}`; choose among {}", PARTS.join(", ")).into());
    }
    if std::env::var_os("SWORN_CUDA_PROFILE").is_some() {
        let log = tracing_subscriber::fmt().with_span_events(FmtSpan::CLOSE);
        log.with_target(false).with_writer(std::io::stderr).init();
    }
    let is_chosen = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let gpu = Device::cuda().inspect_err(|missing| eprintln!("note: {missing}"));
    let open = if gpu.is_ok() { Device::cuda } else { || Ok(Device::cpu()) };
    let device = open()?;
    println!("device: {}", device.name());
    if is_chosen("matmul") {
        matmul(&device, 32, [2048, 128, 2048])?;
        matmul(&device, 4, [2048, 4096, 4096])?;
    }
    if is_chosen("attention") {
        attention::run(open()?, 2048, 128)?;
    }
    if is_chosen("dot") {
        dot::run(&device, gpu.is_ok(), 256 << 20)?;
    }
    Ok(())
}

/// What `sworn matmul-bm` prints, for uniform int32.
fn matmul(device: &Device, count: usize, lens @ [m, k, n]: [usize; 3]) -> Result<()> {
    let [left, right] = [m * k, k * n].map(|len| Vec::from_iter((0..count).map(|_| uniform(len))));
    let pairs = sworn_prover::MatrixPairs { lens, left, right };
    let time = || parts::backend(device).prove_products(&pairs);
    let run = || Ok(time().map_err(|cause| sworn::Error::Prover(cause.into()))?.as_secs_f64());
    println!("matmul-bm {count} {m} {k} {n}: {:.3} ms", median(run)? * 1e3);
    Ok(())
}

fn uniform<T>(len: usize) -> Vec<T>
where
    StandardUniform: Distribution<T>,
{
    rand::make_rng::<SmallRng>().random_iter().take(len).collect()
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn median(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut all = (0..RUNS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    all.sort_by(f64::total_cmp);
    Ok(all[RUNS / 2])
}

#[test]
fn each_part_passes_its_own_check_at_a_small_size() {
    matmul(&Device::cpu(), 3, [4, 5, 6]).unwrap();
    attention::run(Device::cpu(), 3, 2).unwrap();
    dot::run(&Device::cpu(), false, 1 << 16).unwrap();
}
