//! `Algebra` on a GPU: against the plain back end, and by its own identities at sizes that are
//! too large for that one, where blocks loop and grids are long.

mod support;

use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT as BASE;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::plain::Plain;
use sworn_backend::{
    Algebra, Forward, Label, LeafColumn, Operand, Output, Regrouping, RoundSums, Tensor,
    TileWeights,
};
use sworn_cuda::Cuda;
use sworn_math::field::{self, HALF, ONE, ZERO};
use sworn_math::{Axis, Interval, Scalar, Shape, Tiling, multilinear};

use support::gpu;

sworn_conformance::algebra_tests!(gpu());

/// The emulator would take hours over the large cases.
fn real_gpu() -> Option<Cuda> {
    let cuda = gpu()?;
    let is_emulated = cuda.name().starts_with("Emulated");
    if is_emulated {
        eprintln!("skipped: this size needs a real GPU");
    }
    (!is_emulated).then_some(cuda)
}

struct Random(ChaCha8Rng);

impl Random {
    fn new() -> Self {
        Self(ChaCha8Rng::seed_from_u64(3))
    }

    fn scalar(&mut self) -> Scalar {
        field::from_uniform_bytes(&self.0.random())
    }

    fn scalars(&mut self, len: usize) -> Vec<Scalar> {
        (0..len).map(|_| self.scalar()).collect()
    }

    /// Of every width up to `bits`.
    fn integers(&mut self, len: usize, bits: u32) -> Vec<i128> {
        (0..len)
            .map(|_| (self.0.random::<i64>() >> self.0.random_range(64 - bits..64)).into())
            .collect()
    }
}

fn rows(tokens: usize, width: usize) -> Shape {
    Shape::new([(Axis::TOKEN, tokens), (Axis(2), width)])
}

fn upload<B: Forward>(backend: &B, values: &[i128], shape: &Shape) -> Tensor<B> {
    let bounds = Interval::around(values.iter().copied());
    backend
        .upload(values, &Output { shape: shape.clone(), bounds, label: Label::default() })
        .unwrap()
}

/// Verifies a sumcheck for Σ weight · eq(`point`, x) · summand, whose sum is `claim` or else what
/// the first round says. Returns the challenges, the lowest first, and the last columns.
fn verify_rounds(
    cuda: &Cuda,
    mut tables: <Cuda as Algebra>::Tables,
    (mut claim, point, weights): (Scalar, &[Scalar], &[Scalar]),
    random: &mut Random,
) -> (Vec<Scalar>, Vec<Vec<Scalar>>) {
    let mut challenges: Vec<Scalar> = Vec::new();
    for (top, coordinate) in point.iter().enumerate().rev() {
        let sums = cuda.round(&mut tables, challenges.first().copied(), &point[..top]).unwrap();
        if challenges.is_empty() && sums.at_one.is_none() {
            assert_eq!(cuda.first_quadratic(&mut tables, &point[..top]).unwrap(), sums.quadratic);
        }
        let rise =
            sums.at_one.map_or((claim - sums.at_zero) / coordinate, |one| one - sums.at_zero);
        let challenge = random.scalar();
        claim = sums.at_zero + challenge * (rise + sums.quadratic * (challenge - ONE));
        challenges.insert(0, challenge);
    }
    let columns = cuda.finish(tables, challenges.first().copied()).unwrap();
    let summand = |tile| columns.chunks(2).map(|pair| pair[0][tile] * pair[1][tile]).sum();
    let summands: Vec<_> = (0..weights.len()).map(summand).collect();
    assert_eq!(claim, field::dot(&summands, weights), "after {} rounds", point.len());
    (challenges, columns)
}

