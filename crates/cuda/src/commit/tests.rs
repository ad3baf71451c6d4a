use curve25519_dalek::RistrettoPoint;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::plain::Plain;
use sworn_backend::{Algebra, Forward, Label, Output};
use sworn_math::{Band, Interval, field};

use super::*;

fn points(count: usize) -> (Vec<Encoding>, Encoding) {
    let step = RistrettoPoint::from_uniform_bytes(&[1; 64]);
    let points = std::iter::successors(Some(step + step), |point| Some(point + step));
    (points.take(count).map(|point| point.compress().0).collect(), step.compress().0)
}

fn upload<B: Forward>(backend: &B, values: &[i128], shape: &Shape, bounds: Interval) -> Tensor<B> {
    let output = Output { shape: shape.clone(), bounds, label: Label::default() };
    backend.upload(values, &output).unwrap()
}

#[test]
fn every_width_of_tabulated_digits_matches_plain() {
    fn commitments<B: Algebra>(backend: &B, generators: &B::Generators) -> Vec<Encoding> {
        let shape = Shape::new([(Axis(2), 254)]);
        let values: Vec<i128> = (0..127).flat_map(|bit| [1 << bit, !(1 << bit)]).collect();
        let tensor = upload(backend, &values, &shape, Interval::ALL);
        let scalars: Vec<_> = field::powers(-field::HALF).take(16).collect();
        let tiles =
            backend.commit_tiles(generators, &[(&tensor, &Tiling::new(&shape, 4))], &scalars);
        let vectors = backend.commit_vectors(generators, &[(&scalars, -field::ONE)]);
        [tiles.unwrap(), vectors.unwrap()].concat()
    }
    let Some(cuda) = crate::for_tests(Cuda::new()) else { return };
    let ((points, blinding), plain) = (points(16), Plain::default());
    let expected = commitments(&plain, &plain.generators(&points, &blinding).unwrap());
    for bits in generators::WINDOW_BITS {
        let generators = Generators::with_sizes(&cuda, &points, &blinding, (bits, 0)).unwrap();
        assert_eq!(commitments(&cuda, &generators), expected, "with {bits} bits");
    }
}

/// A shape, the bits of its windows if it is sorted, and how its entries are drawn.
type Case = (Shape, Option<u32>, fn(&mut ChaCha8Rng) -> i32);

/// Sorts tiles whether that pays or not, in little scratch memory.
fn assert_buckets_match_plain(tile_bits: usize, cases: &[Case]) {
    let Some(cuda) = crate::for_tests(Cuda::new()) else { return };
    let ((points, blinding), plain) = (points(1 << tile_bits), Plain::default());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut on_device, mut on_host, mut tilings, mut bits) = (vec![], vec![], vec![], vec![]);
    for (turn, (shape, window_bits, draw)) in cases.iter().enumerate() {
        let values: Vec<_> = (0..shape.entries()).map(|_| draw(&mut random).into()).collect();
        let high: i128 = [i32::MAX.into(), i64::MAX.into()][turn % 2];
        on_device.push(upload(&cuda, &values, shape, Interval::new(!high, high)));
        on_host.push(upload(&plain, &values, shape, Interval::ALL));
        tilings.push(Tiling::new(shape, tile_bits));
        bits.extend(vec![*window_bits; tilings[turn].tiles()]);
    }
    let blinders: Vec<_> = field::powers(field::HALF).take(bits.len()).collect();
    let generators = plain.generators(&points, &blinding).unwrap();
    let expected =
        plain.commit_tiles(&generators, &Vec::from_iter(on_host.iter().zip(&tilings)), &blinders);

    let generators = Generators::with_sizes(&cuda, &points, &blinding, (6, 200 << 10)).unwrap();
    let tiles = generators.tiles(&cuda, &Vec::from_iter(on_device.iter().zip(&tilings))).unwrap();
    let (mut sorted, mut windows) = (Vec::new(), Vec::new());
    // SAFETY: the tensors are alive.
    let widths = unsafe { buckets::measure(&cuda, &tiles, &tiles.all) }.unwrap();
    for ((&tile, widths), bits) in tiles.all.iter().zip(widths).zip(bits) {
        let Some(bits) = bits else { continue };
        sorted.push(tile);
        windows.extend(widths.windows(tile, bits));
    }
    // SAFETY: the tensors are alive, and each position has a generator.
    let found =
        unsafe { generators.commit_both_ways(&cuda, &tiles, (&sorted, &windows), &blinders) };
    assert_eq!(found.unwrap(), expected.unwrap());
}

fn line(len: usize) -> Shape {
    Shape::new([(Axis(2), len)])
}

/// Powers of two and their neighbours, where digits carry, between long runs of empty buckets.
fn edge(random: &mut ChaCha8Rng) -> i32 {
    let power = 1i32 << random.random_range(0..32);
    power.wrapping_add(random.random_range(-1..2)).wrapping_mul(random.random_range(-1..2))
}

#[test]
fn buckets_match_plain_for_every_width_of_windows() {
    let case = |bits| -> Case { (line(700), Some(bits), edge) };
    assert_buckets_match_plain(10, &Vec::from_iter(windows::WINDOW_BITS.map(case)));
}

#[test]
fn buckets_match_plain_on_skewed_values_and_ragged_tiles() {
    let pairs = || Shape::new([(Axis(2), 2), (Axis::TOKEN, 45), (Axis::EARLIER, 70)]);
    let mut cases: Vec<Case> = vec![
        (Shape::new([(Axis::TOKEN, 37), (Axis(2), 100)]), Some(12), |it| it.random::<i32>() >> 9),
        (line(1500), Some(9), |_| 0),
        (line(1500), None, edge),
        (line(1500), Some(9), |_| -1),
        (line(1), Some(11), |_| i32::MIN),
        (pairs(), Some(10), |it| it.random::<i32>() >> it.random_range(14..32)),
    ];
    assert_buckets_match_plain(11, &cases);
    let band = Band::new((25..70usize).map(|row| row - 20));
    cases.push((pairs().with_band(band), Some(13), |it| it.random_range(0..1 << 12)));
    assert_buckets_match_plain(11, &cases[5..]);
}

#[test]
fn buckets_match_plain_where_the_terms_outgrow_shared_memory() {
    let cases: [Case; 2] =
        [
            (line(1 << 16), Some(15), |it| it.random_range(0..1 << 14)),
            (line(1 << 16), Some(12), |it| {
                if it.random_ratio(1, 20) { it.random_range(0..9) } else { 4 }
            }),
        ];
    assert_buckets_match_plain(16, &cases);
}
