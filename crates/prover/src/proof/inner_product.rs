//! The prover's side of the final inner-product argument.

use rayon::prelude::*;
use sworn_backend::{Algebra, Halves};
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Encoding, Scalar};
use sworn_verifier::protocol::fold_multiples;
use zeroize::Zeroizing;

use super::opening::Opening;
use super::pads::Pads;
use crate::randomness::{ScalarStream, SecretScalars};
use crate::{PARALLEL_LEN, Prover, Result};

/// The vector x is never stored: its parts are added to the mask once the challenge is known.
pub(super) struct InnerProduct {
    len: usize,
    /// The factor in x of each term of the opening, and of each block of pads.
    factors: [Vec<Scalar>; 2],
    /// The mask r, and after the challenge r + e·x.
    pub z: SecretScalars,
    /// Those of x and r.
    pub blinders: Zeroizing<[Scalar; 2]>,
    /// How much of each generator in a run is in the folded generator.
    multiples: Vec<Scalar>,
}

impl InnerProduct {
    pub fn new(
        len: usize,
        factors: [&[Scalar]; 2],
        blinder: Scalar,
        secrets: &mut ScalarStream,
    ) -> Self {
        let (z, blinders) = (secrets.take(len), Zeroizing::new([blinder, secrets.one()]));
        Self { len, factors: factors.map(<[_]>::to_vec), z, blinders, multiples: vec![ONE] }
    }

    pub fn commit_mask<B: Algebra>(&self, prover: &Prover<B>) -> Result<Vec<Encoding>> {
        let generators = prover.generators(self.len)?;
        Ok(prover.backend.commit_vectors(&generators, &[(&self.z, self.blinders[1])])?)
    }

    /// Returns the blinder of z.
    pub fn respond<B: Algebra>(
        &mut self,
        backend: &B,
        e: Scalar,
        opening: Opening<B>,
        pads: &Pads,
    ) -> Result<Scalar> {
        let [of_terms, of_blocks] =
            self.factors.each_ref().map(|own| Vec::from_iter(own.iter().map(|by| e * by)));
        let (on_rows, on_pads) = self.z.split_at_mut(self.len - pads.values.len());
        opening.combine(backend, &of_terms, on_rows)?;
        let block_len = pads.values.len() / of_blocks.len();
        let pads = on_pads.par_iter_mut().zip(&*pads.values).enumerate();
        pads.with_min_len(PARALLEL_LEN)
            .for_each(|(at, (z, pad))| *z += of_blocks[at / block_len] * pad);
        Ok(self.blinders[1] + e * self.blinders[0])
    }

    /// The folded generators are never made: each half is spread over the original ones.
    pub fn commit_halves<B: Algebra>(
        &mut self,
        prover: &Prover<B>,
        challenge: Option<Scalar>,
    ) -> Result<Vec<Encoding>> {
        self.folded(challenge);
        let halves = Halves { values: &self.z, multiples: &self.multiples, len: self.len };
        Ok(prover.backend.commit_halves(&*prover.generators(halves.len)?, halves)?)
    }

    pub fn cross_terms(&self, form: &[Scalar]) -> [Scalar; 2] {
        let pairs = self.z.par_chunks_exact(2).zip(form.par_chunks_exact(2));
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
            self.multiples = fold_multiples(&self.multiples, c);
        }
        &self.z
    }
}