#[test]
fn a_large_lookup_balances_and_every_level_verifies() {
    const COPIES: usize = 40;
    let Some(cuda) = real_gpu() else { return };
    let mut random = Random::new();
    let pairs = Shape::new([(Axis(2), 4), (Axis::TOKEN, 700), (Axis::EARLIER, 700)]);
    let (shapes, table) = ([rows(500, 4096), pairs], Shape::new([(Axis(2), 1 << 17)]));
    let mut counts = vec![0; table.entries()];
    let keys = shapes.each_ref().map(|shape| {
        let keys: Vec<_> = random.integers(shape.entries(), 17).iter().map(|x| x.abs()).collect();
        keys.iter().for_each(|&key| counts[key as usize] += COPIES as i128);
        (upload(&cuda, &keys, shape), Tiling::exact(shape, 16))
    });
    let (base, counts) = (random.scalar(), upload(&cuda, &counts, &table));
    let table = Tiling::exact(&table, 16);
    let column = |tiling, x, counts| LeafColumn { tiling, base, at_zero: ZERO, x, y: None, counts };
    let lookups =
        keys.iter().cycle().take(2 * COPIES).map(|(x, tiling)| column(tiling, Some(x), None));
    let columns: Vec<_> = lookups.chain([column(&table, None, Some(&counts))]).collect();

    let (mut tree, mut nodes) = cuda.fraction_tree(&columns, ZERO).unwrap();
    assert_eq!(nodes.iter().map(|[p, q]| *p / q).sum::<Scalar>(), ZERO);
    let mut point = Vec::new();
    for _ in 0..16 {
        let (lambda, weights) = (random.scalar(), random.scalars(nodes.len()));
        let claim = nodes.iter().zip(&weights).map(|([p, q], w)| (lambda * q + p) * w).sum();
        let tables = cuda.next_level(&mut tree, lambda, &TileWeights::listed(&weights)).unwrap();
        let (challenges, last) =
            verify_rounds(&cuda, tables, (claim, &point, &weights), &mut random);
        let top = random.scalar();
        for (tile, node) in nodes.iter_mut().enumerate() {
            let [p0, q1, q0, mixed] = [0, 1, 2, 3].map(|column| last[column][tile]);
            *node = [p0 + top * (mixed - lambda * q1 - p0), q0 + top * (q1 - q0)];
        }
        point = [challenges, vec![top]].concat();
    }
}

#[test]
fn a_large_product_verifies_and_ends_at_its_factors() {
    let Some(cuda) = real_gpu() else { return };
    let (mut random, shape) = (Random::new(), rows(512, 4096));
    let values = [20, 64].map(|bits| random.integers(shape.entries(), bits));
    let tensors = values.each_ref().map(|values| upload(&cuda, values, &shape));
    let factors: Vec<_> = [[0, 0], [0, 1], [1, 1]]
        .repeat(8)
        .iter()
        .map(|pair| pair.map(|at| Operand::Integers(&tensors[at])))
        .collect();
    let tiling = Tiling::new(&shape, 16);
    let (point, weights) = (random.scalars(16), random.scalars(factors.len() * tiling.tiles()));
    let tables = cuda.product_tables(&factors, &tiling, &TileWeights::listed(&weights)).unwrap();
    let (challenges, last) = verify_rounds(&cuda, tables, (ZERO, &point, &weights), &mut random);
    let first_tile: Vec<_> = values[0][..1 << 16].iter().map(|&value| value.into()).collect();
    assert_eq!(last[0][0], field::dot(&first_tile, &multilinear::eq_table(&challenges, 1 << 16)));
}

/// G_x is (x + 2)·H, so that a commitment is one multiple of H.
fn generators_with_logarithms(cuda: &Cuda, len: usize) -> <Cuda as Algebra>::Generators {
    let points = std::iter::successors(Some(BASE + BASE), |point| Some(point + BASE));
    let points: Vec<_> = points.take(len).map(|point| point.compress().0).collect();
    cuda.generators(&points, &BASE.compress().0).unwrap()
}

fn with_logarithm(logarithm: Scalar) -> [u8; 32] {
    (BASE * curve25519_dalek::Scalar::from_bytes_mod_order(field::to_bytes(logarithm))).compress().0
}

