//! Proves ⟨form, x⟩ = value for a committed x, in zero knowledge (Attema and Cramer 2020).
//!
//! The prover commits to a random r, and then z = r + e·x is uniform, so the rest needs no
//! hiding. Each round halves z: z′_k = z_2k + c·z_2k+1, while G′_k = c·G_2k + G_2k+1, and the
//! form folds as G does. A missing last entry is zero. The rounds stop at a length that is cheap
//! to send, so that the prover never has to fold generators.

use rayon::prelude::*;
use sworn_math::field::{self, ONE, PARALLEL_LEN, ZERO};
use sworn_math::multilinear::outer_product;
use sworn_math::{Encoding, Scalar};

use crate::Equation;
use crate::channel::{Channel, Clear, Elements};

/// z is sent once it is no longer than this.
const FOLDED_LEN: usize = 1024;

/// `of_x` has the value as its residual, and x's commitment as its elements. `mask` commits to r.
pub(super) fn verify<C: Channel>(
    of_x: Equation,
    mut form: Vec<Scalar>,
    mask: Encoding,
    channel: &mut C,
) -> Result<Equation, C::Error> {
    let len = form.len();
    let mask_value = channel.clear(Clear::MaskValue { form: &form }, 1)?[0];
    let e = channel.challenge();
    let blinder = channel.clear(Clear::Blinder { challenge: e }, 1)?[0];

    // These say what ⟨form, z⟩ and ⟨z, G⟩ are. A round multiplies them by c and adds its messages.
    let mut of_z = Equation {
        residual: mask_value,
        blinding: -blinder,
        elements: vec![(ONE, mask)],
        ..Equation::default()
    };
    let mut growth = e;
    let mut challenge = None;
    let mut multiples = vec![ONE];
    while form.len() > FOLDED_LEN {
        let halves = channel.elements(Elements::Halves { challenge }, 2)?;
        let cross = channel.clear(Clear::CrossTerms { form: &form }, 2)?;
        let c = channel.challenge();
        of_z = of_z.scaled(c);
        of_z.residual += cross[0] + c * c * cross[1];
        of_z.elements.extend([(ONE, halves[0]), (c * c, halves[1])]);
        growth *= c;
        form = fold_form(&form, c);
        multiples = fold_multiples(&multiples, c);
        challenge = Some(c);
    }

    let z = channel.clear(Clear::Folded { challenge }, form.len())?;
    of_z.generators = outer_product(&Vec::from_iter(z.iter().map(|z| -*z)), &multiples);
    of_z.generators.truncate(len);
    of_z.residual -= field::dot(&form, &z);
    Ok(of_x.scaled(growth).plus(of_z))
}

fn fold_form(form: &[Scalar], c: Scalar) -> Vec<Scalar> {
    let pairs = form.par_chunks(2).with_min_len(PARALLEL_LEN);
    pairs.map(|pair| c * pair[0] + pair.get(1).unwrap_or(&ZERO)).collect()
}

/// A folded generator stands for a run of the original ones. These say how much of each it holds.
pub fn fold_multiples(multiples: &[Scalar], c: Scalar) -> Vec<Scalar> {
    multiples.iter().map(|multiple| *multiple * c).chain(multiples.iter().copied()).collect()
}
