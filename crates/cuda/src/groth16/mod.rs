//! Transforms and multi-scalar multiplications on Groth16's four curves.
//!
//! A number is its 64-bit words, the lowest first, and is reduced. An element of an extension is its
//! coefficients, the lowest first. The caller has the host's arithmetic.

mod buckets;
mod constraints;
mod msm;
mod pairs;
mod sort;
mod vector;

pub use buckets::Summand;
pub use constraints::Matrices;
pub use msm::{Bases, Integers};
pub use vector::Vector;

use crate::runtime::Kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    Bn254,
    Bls12_381,
    Mnt4753,
    Mnt6753,
}

#[derive(Clone, Copy, Debug)]
pub enum Group {
    G1(Curve),
    G2(Curve),
}

/// A field, and the module that computes with it.
#[derive(Clone, Copy)]
struct Field {
    module: &'static str,
    words: usize,
}

impl Field {
    fn kernel<A>(self, name: &'static str) -> Kernel<A> {
        Kernel::new(self.module, name)
    }
}

impl Curve {
    fn scalars(self) -> Field {
        let (module, words) = match self {
            Self::Bn254 => ("groth16/bn254/scalars.cu", 4),
            Self::Bls12_381 => ("groth16/bls12_381/scalars.cu", 4),
            Self::Mnt4753 => ("groth16/mnt4753/scalars.cu", 12),
            Self::Mnt6753 => ("groth16/mnt6753/scalars.cu", 12),
        };
        Field { module, words }
    }

    fn scalar_bits(self) -> usize {
        match self {
            Self::Bn254 => 254,
            Self::Bls12_381 => 255,
            Self::Mnt4753 | Self::Mnt6753 => 753,
        }
    }
}

impl Group {
    fn curve(self) -> Curve {
        let (Self::G1(curve) | Self::G2(curve)) = self;
        curve
    }

    fn coordinates(self) -> Field {
        let (module, words) = match self {
            Self::G1(Curve::Bn254) => ("groth16/bn254/g1.cu", 4),
            Self::G2(Curve::Bn254) => ("groth16/bn254/g2.cu", 8),
            Self::G1(Curve::Bls12_381) => ("groth16/bls12_381/g1.cu", 6),
            Self::G2(Curve::Bls12_381) => ("groth16/bls12_381/g2.cu", 12),
            Self::G1(Curve::Mnt4753) => ("groth16/mnt4753/g1.cu", 12),
            Self::G2(Curve::Mnt4753) => ("groth16/mnt4753/g2.cu", 24),
            Self::G1(Curve::Mnt6753) => ("groth16/mnt6753/g1.cu", 12),
            Self::G2(Curve::Mnt6753) => ("groth16/mnt6753/g2.cu", 36),
        };
        Field { module, words }
    }
}