/// Commits to so many copies of the values, in tiles of a row.
fn assert_rows_have_their_logarithms(cuda: &Cuda, values: &[i128], bits: usize, copies: &[usize]) {
    let (generators, count) = (generators_with_logarithms(cuda, 1 << bits), values.len() >> bits);
    let shape = rows(count, 1 << bits);
    let (tensor, tiling) = (upload(cuda, values, &shape), Tiling::new(&shape, bits));
    let weigh = |row: &[i128]| row.iter().zip(2..).map(|(value, x)| value * x).sum::<i128>();
    let blinders = Random::new().scalars(count);
    let commit = |(row, blinder)| with_logarithm(Scalar::from(weigh(row)) + blinder);
    let expected: Vec<_> = values.chunks(1 << bits).zip(&blinders).map(commit).collect();
    for &copies in copies {
        let tensors = vec![(&tensor, &tiling); copies];
        let found = cuda.commit_tiles(&generators, &tensors, &blinders.repeat(copies)).unwrap();
        assert!(found == expected.repeat(copies), "{copies} copies of rows of 2^{bits}");
    }
}

#[test]
fn large_commitments_have_the_logarithms_of_their_values() {
    const WIDTH: usize = 1 << 15;
    let Some(cuda) = real_gpu() else { return };
    let mut random = Random::new();
    // The second call has more pieces than its scratch memory holds at once.
    assert_rows_have_their_logarithms(&cuda, &random.integers(64 * WIDTH, 40), 15, &[2, 2100]);

    let generators = generators_with_logarithms(&cuda, WIDTH);
    let logarithms: Vec<_> = (2..).take(WIDTH).map(|x: u64| Scalar::from(x)).collect();
    let (vector, blinder) = (random.scalars(WIDTH - 5), random.scalar());
    let commitments = cuda.commit_vectors(&generators, &[(&vector[..], blinder); 20]).unwrap();
    assert_eq!(commitments, [with_logarithm(field::dot(&vector, &logarithms) + blinder); 20]);
}

/// Some rows take buckets and some the table. The second call sorts in several batches.
#[test]
fn long_rows_of_every_width_have_the_logarithms_of_their_values() {
    let Some(cuda) = real_gpu() else { return };
    for bits in [15, 19] {
        let mut values = Random::new().integers(36 << bits, 36);
        for (shift, row) in values.chunks_mut(1 << bits).enumerate() {
            row.iter_mut().for_each(|value| *value >>= shift);
        }
        assert_rows_have_their_logarithms(&cuda, &values, bits, &[20, 1 << (24 - bits)]);
    }
}

#[test]
fn a_generator_that_is_no_group_element_is_refused() {
    let Some(cuda) = gpu() else { return };
    let valid = BASE.compress().0;
    assert!(cuda.generators(&[valid, [1; 32]], &valid).is_err());
    assert!(cuda.generators(&[valid], &[0xff; 32]).is_err());
}

/// All messages of a tree with full, padded and counted tiles, as a prover asks for them.
fn regrouped_messages<B: Algebra>(backend: &B, tile_bits: usize, lambda: Scalar) -> Vec<Scalar> {
    let (mut random, shape) = (Random::new(), rows(5, 1 << (tile_bits - 1)));
    let tensor = upload(backend, &random.integers(shape.entries(), 40), &shape);
    let tiling = Tiling { shape, bits: vec![1, tile_bits - 1] };
    let column = |counts| LeafColumn {
        tiling: &tiling,
        base: HALF,
        at_zero: -HALF,
        x: None,
        y: Some(&tensor),
        counts,
    };
    let keys = upload(backend, &random.integers(tiling.shape.entries(), 20), &tiling.shape);
    let range = LeafColumn { at_zero: ZERO, x: Some(&keys), y: None, ..column(None) };
    let columns = [range, column(None), column(Some(&tensor))];
    let (mut tree, roots) = backend.fraction_tree(&columns, random.scalar()).unwrap();
    let mut messages = Vec::new();
    for variables in 0..tile_bits {
        let weights = random.scalars(roots.len());
        let mut tables =
            backend.next_level(&mut tree, lambda, &TileWeights::listed(&weights)).unwrap();
        let mut rounds = |tables: &mut B::Tables, variables: usize, is_level: bool| {
            let (point, mut challenge) = (random.scalars(variables), None);
            for left in (0..variables).rev() {
                let point = &point[..left];
                if is_level && challenge.is_none() {
                    messages.push(backend.first_quadratic(tables, point).unwrap());
                } else {
                    let sums = backend.round(tables, challenge, point).unwrap();
                    messages.extend([sums.at_zero, sums.quadratic]);
                }
                challenge = Some(random.scalar());
            }
            challenge
        };
        let challenge = rounds(&mut tables, variables, true);
        let none = Regrouping::NO_TILE;
        let regrouping = Regrouping {
            sources: &[5, none, 0, 2, 8, 1, 4, 3],
            missing: &[ZERO, ONE, HALF, lambda],
            tile_weights: &weights[..2],
        };
        assert!(backend.regroup(&mut tables, challenge, &regrouping).unwrap());
        let challenge = rounds(&mut tables, 2, false);
        messages.extend(backend.finish(tables, challenge).unwrap().concat());
    }
    messages
}

