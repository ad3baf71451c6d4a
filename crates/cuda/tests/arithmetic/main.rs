//! The kernels' arithmetic, compiled for the host, against arkworks and curve25519-dalek.

#![allow(unexpected_cfgs, reason = "arkworks' derive macro asks for a feature of its own crate")]

mod harness;

use ark_curve25519::Fq;
use ark_ff::{BigInteger, Field, Fp, Fp384, FpConfig, MontBackend, MontConfig, PrimeField};
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_math::{Scalar, field};

use harness::{Case, check};

#[derive(MontConfig)]
#[modulus = "4002409555221667393417789825735904156556882819939007885332058136124031650490837864442687629129015664037894272559787"]
#[generator = "2"]
struct WideConfig;
type Wide = Fp384<MontBackend<WideConfig, 6>>;

fn generator() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(7)
}

/// Limbs near zero and near full are common, since they make carries run.
fn awkward_bytes(random: &mut ChaCha8Rng, len: usize) -> Vec<u8> {
    let usual = [0, !0][random.random_range(0..2)];
    let limb = |_| {
        let choices = [usual, usual, usual, usual, 0, 1, !0, !18, !37, 1 << 31, random.random()];
        let limb = choices[random.random_range(0..choices.len())];
        u32::to_le_bytes(limb)
    };
    (0..len / 4).flat_map(limb).collect()
}

/// Elements whose Montgomery forms are awkward, near the modulus, or uniform.
fn elements<C: MontConfig<N>, const N: usize>(count: usize) -> Vec<Fp<MontBackend<C, N>, N>> {
    let mut random = generator();
    let element = |at: usize| {
        let awkward =
            Fp::<MontBackend<C, N>, N>::from_le_bytes_mod_order(&awkward_bytes(&mut random, 8 * N));
        let form = match random.random_range(0..4) {
            0 => Fp::from(at as i64 % 5 - 2),
            1 => awkward.pow([random.random::<u64>()]),
            _ => awkward,
        };
        Fp::new_unchecked(form.into_bigint())
    };
    (0..count).map(element).collect()
}

fn scalars(count: usize) -> Vec<Scalar> {
    elements(count)
}

fn forms<C: FpConfig<N>, const N: usize>(elements: &[Fp<C, N>]) -> Vec<u8> {
    elements.iter().flat_map(|element| element.0.to_bytes_le()).collect()
}

fn plain(element: impl PrimeField) -> Vec<u8> {
    element.into_bigint().to_bytes_le()
}

fn field_case<C: FpConfig<N>, const N: usize>(pair: &[Fp<C, N>]) -> Case {
    let (a, b) = (pair[0], pair[1]);
    (forms(pair), [forms(&[a + b, a - b, -a, a * b]), plain(a)].concat())
}

#[test]
fn scalar_operations_match_arkworks() {
    check("scalar", scalars(20_000).windows(2).map(field_case));
}

#[test]
fn the_montgomery_core_matches_arkworks_on_a_dense_modulus() {
    let elements: Vec<Wide> = elements(20_000);
    check("wide field", elements.windows(2).map(field_case));
}

#[test]
fn integers_of_many_limbs_become_their_residues() {
    let mut random = generator();
    let case = |_| {
        let mut bytes = awkward_bytes(&mut random, 40);
        bytes[39] &= 0x0f;
        let low = |limbs: usize| Scalar::from_le_bytes_mod_order(&bytes[..4 * limbs]);
        let as_forms = [low(8), low(10) / field::power_of_two(64)].map(plain).concat();
        let expected = [forms(&[1, 2, 4].map(low)), as_forms].concat();
        (bytes, expected)
    };
    check("conversions", (0..5000).map(case));
}

#[test]
fn unreduced_sums_of_products_are_exact() {
    let factors = scalars(20_000);
    let case = |terms: usize| {
        let factors = &factors[terms..][..2 * terms];
        let sum = factors.chunks(2).map(|pair| pair[0] * pair[1]).sum();
        ([(terms as u32).to_le_bytes().to_vec(), forms(factors)].concat(), forms::<_, 4>(&[sum]))
    };
    check("sum of products", (0..300).chain([6000]).map(case));
}

