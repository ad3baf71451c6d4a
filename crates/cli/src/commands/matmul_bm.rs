//! `sworn matmul-bm`

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use serde_json::json;
use sworn::internal::parts;
use sworn_prover::MatrixPairs;

use crate::error::{Error, Result};
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};

#[derive(clap::Args)]
pub struct Options {
    /// PREFIX_A0.bin, PREFIX_A1.bin, … each hold DIM0 × DIM1 little-endian int32, row by row
    prefix_a: OsString,
    /// Likewise, with DIM1 × DIM2
    prefix_b: OsString,
    /// How many products there are
    #[arg(value_parser = length())]
    num: usize,
    /// The rows of A
    #[arg(value_parser = length())]
    dim0: usize,
    /// The columns of A, and the rows of B
    #[arg(value_parser = length())]
    dim1: usize,
    /// The columns of B
    #[arg(value_parser = length())]
    dim2: usize,
    #[command(flatten)]
    device: DeviceOption,
}

fn length() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1 << 20)
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let Options { prefix_a, prefix_b, num, dim0, dim1, dim2, device } = options;
    let read_all = |prefix, lens| (0..num).map(|at| read(prefix, at, lens)).collect::<Result<_>>();
    let (left, right) = (read_all(&prefix_a, [dim0, dim1])?, read_all(&prefix_b, [dim1, dim2])?);
    let pairs = MatrixPairs { lens: [dim0, dim1, dim2], left, right };
    let time = parts::backend(&device.open()?).prove_products(&pairs);
    let seconds = time.map_err(|cause| sworn::Error::Prover(cause.into()))?.as_secs_f64();
    let line = Lines::default().sentence(format_args!("Matmul sumcheck time: {seconds:.6} s"));
    Ok(output.either(&json!({ "sumcheck_seconds": seconds }), &line)?)
}

fn read(prefix: &OsStr, number: usize, [rows, columns]: [usize; 2]) -> Result<Vec<i32>> {
    let mut path = PathBuf::from(prefix);
    path.as_mut_os_string().push(format!("{number}.bin"));
    let unreadable = |cause| Error::Read { path: path.clone(), cause };
    let check = |bytes| match bytes == 4 * rows as u64 * columns as u64 {
        true => Ok(()),
        false => Err(Error::MatrixLength { path: path.clone(), bytes, rows, columns }),
    };
    check(path.metadata().map_err(unreadable)?.len())?;
    let bytes = fs::read(&path).map_err(unreadable)?;
    check(bytes.len() as u64)?;
    Ok(bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect())
}
