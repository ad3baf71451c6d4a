//! Groth16's prover. With fresh r and s, and sums over the witness w and the quotient h:
//!
//! A = α + Σ w·A + r·δ, B = β + Σ w·B + s·δ, and C = Σ w·C + Σ h·H + s·A + r·(B − s·δ).

use ark_ec::CurveGroup;
use ark_ff::PrimeField;
use tracing::info_span;
use zeroize::Zeroizing;

use super::number::Number;
use super::zkey::{self, Zkey};
use super::{CircomCurve, Proof, PublicSignals, VerifyingKey, Witness};
use crate::error::malformed;
use crate::{
    Backend, Bls12_381, Bn254, Device, Error, Quotient, Result, Source, on_device, parallel,
};

pub trait ProvingKey: Send + Sync {
    /// The proof has passed the key's own verifying part.
    fn prove(&self, witness: &Witness) -> Result<(Proof, PublicSignals)>;

    fn verifying_key(&self) -> Box<dyn VerifyingKey>;
}

/// From a .zkey file.
pub fn load_proving_key(file: &dyn Source, device: Device) -> Result<Box<dyn ProvingKey>> {
    let _phase = info_span!("load key").entered();
    let container = zkey::open(file.as_ref())?;
    if zkey::is_on::<Bn254>(&container)? {
        on_device!(device, backend => Ok(Box::new(Zkey::<Bn254, _>::read(file, &container, backend)?)))
    } else if zkey::is_on::<Bls12_381>(&container)? {
        on_device!(device, backend => Ok(Box::new(Zkey::<Bls12_381, _>::read(file, &container, backend)?)))
    } else {
        Err(malformed!("its curve is not BN254 or BLS12-381"))
    }
}

impl<E: CircomCurve, B: Backend> ProvingKey for Zkey<E, B> {
    fn prove(&self, witness: &Witness) -> Result<(Proof, PublicSignals)> {
        let (backend, verifier) = (&self.backend, &self.verifier);
        let witness = witness.integers::<E>(self.signals)?;
        let first_private = verifier.inputs.len();
        let public = PublicSignals(witness[1..first_private].iter().map(Number::new).collect());

        let w = info_span!("load witness").in_scope(|| backend.integers(witness))?;
        // Sums that tend to have points in the same places follow each other, to share a sort.
        // The costliest is first, so that the sort suits it.
        let b2 = info_span!("B2").in_scope(|| backend.msm(&self.b2, &w))?;
        let b1 = info_span!("B1").in_scope(|| backend.msm(&self.b1, &w))?;
        let a = info_span!("A").in_scope(|| backend.msm(&self.a, &w))?;
        let c = info_span!("C").in_scope(|| backend.msm(&self.c, &w))?;

        let (r, s) = (blinder::<E::Fr>()?, blinder::<E::Fr>()?);
        let quotient = || {
            let sides = info_span!("constraints").in_scope(|| backend.sides(&self.matrices, w))?;
            let h =
                backend.to_integers(Quotient::OnCoset.compute(backend, &self.domain, sides)?)?;
            info_span!("H").in_scope(|| backend.msm(&self.h, &h))
        };
        let blind = || {
            let a = a + verifier.alpha + self.delta_1 * *r;
            (a, b2 + verifier.beta + verifier.delta * *s, c + a * *s + (b1 + self.beta_1) * *r)
        };
        // The host has nothing else to do while a GPU works.
        let (h, (a, b, c)) = parallel::meanwhile(quotient, blind);
        let c = c + h?;

        let _phase = info_span!("check").entered();
        let proof = Proof::new::<E>(a.into_affine(), b.into_affine(), c.into_affine());
        verifier.verify(&public, &proof).map_err(|_| Error::Unsatisfied)?;
        Ok((proof, public))
    }

    fn verifying_key(&self) -> Box<dyn VerifyingKey> {
        Box::new(self.verifier.clone())
    }
}

/// Twice the modulus's bits, so that the reduction leaves no bias.
fn blinder<F: PrimeField>() -> Result<Zeroizing<F>> {
    let mut bytes = Zeroizing::new([0; 64]);
    getrandom::fill(&mut *bytes).map_err(Error::Randomness)?;
    Ok(Zeroizing::new(F::from_le_bytes_mod_order(&*bytes)))
}