#[test]
fn products_with_fewer_reductions_match_plain_ones() {
    let case = |triple: &[Scalar]| {
        let (factor, a, b) = (triple[0], triple[1], triple[2]);
        let shifted = (2..10).flat_map(|word| plain(factor * field::power_of_two(32 * word)));
        (shifted.chain(forms(&[a, b])).collect(), forms(&[a + factor * (b - a), (a + b) * b, a]))
    };
    check("lazy products", scalars(10_000).windows(3).map(case));
}

#[test]
fn coordinates_match_arkworks_on_any_residues() {
    let mut random = generator();
    let case = |_| {
        let operands = awkward_bytes(&mut random, 64);
        let [a, b] = [&operands[..32], &operands[32..]].map(Fq::from_le_bytes_mod_order);
        (operands, [a + b, a - b, a * b, a.inverse().unwrap_or_default()].map(plain).concat())
    };
    check("coordinate", (0..5000).map(case));
}

#[test]
fn float_coordinates_match_arkworks_at_the_ends_of_their_limbs_range() {
    const LEAST: u64 = (3 << 51) - (1 << 32);
    const MOST: u64 = (1 << 53) - 1;
    let mut random = generator();
    let case = |_| {
        let usual = [LEAST, MOST][random.random_range(0..2)];
        let limbs = [(); 10].map(|()| {
            let choices = [usual, usual, usual, LEAST, MOST, random.random_range(LEAST..=MOST)];
            choices[random.random_range(0..choices.len())]
        });
        let place = |sum: Fq, limb: &u64| sum * Fq::from(1u64 << 51) + Fq::from(*limb);
        let [a, b] = [&limbs[..5], &limbs[5..]].map(|five| five.iter().rfold(Fq::from(0), place));
        let mut words = awkward_bytes(&mut random, 32);
        words[31] &= 0x7f;
        let (ab, ac) = (a * b, a * Fq::from_le_bytes_mod_order(&words));
        let expected = [ab, ab + ab, -ab - ab, (ab + a * a) * (ab - b * b), ac, -ac];
        ([limbs.map(u64::to_le_bytes).concat(), words].concat(), expected.map(plain).concat())
    };
    check("float coordinate", (0..5000).map(case));
}

#[test]
fn the_group_matches_dalek_on_equal_and_opposite_points_too() {
    let mut random = generator();
    let encode = |points: &[RistrettoPoint]| points.iter().flat_map(|at| at.compress().0).collect();
    let mut cases = Vec::new();
    for _ in 0..50 {
        let [p, q] = [(); 2].map(|()| RistrettoPoint::from_uniform_bytes(&random.random()));
        let zero = RistrettoPoint::default();
        for (a, b) in [(p, q), (p, p), (p, -p), (p, zero), (zero, q), (zero, zero)] {
            let ten_times = a * curve25519_dalek::Scalar::from(10u8);
            cases.push((encode(&[a, b]), encode(&[a + b, a + b, a - b, ten_times + b])));
        }
    }
    check("group", cases.clone());
    check("float group", cases);
}

#[test]
fn exactly_the_encodings_that_dalek_accepts_decode() {
    let mut random = generator();
    let around_zero_and_p = (-20..20).flat_map(|near: i16| {
        let (mut top, mut small) = ([0xff; 32], [0; 32]);
        (top[0], top[31], small[0]) = ((0xed + near) as u8, 0x7f, near as u8);
        [top, small]
    });
    let case = |bytes: [u8; 32]| {
        let is_valid = CompressedRistretto(bytes).decompress().is_some();
        (bytes.to_vec(), if is_valid { bytes } else { [0xff; 32] }.to_vec())
    };
    check("round trip", around_zero_and_p.chain((0..2000).map(|_| random.random())).map(case));
}
