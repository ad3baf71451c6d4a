//! Times each operation on pairs for a triangle, a past, a window and many texts, with the heads
//! of an 8B model. Its cost for each pair should be about the same in all.
//!
//! `cargo run --release --example bench_pairs -- [cpu]`

use std::time::Instant;

use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as BASE;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::{Algebra, Bits, Label, LeafColumn, Output, Reduction, Result, Tensor};
use sworn_math::field::{self, ONE, ZERO};
use sworn_math::{Axis, Band, Interval, Shape, Tiling};

const HEADS: [(Axis, usize); 2] = [(Axis(2), 8), (Axis(3), 4)];
const CHANNELS: (Axis, usize) = (Axis(4), 128);
const TILE_BITS: usize = 14;

fn output(shape: &Shape, bits: u32) -> Output {
    let bounds = Interval::new(-1 << (bits - 1), (1 << (bits - 1)) - 1);
    Output { shape: shape.clone(), bounds, label: Label::default() }
}

fn random<B: Algebra>(backend: &B, shape: &Shape) -> Result<Tensor<B>> {
    let mut source = ChaCha8Rng::seed_from_u64(1);
    let values: Vec<_> = (0..shape.entries()).map(|_| source.random::<i32>() >> 10).collect();
    backend.upload(&values, &output(shape, 22))
}

/// Prints the least time of three runs, and returns the last result.
fn time<B: Algebra, T>(backend: &B, name: &str, work: impl Fn() -> Result<T>) -> Result<T> {
    let (mut least, mut result) = (f64::MAX, None);
    for _ in 0..3 {
        drop(result.take());
        let start = Instant::now();
        result = Some(work()?);
        assert_eq!(backend.take_fault()?, None);
        least = least.min(start.elapsed().as_secs_f64());
    }
    print!("  {name} {:.2}", least * 1e3);
    Ok(result.expect("it ran"))
}

fn operations<B: Algebra>(backend: &B, generators: &B::Generators, pairs: &Shape) -> Result<()> {
    let [tokens, earlier] = [(Axis::TOKEN, pairs.rows()), (Axis::EARLIER, pairs.columns())];
    let rows = Shape::new([tokens, HEADS[0], HEADS[1], CHANNELS]);
    let queries = random(backend, &rows)?;
    let keys = random(backend, &Shape::new([earlier, HEADS[0], CHANNELS]))?;
    let scores = time(backend, "scores", || backend.einsum(&queries, &keys, &output(pairs, 51)))?;
    let of_rows = output(&pairs.filter(|axis| axis != Axis::EARLIER), 51);
    let max = time(backend, "max", || backend.reduce(Reduction::Max, &scores, &of_rows))?;
    let (terms, bits) = ([(1, &max), (-1, &scores)], Bits { shift: 0, width: Some(22) });
    let gaps = time(backend, "gaps", || backend.linear(&terms, 0, bits, &output(pairs, 23)))?;
    time(backend, "values", || backend.einsum(&gaps, &keys, &output(&rows, 60)))?;

    let tiling = Tiling::exact(pairs, TILE_BITS);
    let scalars = field::powers(field::from_uniform_bytes(&[7; 64]));
    let scalars: Vec<_> = scalars.take(tiling.tiles().max(pairs.columns())).collect();
    let weights = [HEADS[1], tokens].map(|(axis, len)| (axis, scalars[..len].to_vec()));
    time(backend, "contract", || backend.contract(&[&gaps], &weights))?;
    let tiles: Vec<_> = (0..tiling.tiles()).zip(scalars.iter().copied()).collect();
    let row = Shape::new([(Axis(2), 1 << TILE_BITS)]);
    time(backend, "sum_tiles", || backend.sum_tiles(&[(ONE, &gaps)], &tiling, &tiles, &row))?;
    let blinders = &scalars[..tiling.tiles()];
    time(backend, "commit", || backend.commit_tiles(generators, &[(&gaps, &tiling)], blinders))?;
    let (base, x) = (scalars[1], Some(&gaps));
    let leaves = [LeafColumn { tiling: &tiling, base, at_zero: ZERO, x, y: None, counts: None }];
    time(backend, "tree", || backend.fraction_tree(&leaves, ZERO)).map(drop)
}

/// A smaller `scale` shortens every text.
fn bench<B: Algebra>(backend: &B, scale: usize) -> Result<()> {
    println!("{}, in ms", backend.name());
    let points = std::iter::successors(Some(BASE + BASE), |point| Some(point + BASE));
    let points: Vec<_> = points.take(1 << TILE_BITS).map(|point| point.compress().0).collect();
    let generators = backend.generators(&points, &BASE.compress().0)?;
    let [whole, window, texts]: [fn(usize) -> usize; 3] =
        [|_| 0, |row| row.saturating_sub(127), |row| row / 300 * 300];
    for (name, rows, past, first) in [
        ("a triangle", 512 * scale, 0, whole),
        ("a past", 48 * scale, 8000, whole),
        ("a window of 128", 1024 * scale, 0, window),
        ("texts of 300", 1024 * scale, 0, texts),
        ("decoding", 1, 127, whole),
        ("decoding in a window of 128", 1, 8000, window),
    ] {
        let dims = HEADS.into_iter().chain([(Axis::TOKEN, rows), (Axis::EARLIER, past + rows)]);
        let pairs = Shape::new(dims).with_band(Band::new((past..past + rows).map(first)));
        println!("{name}: {rows} rows after {past}, {} pairs", pairs.entries());
        operations(backend, &generators, &pairs)?;
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    match std::env::args().any(|word| word == "cpu") {
        true => bench(&sworn_cpu::Cpu::new(), 1),
        false => bench(&sworn_cuda::Cuda::new()?, 4),
    }
}
