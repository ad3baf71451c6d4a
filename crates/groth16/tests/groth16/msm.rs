//! Sums of points against arkworks, in all eight groups and on every device.

use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ec::{CurveGroup, VariableBaseMSM};
use ark_ff::{AdditiveGroup, PrimeField, UniformRand};
use rayon::ThreadPoolBuilder;
use sworn_groth16::{Backend, Bls12_381, Bn254, Curve, Device, Group, Mnt4, Mnt6, on_device};

use crate::support::{devices, rng};

type G1 = <Bn254 as Curve>::G1;
type Fr = <Bn254 as Curve>::Fr;

/// The base is this multiple of the generator.
type Term<F> = (i8, F);

fn sum<G: Group>(
    device: &Device,
    bases: &[Affine<G>],
    scalars: &[G::ScalarField],
) -> Projective<G> {
    let integers: Vec<_> = scalars.iter().map(|scalar| scalar.into_bigint()).collect();
    on_device!(device, backend => {
        let scalars = backend.integers::<G::ScalarField>(&integers).unwrap();
        backend.msm::<G>(&backend.bases(bases.to_vec(), 0).unwrap(), &scalars).unwrap()
    })
}

/// So few distinct points make equal and opposite ones meet in every bucket, as sums too.
fn cases<F: PrimeField>() -> Vec<(&'static str, Vec<Term<F>>)> {
    let rng = &mut rng();
    let (any, power) = (F::rand(rng), |bits: u32| F::from(2_u8).pow([u64::from(bits)]));
    let point = |at: u32| (at * 7 % 9) as i8 - 4;
    let edges = [0, 1, 2, 15, 16, 63, 64, 65, 128, F::MODULUS_BIT_SIZE - 1].map(power);
    let edges = edges.into_iter().flat_map(|edge| [edge, edge - F::ONE, -edge]);
    let flag = |at: u32| if at.is_multiple_of(500) { any } else { F::from(at % 3 % 2) };
    vec![
        ("nothing", vec![]),
        ("infinity and zero", vec![(0, any), (1, F::ZERO)]),
        ("one point", vec![(3, any); 9]),
        ("opposite points", vec![(2, any), (-2, any), (1, any), (1, -any)]),
        ("edges of digits", (0..).map(point).zip(edges).collect()),
        ("uniform scalars", (0..50).map(|at| (point(at), F::rand(rng))).collect()),
        ("zeros and ones", (0..8000).map(|at| (point(at / 2), flag(at))).collect()),
    ]
}

fn check<G: Group>() {
    let next = |point: &Projective<G>| Some(*point + G::GENERATOR);
    let multiples = std::iter::successors(Some(Projective::ZERO), next);
    let multiples: Vec<_> = multiples.take(5).map(Projective::into_affine).collect();
    let base = |k: i8| if k < 0 { -multiples[-k as usize] } else { multiples[k as usize] };
    for (name, terms) in cases::<G::ScalarField>() {
        let logarithm: G::ScalarField =
            terms.iter().map(|(k, s)| G::ScalarField::from(*k) * s).sum();
        let wanted = G::GENERATOR * logarithm;
        let (bases, scalars): (Vec<_>, Vec<_>) = terms.iter().map(|(k, s)| (base(*k), *s)).unzip();
        for device in devices() {
            assert!(sum(&device, &bases, &scalars) == wanted, "{name} on {device:?}");
        }
    }
}

macro_rules! on_each_curve {
    ($($test:ident $curve:ident,)*) => {$(
        #[test]
        fn $test() {
            check::<<$curve as Curve>::G1>();
            check::<<$curve as Curve>::G2>();
        }
    )*};
}
on_each_curve! {
    repeated_and_opposite_points_sum_as_in_arkworks_on_bn254 Bn254,
    repeated_and_opposite_points_sum_as_in_arkworks_on_bls12_381 Bls12_381,
    repeated_and_opposite_points_sum_as_in_arkworks_on_mnt4753 Mnt4,
    repeated_and_opposite_points_sum_as_in_arkworks_on_mnt6753 Mnt6,
}

/// On a GPU, a list takes the last one's sort if it has points for the same scalars.
#[test]
fn lists_with_different_gaps_and_starts_share_their_scalars() {
    let rng = &mut rng();
    let scalars: Vec<_> = (0..40).map(|_| Fr::rand(rng)).collect();
    let integers: Vec<_> = scalars.iter().map(|scalar| scalar.into_bigint()).collect();
    // The first scalar, the count of points, and the distance between those at infinity.
    let shapes = [(0, 40, 99), (1, 39, 99), (0, 40, 2), (0, 40, 2), (1, 39, 2), (20, 7, 3)];
    let lists = shapes.map(|(first, count, gap): (usize, usize, usize)| {
        let point = |at| if at % gap == 0 { Affine::identity() } else { Affine::<G1>::rand(rng) };
        (first, (0..count).map(point).collect::<Vec<_>>())
    });
    for device in devices() {
        on_device!(&device, backend => {
            let shared = backend.integers::<Fr>(&integers).unwrap();
            for (first, points) in &lists {
                let found = backend.msm::<G1>(&backend.bases(points.clone(), *first).unwrap(), &shared);
                assert_eq!(found.unwrap(), Projective::msm_unchecked(points, &scalars[*first..]));
            }
        });
    }
}

/// The number of threads decides how a sum is cut into tasks.
#[test]
fn large_sums_match_arkworks_on_any_number_of_threads() {
    let rng = &mut rng();
    let step = G1::GENERATOR * Fr::rand(rng);
    let points = std::iter::successors(Some(step), |point| Some(point.double() + step));
    let bases = Projective::normalize_batch(&points.take(20_000).collect::<Vec<_>>());
    let mut scalar = |at: usize| match at % 8 {
        0 => Fr::from(bool::rand(rng)),
        1 => Fr::from(u64::rand(rng)),
        _ => Fr::rand(rng),
    };
    let scalars: Vec<_> = (0..bases.len()).map(&mut scalar).collect();
    for count in [1, 7, 1000, bases.len()] {
        let (bases, scalars) = (&bases[..count], &scalars[..count]);
        let wanted = Projective::msm(bases, scalars).unwrap();
        for threads in [1, 3, 64] {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            for device in devices() {
                let found = pool.install(|| sum(&device, bases, scalars));
                assert_eq!(found, wanted, "{count} terms on {threads} threads of {device:?}");
            }
        }
    }
}
