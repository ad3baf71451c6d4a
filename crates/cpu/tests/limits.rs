//! The kernels for small integers agree with the plain back end at the limits of their inputs.

use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::plain::Plain;
use sworn_backend::{
    Algebra, Forward, Label, LeafColumn, Operand, Output, Tensor, TileWeights, Weight,
};
use sworn_cpu::Cpu;
use sworn_math::field::{self, ONE};
use sworn_math::{Axis, Interval, Scalar, Shape, Tiling};

struct Inputs(ChaCha8Rng);

impl Inputs {
    fn new() -> Self {
        Self(ChaCha8Rng::seed_from_u64(1))
    }

    fn scalars(&mut self, len: usize) -> Vec<Scalar> {
        let scalar = |_| {
            let mut bytes = [0; 64];
            self.0.fill_bytes(&mut bytes);
            field::from_uniform_bytes(&bytes)
        };
        (0..len).map(scalar).collect()
    }

    /// Two thirds of the entries are at an end of the bounds.
    fn tensor<B: Algebra>(&mut self, backend: &B, shape: &Shape, bounds: Interval) -> Tensor<B> {
        let entry = |_| {
            let any = self.0.random_range(bounds.low..=bounds.high);
            [bounds.low, bounds.high, any][self.0.random_range(0..3)]
        };
        let values: Vec<_> = (0..shape.entries()).map(entry).collect();
        backend.upload(&values, &output(shape, bounds)).unwrap()
    }
}

fn output(shape: &Shape, bounds: Interval) -> Output {
    Output { shape: shape.clone(), bounds, label: Label::default() }
}

macro_rules! assert_agree {
    ($case:expr, |$backend:ident| $body:expr) => {{
        let $backend = &Plain::default();
        let expected = $body;
        for $backend in &Vec::from_iter(Cpu::all()) {
            assert!($body == expected, "{:?}", $case);
        }
    }};
}

/// Every message of a tree of padded tiles, whose leaves all have the same parts.
fn tree<B: Algebra>(backend: &B, parts: &str, limit: i128, tile_bits: usize) -> Vec<Scalar> {
    let (mut inputs, shape) = (Inputs::new(), Shape::new([(Axis::TOKEN, 11), (Axis(2), 201)]));
    let [x, y, counts] = ['x', 'y', 'c'].map(|part| {
        parts.contains(part).then(|| inputs.tensor(backend, &shape, Interval::new(-limit, limit)))
    });
    let (tiling, challenges) = (Tiling::exact(&shape, tile_bits), inputs.scalars(2));
    let at_zero = if parts.contains('z') { -challenges[0] * challenges[1] } else { 0.into() };
    let (x, y, counts) = (x.as_ref(), y.as_ref(), counts.as_ref());
    let column = LeafColumn { tiling: &tiling, base: challenges[0], at_zero, x, y, counts };
    messages_of_tree(backend, &[column], challenges[1])
}

fn messages_of_tree<B: Algebra>(
    backend: &B,
    columns: &[LeafColumn<B>],
    beta: Scalar,
) -> Vec<Scalar> {
    let (mut inputs, tile_bits) = (Inputs::new(), columns[0].tiling.tile_bits());
    let (mut tree, roots) = backend.fraction_tree(columns, beta).unwrap();
    let mut messages = roots.concat();
    for variables in 0..tile_bits {
        let (lambda, weights) = (inputs.scalars(1)[0], inputs.scalars(roots.len()));
        let mut tables =
            backend.next_level(&mut tree, lambda, &TileWeights::listed(&weights)).unwrap();
        let (point, mut challenge) = (inputs.scalars(variables), None);
        for point in (0..variables).rev().map(|left| &point[..left]) {
            if challenge.is_none() {
                messages.push(backend.first_quadratic(&mut tables, point).unwrap());
            } else {
                let sums = backend.round(&mut tables, challenge, point).unwrap();
                messages.extend([sums.at_zero, sums.quadratic]);
            }
            challenge = inputs.scalars(1).pop();
        }
        messages.extend(backend.finish(tables, challenge).unwrap().concat());
    }
    messages
}

#[test]
fn trees_match_plain_on_both_sides_of_each_limit() {
    for parts in ["x", "xy", "c", "xc", "yc", "xyc", "xyz", "ycz"] {
        for limit in [1 << 24, (1 << 24) + 1, 1 << 30, (1 << 30) + 1] {
            for tile_bits in [3, 9] {
                let case = (parts, limit, tile_bits);
                assert_agree!(case, |backend| tree(backend, parts, limit, tile_bits));
            }
        }
    }
}

