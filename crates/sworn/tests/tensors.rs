//! Field tensors on each device, against the fields' own arithmetic on the host.

use std::fmt::Debug;
use std::iter::Sum;
use std::ops::Mul;
use std::sync::LazyLock;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use sworn::tensors::ark_ff::PrimeField;
use sworn::tensors::p3_field::{BasedVectorSpace, Field, PrimeCharacteristicRing};
use sworn::tensors::{DotWith, Element, KoalaBear, KoalaBearExtension, Scalar, Tensor};
use sworn::{Device, Error};

/// The CPU, and then a GPU if there is one.
static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    [Device::cpu()].into_iter().chain(sworn_cuda::for_tests(Device::cuda())).collect()
});

trait Sample: Element + Debug + PartialEq + Send + Sync {
    fn uniform(random: &mut SmallRng) -> Self;
    /// What brings unreduced sums nearest to an overflow.
    fn extreme() -> Self;
}

impl Sample for KoalaBear {
    fn uniform(random: &mut SmallRng) -> Self {
        random.random()
    }

    fn extreme() -> Self {
        -Self::TWO.exp_u64(32).inverse()
    }
}

impl Sample for KoalaBearExtension {
    fn uniform(random: &mut SmallRng) -> Self {
        random.random()
    }

    fn extreme() -> Self {
        <Self as BasedVectorSpace<KoalaBear>>::from_basis_coefficients_fn(|_| Sample::extreme())
    }
}

impl Sample for i64 {
    fn uniform(random: &mut SmallRng) -> Self {
        random.random()
    }

    fn extreme() -> Self {
        Self::MIN
    }
}

impl Sample for Scalar {
    fn uniform(random: &mut SmallRng) -> Self {
        let [high, low] = random.random::<[u128; 2]>().map(Self::from);
        high * Self::from(u128::MAX) + low
    }

    fn extreme() -> Self {
        Self::new_unchecked(Self::MODULUS_MINUS_ONE_DIV_TWO << 1)
    }
}

trait Factor<T>: Sample + From<T> + Mul<Output = Self> + Sum {}

impl<T, S: Sample + From<T> + Mul<Output = S> + Sum> Factor<T> for S {}

fn random<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| T::uniform(&mut random)).collect()
}

fn compare<T, S>(entries: &[T], shape: &[usize], scalars: &[S], dim: usize)
where
    T: Sample + DotWith<S>,
    S: Factor<T>,
{
    let kept = [&shape[..dim], &shape[dim + 1..]].concat();
    let (len, inner) = (shape[dim], shape[dim + 1..].iter().product::<usize>());
    let sum = |at: usize| -> S {
        let entry = |k| entries[(at / inner * len + k) * inner + at % inner];
        (0..len).map(|k| scalars[k] * S::from(entry(k))).sum()
    };
    let expected: Vec<S> = (0..kept.iter().product()).into_par_iter().map(sum).collect();
    for device in &*DEVICES {
        let tensor = Tensor::from_host(entries, shape, device).unwrap();
        let scalars = Tensor::from_host(scalars, &[scalars.len()], device).unwrap();
        let sums = tensor.dot_along_dim(&scalars, dim).unwrap();
        assert_eq!(sums.shape(), kept);
        let pairing = std::any::type_name::<(T, S)>();
        let is_right = sums.to_host().unwrap() == expected;
        assert!(is_right, "{shape:?} along {dim} on {}, for {pairing}", device.name());
    }
}

/// Calls a function for each pairing of entries and scalars.
macro_rules! for_each_pairing {
    ($function:ident $arguments:tt) => {
        $function::<KoalaBear, KoalaBear> $arguments;
        $function::<KoalaBear, KoalaBearExtension> $arguments;
        $function::<KoalaBearExtension, KoalaBearExtension> $arguments;
        $function::<i64, Scalar> $arguments;
        $function::<Scalar, Scalar> $arguments;
    };
}

/// With `spare` scalars past the axis's length.
fn check<T: Sample + DotWith<S>, S: Factor<T>>(shape: &[usize], dim: usize, spare: usize) {
    let entries = random::<T>(shape.iter().product(), 1);
    compare(&entries, shape, &random::<S>(shape[dim] + spare, 2), dim);
}

fn check_every_axis(shapes: &[&[usize]]) {
    for shape in shapes {
        for dim in 0..shape.len() {
            for_each_pairing!(check(shape, dim, 0));
        }
    }
}

#[test]
fn sp1s_shapes_match_the_host() {
    for (shape, dim) in [([100, 10], 1), ([100, 100], 1), ([100, 65536], 1), ([10, 1500], 0)] {
        for_each_pairing!(check(&shape, dim, 0));
    }
}

#[test]
fn any_axis_of_any_rank_matches_the_host() {
    check_every_axis(&[&[77], &[5, 12, 8], &[3, 70, 67], &[9, 3, 260], &[2, 3, 2, 1, 4, 3, 2, 5]]);
}

#[test]
fn sums_that_are_shared_among_many_threads_match_the_host() {
    check_every_axis(&[&[70_001], &[3, 20_000], &[20_001, 4], &[2, 9001, 3], &[1030, 130]]);
}

#[test]
fn random_shapes_match_the_host() {
    let mut random = SmallRng::seed_from_u64(3);
    for _ in 0..60 {
        let shape = [5, 8, 7].map(|bits| {
            let longest = 1 << random.random_range(0..=bits);
            random.random_range(1..=longest)
        });
        for_each_pairing!(check(&shape, 1, 0));
    }
}