#[test]
fn regrouped_levels_match_plain_even_with_lambda_zero() {
    let Some(cuda) = gpu() else { return };
    for (tile_bits, lambda) in [(4, HALF), (10, ZERO), (11, -HALF), (13, ZERO), (13, HALF)] {
        let expected = regrouped_messages(&Plain::default(), tile_bits, lambda);
        assert!(regrouped_messages(&cuda, tile_bits, lambda) == expected, "{tile_bits} bits");
    }
}

#[test]
fn an_uploaded_level_with_factored_weights_matches_plain() {
    fn messages<B: Algebra>(backend: &B) -> Vec<Scalar> {
        let mut random = Random::new();
        let nodes = random.scalars(4 * 300);
        let level = nodes.as_chunks().0.as_chunks().0;
        let weights = TileWeights::listed(&random.scalars(level.len()));
        let tables = backend.upload_level(level, HALF, &weights).unwrap().unwrap();
        let mut messages = backend.finish(tables, None).unwrap().concat();

        let shape = rows(300, 4);
        let tensor = upload(backend, &random.integers(shape.entries(), 20), &shape);
        let places = (0..300).map(|tile| tile * 5 / 3).collect();
        let weights = TileWeights::of_places(places, &random.scalars(9));
        let (factors, tiling) = ([&tensor; 2].map(Operand::Integers), Tiling::new(&shape, 2));
        let mut tables = backend.product_tables(&[factors], &tiling, &weights).unwrap();
        messages.push(backend.round(&mut tables, None, &[HALF]).unwrap().at_zero);
        messages
    }
    let Some(cuda) = gpu() else { return };
    assert!(messages(&cuda) == messages(&Plain::default()));
}

#[test]
fn products_of_the_widest_integers_match_plain() {
    fn messages<B: Algebra>(backend: &B, ends: [i128; 2]) -> Vec<RoundSums> {
        let (mut random, shape) = (Random::new(), rows(3, 500));
        let tensors = [(); 2].map(|()| {
            let pick = |at: &i128| ends[(at & 1) as usize] / (1 + (at & 2));
            let values: Vec<_> = random.integers(shape.entries(), 60).iter().map(pick).collect();
            upload(backend, &values, &shape)
        });
        let (factors, tiling) =
            (tensors.each_ref().map(Operand::Integers), Tiling::new(&shape, 10));
        let weights = random.scalars(tiling.tiles());
        let mut tables =
            backend.product_tables(&[factors], &tiling, &TileWeights::listed(&weights)).unwrap();
        let round = |left| {
            let challenge = (left < 9).then(|| random.scalar());
            backend.round(&mut tables, challenge, &random.scalars(left)).unwrap()
        };
        [9, 8, 7, 6].map(round).to_vec()
    }
    let Some(cuda) = gpu() else { return };
    for spare in [0, 32, 63, 64, 96] {
        let ends = [i128::MIN >> spare, i128::MAX >> spare];
        assert_eq!(messages(&cuda, ends), messages(&Plain::default(), ends), "{ends:?}");
    }
}