/// Every message of a padded table whose only counts are at these rows, with keys beside it or not.
fn table<B: Algebra>(backend: &B, used: &[usize], has_keys: bool, tile_bits: usize) -> Vec<Scalar> {
    let (mut inputs, shape) = (Inputs::new(), Shape::new([(Axis(2), 3000)]));
    let (tiling, challenges) = (Tiling::exact(&shape, tile_bits), inputs.scalars(3));
    let counts: Vec<i128> = (0..shape.entries()).map(|row| used.contains(&row).into()).collect();
    let counts = backend.upload(&counts, &output(&shape, Interval::new(0, 1))).unwrap();
    let values = inputs.tensor(backend, &shape, Interval::new(-99, 99));
    let [base, at_zero, beta] = [challenges[0], challenges[1], challenges[2]];
    let column = |x, y, counts| LeafColumn { tiling: &tiling, base, at_zero, x, y, counts };
    let columns = [column(None, Some(&values), Some(&counts)), column(Some(&values), None, None)];
    messages_of_tree(backend, &columns[..1 + usize::from(has_keys)], beta)
}

#[test]
fn tables_with_unused_tiles_match_plain() {
    for used in [&[][..], &[0], &[255, 1023, 2999], &[7, 300, 600, 900, 1200, 1500, 1800, 2100]] {
        for (has_keys, tile_bits) in [(false, 1), (true, 2), (false, 5), (true, 8), (false, 11)] {
            let case = (used, has_keys, tile_bits);
            assert_agree!(case, |backend| table(backend, used, has_keys, tile_bits));
        }
    }
}

/// Every message of a product of two padded tensors.
fn product<B: Algebra>(backend: &B, bounds: Interval, tile_bits: usize) -> Vec<Scalar> {
    let (mut inputs, shape) = (Inputs::new(), Shape::new([(Axis::TOKEN, 11), (Axis(2), 201)]));
    let (factors, tiling) =
        ([(); 2].map(|()| inputs.tensor(backend, &shape, bounds)), Tiling::new(&shape, tile_bits));
    let (factors, weights) =
        (factors.each_ref().map(Operand::Integers), inputs.scalars(tiling.tiles()));
    let mut tables =
        backend.product_tables(&[factors], &tiling, &TileWeights::listed(&weights)).unwrap();
    let (point, mut challenge, mut messages) = (inputs.scalars(tile_bits), None, Vec::new());
    for left in (0..tile_bits).rev() {
        let sums = backend.round(&mut tables, challenge, &point[..left]).unwrap();
        messages.extend([sums.at_zero, sums.quadratic].into_iter().chain(sums.at_one));
        challenge = inputs.scalars(1).pop();
    }
    [messages, backend.finish(tables, challenge).unwrap().concat()].concat()
}

#[test]
fn products_match_plain_on_both_sides_of_one_word() {
    for bounds in [(1 << 50) - 1, 1 << 50].map(|high| Interval::new(-1 << 50, high)) {
        for tile_bits in [0, 1, 2, 9] {
            assert_agree!((bounds, tile_bits), |backend| product(backend, bounds, tile_bits));
        }
    }
}

#[test]
fn long_sums_of_the_largest_words_match_plain() {
    let shape = Shape::new([(Axis(2), 1920), (Axis(3), 9)]);
    let transposed = Shape::new([(Axis(3), 9), (Axis(2), 1920)]);
    // Its limbs in memory are nearly all ones.
    let weight = Scalar::new_unchecked(ark_ff::BigInt([!0, !0, !0, (1 << 60) - 1]));
    for (shape, bits) in [&shape, &transposed].into_iter().flat_map(|own| [(own, 51), (own, 127)]) {
        let largest = i128::MAX >> (127 - bits);
        assert_agree!((shape, bits), |backend| {
            let output = output(shape, Interval::new(0, largest));
            let tensor = backend.upload(&vec![largest; shape.entries()], &output).unwrap();
            let sums = backend.contract(&[&tensor], &[(Axis(2), vec![weight; 1920])]).unwrap();
            backend.download_sum(&[(ONE, &sums[0])]).unwrap()
        });
    }
}

#[test]
fn products_of_the_lowest_limbs_and_weights_match_plain() {
    let (inner, [t, o, d]) = (9000, [Axis::TOKEN, Axis(2), Axis(3)]);
    let weight = Weight::scaled(vec![i16::MIN; 5 * inner], vec![3; 5]);
    // Each limb of these is −256, or the top one is 256.
    for entry in [-256, -256 * 513, 256 * 512 - 1] {
        assert_agree!(entry, |backend| {
            let rows = output(&Shape::new([(t, 3), (d, inner)]), Interval::around([entry]));
            let rows = backend.upload(&vec![entry; 3 * inner], &rows).unwrap();
            let weight = backend.upload_weight(&weight, &Shape::new([(o, 5), (d, inner)])).unwrap();
            let result = output(&Shape::new([(t, 3), (o, 5)]), Interval::ALL);
            backend.download(&backend.einsum(&rows, &weight, &result).unwrap()).unwrap()
        });
    }
}

#[test]
fn an_invalid_generator_is_an_error() {
    for backend in Cpu::all() {
        assert!(backend.generators(&[[0; 32]; 9], &[0; 32]).is_ok());
        assert!(backend.generators(&[[0; 32], [1; 32]], &[0; 32]).is_err());
        assert!(backend.generators(&[[0; 32]], &[1; 32]).is_err());
    }
}
