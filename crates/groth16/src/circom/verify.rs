//! Groth16's verifier: e(A, B) = e(α, β)·e(IC[0] + Σ public[i]·IC[i+1], γ)·e(C, δ).

use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::Affine;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{One, PrimeField};

use super::json::{self, Coordinate, KeyFile};
use super::{CircomCurve, Proof, PublicSignals};
use crate::cpu::GroupKernels;
use crate::error::{ensure, malformed};
use crate::{Bls12_381, Bn254, Cpu, Error, Group, Result};

pub trait VerifyingKey: Send + Sync {
    /// Every error is a rejection.
    fn verify(&self, public: &PublicSignals, proof: &Proof) -> Result<()>;

    /// As `snarkjs zkey export verificationkey` writes it, less what no verifier reads.
    fn to_json(&self) -> String;
}

pub fn load_verifying_key(json: &[u8]) -> Result<Box<dyn VerifyingKey>> {
    let file = KeyFile::read(json)?;
    if Bn254::is_named(&file.curve) {
        Ok(Box::new(Verifier::<Bn254>::from_file(&file)?))
    } else if Bls12_381::is_named(&file.curve) {
        Ok(Box::new(Verifier::<Bls12_381>::from_file(&file)?))
    } else {
        Err(malformed!("its curve is not BN254 or BLS12-381"))
    }
}

pub struct Verifier<E: CircomCurve> {
    pub alpha: Affine<E::G1>,
    pub beta: Affine<E::G2>,
    gamma: Affine<E::G2>,
    pub delta: Affine<E::G2>,
    /// For the constant 1, and then for each public signal.
    pub inputs: Vec<Affine<E::G1>>,
}

impl<E: CircomCurve> Clone for Verifier<E> {
    fn clone(&self) -> Self {
        Self { inputs: self.inputs.clone(), ..*self }
    }
}

impl<E: CircomCurve> Verifier<E> {
    /// The points must be on their curves.
    pub fn new(
        alpha: Affine<E::G1>,
        [beta, gamma, delta]: [Affine<E::G2>; 3],
        inputs: Vec<Affine<E::G1>>,
    ) -> Result<Self> {
        ensure!(!alpha.is_zero(), "alpha is at infinity, so anyone could forge proofs");
        in_subgroup(&alpha, "alpha")?;
        for (point, name) in [(beta, "beta"), (gamma, "gamma"), (delta, "delta")] {
            ensure!(!point.is_zero(), "{name} is at infinity, which no real key has");
            in_subgroup(&point, name)?;
        }
        inputs.iter().try_for_each(|point| in_subgroup(point, "a point of IC"))?;
        if gamma == delta {
            tracing::warn!(
                "warning: anyone can forge proofs for this key, since its setup has had no \
                 `snarkjs zkey contribute`"
            );
        }
        Ok(Self { alpha, beta, gamma, delta, inputs })
    }

    fn from_file(file: &KeyFile) -> Result<Self> {
        let (public, points) = (file.public_signals, file.inputs.len());
        ensure!(
            points.checked_sub(1) == Some(public),
            "nPublic is {public} and IC has {points} points; it must have one more"
        );
        let inputs = file.inputs.iter().map(|point| json::point(point, "a point of IC"));
        let in_g2 = [
            json::point(&file.vk_beta_2, "vk_beta_2")?,
            json::point(&file.vk_gamma_2, "vk_gamma_2")?,
            json::point(&file.vk_delta_2, "vk_delta_2")?,
        ];
        Self::new(
            json::point(&file.vk_alpha_1, "vk_alpha_1")?,
            in_g2,
            inputs.collect::<Result<_>>()?,
        )
    }

    fn check(&self, public: &PublicSignals, proof: &Proof) -> Result<()> {
        let is_groth16 = proof.protocol.as_deref().is_none_or(json::is_groth16);
        ensure!(is_groth16, "the proof is for another protocol than Groth16");
        let is_on_curve = proof.curve.as_deref().is_none_or(E::is_named);
        ensure!(is_on_curve, "the proof is for another curve than the key's, {}", E::NAME);
        let (given, wanted) = (public.0.len(), self.inputs.len() - 1);
        ensure!(
            given == wanted,
            "the count of public signals is {given}, and the key takes {wanted}"
        );

        let mut scalars = vec![<E::Fr as PrimeField>::BigInt::from(1_u8)];
        for (at, signal) in public.0.iter().enumerate() {
            let scalar = signal.under_modulus::<E::Fr>();
            scalars.push(
                scalar.ok_or_else(|| malformed!("public signal {at} is not under the modulus"))?,
            );
        }
        let a = proof_point::<E::G1>(&proof.pi_a, "pi_a")?;
        let b = proof_point::<E::G2>(&proof.pi_b, "pi_b")?;
        let c = proof_point::<E::G1>(&proof.pi_c, "pi_c")?;

        let inputs = E::G1::msm_on(Cpu::detect(), &self.inputs, &scalars).into_affine();
        let (left, right) = ([-a, self.alpha, inputs, c], [b, self.beta, self.gamma, self.delta]);
        let product = E::Pairing::final_exponentiation(E::Pairing::multi_miller_loop(left, right));
        let holds = product.is_some_and(|product| product.0.is_one());
        ensure!(holds, "the proof does not hold for this key and these public signals");
        Ok(())
    }
}

impl<E: CircomCurve> VerifyingKey for Verifier<E> {
    fn verify(&self, public: &PublicSignals, proof: &Proof) -> Result<()> {
        self.check(public, proof).map_err(Error::into_rejection)
    }

    fn to_json(&self) -> String {
        json::write(&KeyFile {
            protocol: json::PROTOCOL.into(),
            curve: E::JSON_NAMES[0].into(),
            public_signals: self.inputs.len() - 1,
            vk_alpha_1: json::coordinates(&self.alpha),
            vk_beta_2: json::coordinates(&self.beta),
            vk_gamma_2: json::coordinates(&self.gamma),
            vk_delta_2: json::coordinates(&self.delta),
            inputs: self.inputs.iter().map(json::coordinates).collect(),
        })
    }
}

fn proof_point<G: Group>(coordinates: &[impl Coordinate], name: &str) -> Result<Affine<G>> {
    let point = json::point(coordinates, name)?;
    in_subgroup(&point, name).map(|()| point)
}

fn in_subgroup<G: Group>(point: &Affine<G>, name: &str) -> Result<()> {
    ensure!(point.is_in_correct_subgroup_assuming_on_curve(), "{name} is outside the subgroup");
    Ok(())
}
