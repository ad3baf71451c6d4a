//! `dot_along_dim`'s bandwidth, as a share of that of the device's own copy.
//!
//! Each counts the bytes that it must read and write. A measurement queues several calls and then
//! waits, and takes four tensors in turns so that no cache helps.

use std::hint::black_box;

use cudarc::driver::CudaContext;
use rand::distr::{Distribution, StandardUniform};
use rayon::prelude::*;
use sworn::Device;
use sworn::tensors::{DotWith, Element, KoalaBear, KoalaBearExtension, Tensor};

use crate::{Result, median, seconds, uniform};

/// Each is the shorter side of a tall matrix and of a wide one.
const SIDES: [usize; 5] = [10, 16, 100, 1001, 4096];

struct Bench<'d> {
    device: &'d Device,
    bytes: usize,
    calls: usize,
    /// In bytes a second.
    copy: f64,
}

pub fn run(device: &Device, is_gpu: bool, bytes: usize) -> Result<()> {
    let calls = if is_gpu { 20 } else { 1 };
    let copying = if is_gpu { copy_on_gpu(bytes, calls) } else { copy_on_host(bytes) }?;
    let bench = Bench { device, bytes, calls, copy: (2 * bytes * calls) as f64 / copying };
    println!(
        "dot_along_dim on {} MiB, against a copy's {:.0} GB/s:",
        bytes >> 20,
        bench.copy / 1e9
    );
    println!(
        "| pairing | axis | matrix | {} |",
        SIDES.map(|side| format!("s = {side}")).join(" | ")
    );
    println!("{}|", "|---".repeat(3 + SIDES.len()));
    bench.rows::<KoalaBear, KoalaBear>("base × base")?;
    bench.rows::<KoalaBear, KoalaBearExtension>("base × extension")?;
    bench.rows::<KoalaBearExtension, KoalaBearExtension>("extension × extension")
}

fn copy_on_gpu(bytes: usize, calls: usize) -> Result<f64> {
    let stream = CudaContext::new(0)?.default_stream();
    let values = uniform::<u32>(bytes / 4);
    let (from, mut to) = (stream.clone_htod(&values)?, stream.clone_htod(&values)?);
    median(|| {
        seconds(|| {
            (0..calls).try_for_each(|_| stream.memcpy_dtod(&from, &mut to))?;
            Ok(stream.synchronize()?)
        })
    })
}

fn copy_on_host(bytes: usize) -> Result<f64> {
    let (from, mut to) = (uniform::<u32>(bytes / 4), vec![0; bytes / 4]);
    median(|| {
        seconds(|| {
            let pieces = black_box(&mut to).par_chunks_mut(1 << 18).zip(from.par_chunks(1 << 18));
            pieces.for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })
    })
}

impl Bench<'_> {
    fn rows<T, S>(&self, pairing: &str) -> Result<()>
    where
        T: Element + DotWith<S>,
        S: Element + DotWith<S> + PartialEq,
        StandardUniform: Distribution<T> + Distribution<S>,
    {
        let least = self.bytes / size_of::<T>();
        let entries = uniform::<T>(least + SIDES[SIDES.len() - 1]);
        let scalars = uniform::<S>(entries.len() / SIDES[0] + SIDES[SIDES.len() - 1]);
        let scalars = Tensor::from_host(&scalars, &[scalars.len()], self.device)?;
        for (name, is_tall) in [("tall", true), ("wide", false)] {
            let shares = SIDES.iter().map(|&side| {
                let long = least.div_ceil(side);
                let shape = if is_tall { [long, side] } else { [side, long] };
                self.shares(&entries[..long * side], shape, &scalars)
            });
            let shares = shares.collect::<Result<Vec<_>>>()?;
            for (dim, axis) in ["first", "last"].into_iter().enumerate() {
                let cells = shares.iter().map(|share| format!("{:.0}%", 100.0 * share[dim]));
                println!("| {pairing} | {axis} | {name} | {} |", Vec::from_iter(cells).join(" | "));
            }
        }
        Ok(())
    }

    /// For each axis.
    fn shares<T, S>(
        &self,
        entries: &[T],
        shape: [usize; 2],
        scalars: &Tensor<S>,
    ) -> Result<[f64; 2]>
    where
        T: Element + DotWith<S>,
        S: Element + DotWith<S> + PartialEq,
    {
        let upload = || Tensor::from_host(entries, &shape, self.device);
        let matrices = [upload()?, upload()?, upload()?, upload()?];
        let total = |dim| matrices[0].dot_along_dim(scalars, dim)?.dot_along_dim(scalars, 0);
        let first = total(0)?;
        if first.to_host()? != total(1)?.to_host()? {
            return Err(format!("the two orders of summing {shape:?} disagree").into());
        }
        let queue_and_wait = |dim| {
            for matrix in matrices.iter().cycle().take(self.calls) {
                matrix.dot_along_dim(scalars, dim)?;
            }
            Ok(first.to_host().map(drop)?)
        };
        let bytes = size_of_val(entries) + (shape[0] + shape[1]) * size_of::<S>();
        let share = |seconds| (bytes * self.calls) as f64 / seconds / self.copy;
        let measure = |dim| median(|| seconds(|| queue_and_wait(dim))).map(share);
        Ok([measure(0)?, measure(1)?])
    }
}
