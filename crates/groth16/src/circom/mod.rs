//! The files of circom and snarkjs, and whole proofs from them.

mod coefficients;
mod container;
mod json;
mod number;
mod prove;
mod verify;
mod witness;
mod zkey;

use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::Affine;
use ark_ff::{BigInt, PrimeField};

pub use container::binary_kind;
pub use json::{Proof, PublicSignals};
pub use prove::{ProvingKey, load_proving_key};
pub use verify::{VerifyingKey, load_verifying_key};
pub use witness::Witness;

use crate::{Bls12_381, Bn254, Curve};

/// A signal's value on either curve.
type Integer = BigInt<4>;

pub trait CircomCurve: Curve<Fr: PrimeField<BigInt = Integer>> {
    type Pairing: Pairing<G1Affine = Affine<Self::G1>, G2Affine = Affine<Self::G2>>;

    /// What snarkjs writes, and then what else it reads.
    const JSON_NAMES: &[&str];

    fn is_named(name: &str) -> bool {
        let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        Self::JSON_NAMES.iter().any(|known| known.eq_ignore_ascii_case(&letters))
    }
}

impl CircomCurve for Bn254 {
    type Pairing = ark_bn254::Bn254;

    const JSON_NAMES: &[&str] = &["bn128", "bn254", "altbn128"];
}

impl CircomCurve for Bls12_381 {
    type Pairing = ark_bls12_381::Bls12_381;

    const JSON_NAMES: &[&str] = &["bls12381"];
}
