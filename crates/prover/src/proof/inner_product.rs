//! The prover's side of the final inner-product argument.

use rayon::prelude::*;
use sworn_backend::{Algebra, Halves};
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Encoding, Scalar};
use sworn_verifier::protocol::{fold_form, fold_multiples};
use zeroize::Zeroizing;

use crate::randomness::{ScalarStream, SecretScalars};
use crate::{PARALLEL_LEN, Prover, Result};

pub(super) struct InnerProduct {
    x: SecretScalars,
    /// The mask r, and after the challenge r + e·x.
    pub z: SecretScalars,
    /// Those of x and r.
    pub blinders: Zeroizing<[Scalar; 2]>,
    form: Vec<Scalar>,
    /// How much of each generator in a run is in the folded generator.
    multiples: Vec<Scalar>,
}

impl InnerProduct {
    pub fn new(
        x: SecretScalars,
        blinder: Scalar,
        form: &[Scalar],
        secrets: &mut ScalarStream,
    ) -> Self {
        let (z, blinders) = (secrets.take(x.len()), Zeroizing::new([blinder, secrets.one()]));
        Self { x, z, blinders, form: form.to_vec(), multiples: vec![ONE] }
    }

    pub fn commit_mask<B: Algebra>(&self, prover: &Prover<B>) -> Result<Vec<Encoding>> {
        let generators = prover.generators(self.x.len())?;
        Ok(prover.backend.commit_vectors(&generators, &[(&self.z, self.blinders[1])])?)
    }

    pub fn mask_value(&self) -> Scalar {
        let pairs = self.z.par_iter().zip(&self.form).with_min_len(PARALLEL_LEN);
        pairs.map(|(z, form)| *z * form).sum()
    }

    /// Returns the blinder of z.
    pub fn respond(&mut self, e: Scalar) -> Scalar {
        let pairs = self.z.par_iter_mut().zip(&*self.x).with_min_len(PARALLEL_LEN);
        pairs.for_each(|(z, x)| *z += e * x);
        self.blinders[1] + e * self.blinders[0]
    }

    /// The folded generators are never made: each half is spread over the original ones.
    pub fn commit_halves<B: Algebra>(
        &mut self,
        prover: &Prover<B>,
        challenge: Option<Scalar>,
    ) -> Result<Vec<Encoding>> {
        self.folded(challenge);
        let halves = Halves { values: &self.z, multiples: &self.multiples, len: self.x.len() };
        Ok(prover.backend.commit_halves(&*prover.generators(halves.len)?, halves)?)
    }

    pub fn cross_terms(&self) -> [Scalar; 2] {
        let pairs = self.z.par_chunks_exact(2).zip(self.form.par_chunks_exact(2));
        let terms =
            pairs.with_min_len(PARALLEL_LEN).map(|(z, form)| [z[0] * form[1], z[1] * form[0]]);
        terms.reduce(|| [ZERO; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
    }

    pub fn folded(&mut self, challenge: Option<Scalar>) -> &[Scalar] {
        if let Some(c) = challenge {
            let pairs = self.z.par_chunks(2).with_min_len(PARALLEL_LEN);
            self.z = Zeroizing::new(
                pairs.map(|pair| pair[0] + c * pair.get(1).unwrap_or(&ZERO)).collect(),
            );
            self.form = fold_form(&self.form, c);
            self.multiples = fold_multiples(&self.multiples, c);
        }
        &self.z
    }
}
