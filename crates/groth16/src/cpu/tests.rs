//! What a sum costs, counted in place of timed. Its results are tested in `tests/`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ark_bn254::{Fq, Fr, g1};
use ark_ec::CurveConfig;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::PrimeField;

use super::adder::{Adder, BatchAdder, Pair};
use super::kernels::Integer;
use super::packed::Portable;
use super::{Cpu, GroupKernels, msm};
use crate::synthetic::{Values, fixed_rng, logarithms};

static ADDITIONS: AtomicUsize = AtomicUsize::new(0);
static INVERSIONS: AtomicUsize = AtomicUsize::new(0);

/// BN254's G1, with an adder that counts.
struct Counted;

impl CurveConfig for Counted {
    type BaseField = Fq;
    type ScalarField = Fr;

    const COFACTOR: &[u64] = g1::Config::COFACTOR;
    const COFACTOR_INV: Fr = g1::Config::COFACTOR_INV;
}

impl SWCurveConfig for Counted {
    type ZeroFlag = ();

    const COEFF_A: Fq = g1::Config::COEFF_A;
    const COEFF_B: Fq = g1::Config::COEFF_B;
    const GENERATOR: Affine<Self> = Affine::new_unchecked(g1::G1_GENERATOR_X, g1::G1_GENERATOR_Y);
}

impl GroupKernels for Counted {
    fn adder(_: Cpu) -> Box<dyn Adder<Self>> {
        Box::new(Self)
    }

    fn first_off_curve(_: Cpu, points: &[Affine<Self>]) -> Option<usize> {
        points.iter().position(|point| !point.is_on_curve())
    }

    fn msm_on(cpu: Cpu, bases: &[Affine<Self>], scalars: &[Integer<Self>]) -> Projective<Self> {
        msm::msm(cpu, bases, scalars)
    }
}

impl Adder<Self> for Counted {
    fn add(&mut self, bases: &[Affine<Self>], pool: &mut [Affine<Self>], pairs: &mut [Pair]) {
        ADDITIONS.fetch_add(pairs.len(), Relaxed);
        INVERSIONS.fetch_add(1, Relaxed);
        BatchAdder::<Portable<ark_bn254::FqConfig, 4>>::default().add(bases, pool, pairs);
    }
}

/// All ones fall into one bucket, where a naive batch could make one addition for each inversion.
#[test]
fn scalars_of_mostly_zeros_and_ones_cost_less_than_uniform_ones() {
    let (cpu, rng, count) = (Cpu::portable(), &mut fixed_rng(), 1 << 13);
    let bases = cpu.multiples::<Counted>(&logarithms(count, rng));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let [uniform, bits] = [Values::Uniform, Values::Bits].map(|values| {
        let scalars: Vec<_> = values.draw(count, rng).into_iter().map(Fr::into_bigint).collect();
        let take_counts = || [&ADDITIONS, &INVERSIONS].map(|count| count.swap(0, Relaxed));
        take_counts();
        let _ = pool.install(|| Counted::msm_on(cpu, &bases, &scalars));
        take_counts()
    });
    assert!(4 * bits[0] < uniform[0] && bits[1] < uniform[1], "{bits:?} and {uniform:?}");
}
