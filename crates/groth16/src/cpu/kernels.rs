//! Compiles the kernels once for each field and group, and chooses their instructions.

use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::PrimeField;
use {ark_bls12_381 as bls, ark_bn254 as bn, ark_mnt4_753 as mnt4, ark_mnt6_753 as mnt6};

use super::adder::{Adder, BatchAdder};
use super::packed::{self, Cubic, Quadratic};
use super::{Cpu, Instructions, membership, msm, ntt};
use crate::Scale;

pub type Integer<G> = <<G as ark_ec::CurveConfig>::ScalarField as PrimeField>::BigInt;

pub trait FieldKernels: Sized {
    fn transform(cpu: Cpu, values: &mut Vec<Self>, root: Self, scale: Option<Scale<Self>>);
}

pub trait GroupKernels: SWCurveConfig {
    fn adder(cpu: Cpu) -> Box<dyn Adder<Self>>;

    fn first_off_curve(cpu: Cpu, points: &[Affine<Self>]) -> Option<usize>;

    fn msm_on(cpu: Cpu, bases: &[Affine<Self>], scalars: &[Integer<Self>]) -> Projective<Self>;
}

/// Evaluates `$body` with `$prime` as a packed prime field. Nothing else may name a vector's type.
macro_rules! with_packing {
    ($cpu:expr, $config:ty, $words:literal, $prime:ident => $body:expr) => {
        match $cpu.0 {
            Instructions::Portable => {
                type $prime = packed::Portable<$config, $words>;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => {
                const LIMBS: usize = usize::div_ceil(64 * $words, packed::avx2::BITS);
                type $prime = packed::Avx2<$config, $words, LIMBS>;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            Instructions::Ifma => {
                const LIMBS: usize = usize::div_ceil(64 * $words, packed::ifma::BITS);
                type $prime = packed::Ifma<$config, $words, LIMBS>;
                $body
            }
        }
    };
}

#[cfg(test)]
pub(super) use with_packing;

macro_rules! fields {
    ($($source:ident $words:literal,)*) => {$(
        impl FieldKernels for $source::Fr {
            #[inline(never)]
            fn transform(cpu: Cpu, values: &mut Vec<Self>, root: Self, scale: Option<Scale<Self>>) {
                with_packing!(cpu, $source::FrConfig, $words, Fr => {
                    ntt::transform::<Fr>(values, root, scale)
                })
            }
        }
    )*};
}
fields!(bn 4, bls 4, mnt4 12, mnt6 12,);

macro_rules! groups {
    ($($source:ident $group:ident $words:literal $prime:ident => $coordinate:ty,)*) => {$(
        impl GroupKernels for $source::$group::Config {
            #[inline(never)]
            fn adder(cpu: Cpu) -> Box<dyn Adder<Self>> {
                with_packing!(cpu, $source::FqConfig, $words, $prime => {
                    Box::new(BatchAdder::<$coordinate>::default())
                })
            }

            #[inline(never)]
            fn first_off_curve(cpu: Cpu, points: &[Affine<Self>]) -> Option<usize> {
                with_packing!(cpu, $source::FqConfig, $words, $prime => {
                    membership::first_off_curve::<Self, $coordinate>(points)
                })
            }

            #[inline(never)]
            fn msm_on(
                cpu: Cpu,
                bases: &[Affine<Self>],
                scalars: &[Integer<Self>],
            ) -> Projective<Self> {
                msm::msm(cpu, bases, scalars)
            }
        }
    )*};
}
groups! {
    bn g1 4 Fq => Fq,
    bn g2 4 Fq => Quadratic<Fq, bn::Fq2Config, -1>,
    bls g1 6 Fq => Fq,
    bls g2 6 Fq => Quadratic<Fq, bls::Fq2Config, -1>,
    mnt4 g1 12 Fq => Fq,
    mnt4 g2 12 Fq => Quadratic<Fq, mnt4::Fq2Config, 13>,
    mnt6 g1 12 Fq => Fq,
    mnt6 g2 12 Fq => Cubic<Fq, mnt6::Fq3Config, 11>,
}