#[test]
fn empty_and_one_entry_axes_match_the_host() {
    check_every_axis(&[&[0], &[1], &[0, 0], &[0, 5], &[3, 0, 4], &[1, 1], &[1, 300], &[300, 1]]);
}

#[test]
fn scalars_past_the_axis_are_ignored() {
    for (shape, dim) in [([6, 7], 0), ([6, 7], 1), ([5, 8], 1), ([0, 7], 0)] {
        for_each_pairing!(check(&shape, dim, 9));
    }
}

#[test]
fn the_largest_values_do_not_overflow() {
    fn check<T: Sample + DotWith<S>, S: Factor<T>>(dim: usize) {
        let entries = [T::extreme()].repeat(3000 * 12);
        compare(&entries, &[3000, 12], &[S::extreme(); 3000], dim);
    }
    for dim in 0..2 {
        for_each_pairing!(check(dim));
    }
}

#[test]
fn a_tensor_comes_back_as_it_went() {
    fn check<T: Sample>(device: &Device) {
        let values = [random(4, 1), vec![T::extreme(), T::default()]].concat();
        for (values, shape) in [(&values[..], &[2, 3][..]), (&values[5..], &[]), (&[], &[4, 0])] {
            let tensor = Tensor::from_host(values, shape, device).unwrap();
            assert_eq!((tensor.shape(), &tensor.to_host().unwrap()[..]), (shape, values));
        }
    }
    for device in &*DEVICES {
        check::<KoalaBear>(device);
        check::<KoalaBearExtension>(device);
        check::<i64>(device);
        check::<Scalar>(device);
    }
}

#[test]
fn each_mistake_is_a_typed_error() {
    let problem = |result: sworn::Result<Tensor<KoalaBear>>| match result {
        Err(Error::Tensor(problem)) => format!("{problem:?}"),
        other => panic!("{other:?}"),
    };
    for device in &*DEVICES {
        let ones = |len, shape| Tensor::from_host(&vec![KoalaBear::ONE; len], shape, device);
        let (matrix, pair) = (ones(6, &[2, 3]).unwrap(), ones(2, &[2]).unwrap());
        let mistakes = [
            (ones(5, &[2, 3]), "Length { shape: [2, 3], expected: 6, found: 5 }"),
            (ones(0, &[0, 1 << 41]), "TooLarge([0, 2199023255552])"),
            (ones(0, &[1 << 32; 2]), "TooLarge([4294967296, 4294967296])"),
            (matrix.dot_along_dim(&pair, 2), "NoSuchAxis { shape: [2, 3], dim: 2 }"),
            (matrix.dot_along_dim(&matrix, 0), "NotAVector([2, 3])"),
            (matrix.dot_along_dim(&pair, 1), "TooFewScalars { dim: 1, len: 3, found: 2 }"),
        ];
        mistakes.into_iter().for_each(|(result, expected)| assert_eq!(problem(result), expected));

        let cpu = Device::cpu();
        let sums =
            matrix.dot_along_dim(&Tensor::from_host(&[KoalaBear::ONE; 2], &[2], &cpu).unwrap(), 0);
        if device.name() == cpu.name() {
            assert_eq!(sums.unwrap().to_host().unwrap(), [KoalaBear::TWO; 3]);
        } else {
            assert_eq!(problem(sums), "OtherDevice");
        }
    }
}

/// Entry (i, j) is rows[i] · columns[j], so the host needs no pass over the matrix.
fn check_past_2_to_the_31<T, S>(sample: impl Fn(usize) -> Vec<T>)
where
    T: Sample + DotWith<S> + Mul<Output = T>,
    S: Factor<T>,
{
    let device = DEVICES.last().unwrap();
    let shape = [32_771, 65_540];
    let [rows, columns] = shape.map(sample);
    let entry = |at| rows[at / shape[1]] * columns[at % shape[1]];
    let entries: Vec<_> = (0..shape[0] * shape[1]).into_par_iter().map(entry).collect();
    assert!(entries.len() > 1 << 31);
    let matrix = Tensor::from_host(&entries, &shape, device).unwrap();
    let scalars = random::<S>(shape[1], 1);
    let on_device = Tensor::from_host(&scalars, &shape[1..], device).unwrap();
    for (dim, (summed, kept)) in [(&rows, &columns), (&columns, &rows)].into_iter().enumerate() {
        let dot: S = scalars.iter().zip(summed).map(|(by, x)| *by * S::from(*x)).sum();
        let sums = matrix.dot_along_dim(&on_device, dim).unwrap().to_host().unwrap();
        assert!(sums.into_iter().eq(kept.iter().map(|x| dot * S::from(*x))), "along {dim}");
    }
}

#[test]
#[ignore = "the tensor has 9 GB"]
fn base_entries_past_2_to_the_31_match_the_host() {
    check_past_2_to_the_31::<KoalaBear, KoalaBear>(|len| random(len, len as u64));
    check_past_2_to_the_31::<KoalaBear, KoalaBearExtension>(|len| random(len, len as u64));
}

#[test]
#[ignore = "the tensor has 34 GB"]
fn extension_entries_past_2_to_the_31_match_the_host() {
    check_past_2_to_the_31::<KoalaBearExtension, KoalaBearExtension>(|len| random(len, len as u64));
}

#[test]
#[ignore = "the tensor has 17 GB"]
fn integers_past_2_to_the_31_match_the_host() {
    let small = |len| random::<i64>(len, len as u64).iter().map(|x| x % 12).collect();
    check_past_2_to_the_31::<i64, Scalar>(small);
}
