//! Times commitments, fraction trees and product sumchecks at the sizes of a large model.
//!
//! `cargo run --release --example bench_algebra -- [commit] [tree] [product]` needs 40 GiB of
//! device memory. With `SWORN_CUDA_PROFILE=1` it lists each kernel's time too.

use std::time::Instant;

use curve25519_dalek::RistrettoPoint;
use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as BASE;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::{
    Algebra, Forward, Label, LeafColumn, Operand, Output, Result, Tensor, TileWeights, Weight,
};
use sworn_cuda::Cuda;
use sworn_math::field::{self, HALF, ZERO};
use sworn_math::{Axis, Interval, Scalar, Shape, Tiling};

/// Enough distinct tensors of 2^22 entries that their reads miss the cache.
const DISTINCT: usize = 6;

/// A name, tensors of such values, and how many of them a model's block has.
type Kind = (&'static str, Vec<Tensor<Cuda>>, usize);
type Tables = <Cuda as Algebra>::Tables;

struct Bench {
    cuda: Cuda,
    scalars: Vec<Scalar>,
}

fn rows() -> Shape {
    Shape::new([(Axis::TOKEN, 1024), (Axis(2), 4096)])
}

fn pairs() -> Shape {
    Shape::new([(Axis(2), 32), (Axis::TOKEN, 1023), (Axis::EARLIER, 1023)])
}

/// Bell-shaped, with a standard deviation of about 2^`deviation_bits`.
fn bell(random: &mut ChaCha8Rng, deviation_bits: u32) -> i64 {
    let mut uniform = || i64::from(random.random::<i32>());
    (uniform() + uniform() + uniform()) >> (31 - deviation_bits)
}

impl Bench {
    /// Prints the time of the second of two runs.
    fn time(&self, name: &str, items: usize, mut work: impl FnMut() -> Result<()>) -> Result<()> {
        work()?;
        self.cuda.take_profile()?;
        let start = Instant::now();
        work()?;
        let seconds = start.elapsed().as_secs_f64();
        let (total, each) = (seconds * 1e3, seconds * 1e9 / items as f64);
        println!("{name:<44} {total:>9.3} ms = {items:>10} × {each:.3} ns");
        print!("{}", self.cuda.take_profile()?.unwrap_or_default());
        Ok(())
    }

    fn tensors(
        &self,
        shape: &Shape,
        bits: u32,
        mut entry: impl FnMut(&mut ChaCha8Rng) -> i64,
    ) -> Result<Vec<Tensor<Cuda>>> {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let values: Vec<_> = (0..shape.entries() + DISTINCT).map(|_| entry(&mut random)).collect();
        let bounds = Interval::new(-1 << (bits - 1), (1 << (bits - 1)) - 1);
        let output = Output { shape: shape.clone(), bounds, label: Label::default() };
        let upload = |start| self.cuda.upload(&values[start..][..shape.entries()], &output);
        (0..((DISTINCT << 22) / shape.entries()).min(DISTINCT)).map(upload).collect()
    }

    /// A language model's witness.
    fn witness(&self) -> Result<Vec<Kind>> {
        let kind = |name, bits, count, entry: fn(&mut ChaCha8Rng) -> i64| {
            Ok((name, self.tensors(&rows(), bits, entry)?, count))
        };
        [
            kind("values of 11 bits", 24, 11, |random| bell(random, 8)),
            kind("values of 14 bits", 24, 7, |random| bell(random, 11)),
            kind("values of 22 bits", 40, 2, |random| bell(random, 19)),
            kind("remainders of 24 bits", 25, 20, |random| random.random_range(0..1 << 24)),
            kind("remainders of 14 bits", 15, 8, |random| random.random_range(0..1 << 14)),
            kind("activations", 24, 7, |random| bell(random, 15).max(bell(random, 12) - 9000)),
            kind("exponentials", 24, 8, |random| {
                (22. - (bell(random, 9) + 1536) as f64 / 256.).exp2() as i64
            }),
            kind("flags", 2, 8, |random| random.random_ratio(1, 500).into()),
        ]
        .into_iter()
        .collect()
    }

    fn commit(&self) -> Result<()> {
        let mut kinds = self.witness()?;
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let weights = (0..rows().entries()).map(|_| bell(&mut random, 13) as i16).collect();
        let weights = self.cuda.upload_weight(&Weight::scaled(weights, vec![3; 1024]), &rows())?;
        kinds.push(("scaled weights", vec![weights], 0));
        kinds.push(("pairs", self.tensors(&pairs(), 15, |it| it.random_range(0..1 << 14))?, 0));
        [17, 18].into_iter().try_for_each(|row_bits| self.commit_rows(&kinds, row_bits))
    }

    fn commit_rows(&self, kinds: &[Kind], row_bits: usize) -> Result<()> {
        let (cuda, len) = (&self.cuda, (1 << row_bits) + (1 << 15));
        let points = std::iter::successors(Some(BASE), |point| Some(point + BASE));
        let points = RistrettoPoint::double_and_compress_batch(&Vec::from_iter(points.take(len)));
        let points: Vec<_> = points.iter().map(|point| point.0).collect();
        let prepare = || cuda.generators(&points, &BASE.compress().0);
        self.time(&format!("generators for rows of 2^{row_bits}"), len, || prepare().map(drop))?;
        let generators = prepare()?;

        let commit = |name: &str, tensors: Vec<&Tensor<Cuda>>, tile_bits| {
            let tiling = Tiling::new(&tensors[0].shape, tile_bits);
            let job: Vec<_> = tensors.iter().map(|&tensor| (tensor, &tiling)).collect();
            let blinders = &self.scalars[..job.len() * tiling.tiles()];
            let entries = job.len() * tiling.shape.entries();
            self.time(&format!("commit {name}"), entries, || {
                cuda.commit_tiles(&generators, &job, blinders).map(drop)
            })
        };
        let block =
            || kinds.iter().flat_map(|(_, tensors, count)| tensors.iter().cycle().take(*count));
        commit("two blocks' witness", block().chain(block()).collect(), row_bits)?;
        commit("one in tiles of 2^15", block().collect(), 15)?;
        commit("one in tiles of 2^13", block().collect(), 13)?;
        commit("an eighth of one", block().step_by(8).collect(), row_bits)?;
        commit("three of its tensors", block().step_by(24).collect(), row_bits)?;
        let small = self.tensors(&Shape::new([(Axis(2), 1 << 17)]), 24, |it| bell(it, 19))?;
        commit("a small tensor", vec![&small[0]], 11)?;
        for (name, tensors, _) in kinds {
            let count = (1 << 28) / tensors[0].shape.entries();
            commit(name, tensors.iter().cycle().take(count).collect(), row_bits)?;
        }

        let len = 1 << row_bits;
        let halve = |parity| {
            (0..len).map(|at| if at >> 9 & 1 == parity { self.scalars[at] } else { ZERO }).collect()
        };
        let vectors: [Vec<_>; 2] = [0, 1].map(halve);
        let short = vectors.each_ref().map(|vector| (&vector[..1 << 12], HALF));
        self.time("commit two short vectors", 1 << 12, || {
            cuda.commit_vectors(&generators, &short).map(drop)
        })?;
        let job = vectors.each_ref().map(|vector| (&vector[..], HALF));
        self.time("commit two half-zero vectors", len, || {
            cuda.commit_vectors(&generators, &job).map(drop)
        })
    }

    fn rounds(&self, mut tables: Tables, variables: usize, is_level: bool) -> Result<()> {
        let mut challenge = None;
        for left in (0..variables).rev() {
            if is_level && challenge.is_none() {
                self.cuda.first_quadratic(&mut tables, &self.scalars[..left])?;
            } else {
                self.cuda.round(&mut tables, challenge, &self.scalars[..left])?;
            }
            challenge = Some(self.scalars[100 + left]);
        }
        self.cuda.finish(tables, challenge).map(drop)
    }

    fn tree(&self) -> Result<()> {
        let digit = |random: &mut ChaCha8Rng| random.random_range(-1 << 23..1 << 23);
        let (dense, causal) =
            (self.tensors(&rows(), 24, digit)?, self.tensors(&pairs(), 24, digit)?);
        // A row of pairs has one maximum.
        let gap =
            |random: &mut ChaCha8Rng| digit(random) * i64::from(random.random_ratio(511, 512));
        let gaps = self.tensors(&pairs(), 24, gap)?;
        for (name, tensors, has_y, at_zero, leaf_bits, tile_bits) in [
            ("ranges", &dense, false, ZERO, 29, 16),
            ("table rows", &dense, true, ZERO, 29, 16),
            ("ranges of pairs", &causal, false, ZERO, 29, 16),
            ("table rows of pairs", &gaps, true, ZERO, 29, 16),
            ("the same with flags", &gaps, true, HALF, 29, 16),
            ("ranges", &dense, false, ZERO, 26, 14),
            ("ranges", &dense, false, ZERO, 24, 12),
        ] {
            let (tiling, entries) =
                (Tiling::exact(&tensors[0].shape, tile_bits), tensors[0].shape.entries());
            let column = |at: usize| LeafColumn {
                tiling: &tiling,
                base: self.scalars[at],
                at_zero,
                x: Some(&tensors[at % tensors.len()]),
                y: has_y.then(|| &tensors[(at + 1) % tensors.len()]),
                counts: None,
            };
            let columns: Vec<_> = (0..(1 << leaf_bits) / entries).map(column).collect();
            self.time(
                &format!("tree of {name} in tiles of 2^{tile_bits}"),
                columns.len() * entries,
                || {
                    let (mut tree, roots) = self.cuda.fraction_tree(&columns, self.scalars[7])?;
                    (0..tile_bits).try_for_each(|variables| {
                        let (lambda, weights) = (
                            self.scalars[variables],
                            &TileWeights::listed(&self.scalars[..roots.len()]),
                        );
                        self.rounds(
                            self.cuda.next_level(&mut tree, lambda, weights)?,
                            variables,
                            true,
                        )
                    })
                },
            )?;
        }
        Ok(())
    }

    fn product(&self) -> Result<()> {
        let cuda = &self.cuda;
        for (name, shape, bits) in [("24-bit rows", rows(), 24), ("48-bit pairs", pairs(), 48)] {
            let tensors =
                self.tensors(&shape, bits, |random| random.random::<i64>() >> (64 - bits))?;
            let pair =
                |at: usize| [at, at + 1].map(|at| Operand::Integers(&tensors[at % tensors.len()]));
            let factors: Vec<_> = (0..(1 << 28) / shape.entries()).map(pair).collect();
            let tiling = Tiling::new(&shape, 16);
            let weights = &TileWeights::listed(&self.scalars[..factors.len() * tiling.tiles()]);
            self.time(&format!("product of {name}"), factors.len() * shape.entries(), || {
                self.rounds(cuda.product_tables(&factors, &tiling, weights)?, 16, false)
            })?;
        }
        for tile_bits in [7, 12, 17] {
            let shape = Shape::new([(Axis(2), 1 << tile_bits)]);
            let row = cuda.upload_fields(&self.scalars[..1 << tile_bits], &shape)?;
            let (factors, tiling) =
                ([[&row; 2].map(Operand::Fields)], Tiling::new(&shape, tile_bits));
            self.time(
                &format!("rounds of small products of 2^{tile_bits}"),
                100 * tile_bits,
                || {
                    (0..100).try_for_each(|_| {
                        self.rounds(
                            cuda.product_tables(&factors, &tiling, &TileWeights::listed(&[HALF]))?,
                            tile_bits,
                            false,
                        )
                    })
                },
            )?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let scalars =
        field::powers(field::from_uniform_bytes(&[7; 64])).skip(1).take(1 << 18).collect();
    let bench = Bench { cuda: Cuda::new()?, scalars };
    println!("{}", bench.cuda.name());
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let parts = [
        ("commit", Bench::commit as fn(&Bench) -> _),
        ("tree", Bench::tree),
        ("product", Bench::product),
    ];
    let wanted = |name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    parts.iter().filter(|(name, _)| wanted(name)).try_for_each(|(_, part)| part(&bench))
}
