//! The four curves, as arkworks defines them.

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{BigInt, Fp, MontBackend, MontConfig, PrimeField};

use crate::cpu::{FieldKernels, GroupKernels};
use crate::encoding::Element;

/// A prime field whose elements are held as v·R mod p, with R = 2^(64·words), as in every file.
pub trait Prime: PrimeField {
    /// The words must be under the modulus.
    fn from_montgomery(words: Self::BigInt) -> Self;

    fn montgomery(&self) -> Self::BigInt;

    /// Of their Montgomery forms.
    fn words(values: &[Self]) -> &[u64];

    fn integer_words(integers: &[Self::BigInt]) -> &[u64];
}

impl<P: MontConfig<N>, const N: usize> Prime for Fp<MontBackend<P, N>, N> {
    fn from_montgomery(words: BigInt<N>) -> Self {
        Self::new_unchecked(words)
    }

    fn montgomery(&self) -> BigInt<N> {
        self.0
    }

    fn words(values: &[Self]) -> &[u64] {
        const { assert!(size_of::<Self>() == 8 * N) };
        // SAFETY: an element holds N words, and has no room for anything else.
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), N * values.len()) }
    }

    fn integer_words(integers: &[BigInt<N>]) -> &[u64] {
        const { assert!(size_of::<BigInt<N>>() == 8 * N) };
        // SAFETY: an integer holds N words, and has no room for anything else.
        unsafe { std::slice::from_raw_parts(integers.as_ptr().cast(), N * integers.len()) }
    }
}

/// A scalar field for which every back end has kernels.
pub trait Scalar: Prime + FieldKernels {
    const CURVE: CurveName;
}

/// A G1 or G2 for which every back end has kernels.
pub trait Group: SWCurveConfig<BaseField: Element, ScalarField: Scalar> + GroupKernels {}

impl<G: SWCurveConfig<BaseField: Element, ScalarField: Scalar> + GroupKernels> Group for G {}

#[derive(Clone, Copy)]
pub enum CurveName {
    Bn254,
    Bls12_381,
    Mnt4,
    Mnt6,
}

pub trait Curve: 'static {
    type Fr: Scalar;
    type G1: Group<ScalarField = Self::Fr>;
    type G2: Group<ScalarField = Self::Fr>;

    const NAME: &str;
    /// The element whose powers the files take as roots of unity. snarkjs takes the least
    /// non-residue, which on BLS12-381 is not arkworks' generator.
    const ROOT_BASE: u64;
    /// How many factors of 5 a domain's size may have.
    const FIVE_ADICITY: u32;
}

macro_rules! curves {
    ($($curve:ident $source:ident $name:literal $root_base:literal $fives:literal,)*) => {$(
        pub struct $curve;

        impl Scalar for $source::Fr {
            const CURVE: CurveName = CurveName::$curve;
        }

        impl Curve for $curve {
            type Fr = $source::Fr;
            type G1 = $source::g1::Config;
            type G2 = $source::g2::Config;

            const NAME: &str = $name;
            const ROOT_BASE: u64 = $root_base;
            const FIVE_ADICITY: u32 = $fives;
        }
    )*};
}
curves! {
    Bn254 ark_bn254 "BN254" 5 0,
    Bls12_381 ark_bls12_381 "BLS12-381" 5 0,
    Mnt4 ark_mnt4_753 "MNT4753" 17 0,
    Mnt6 ark_mnt6_753 "MNT6753" 17 2,
}
