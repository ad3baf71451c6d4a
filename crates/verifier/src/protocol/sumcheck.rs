//! Reduces a claim on Σ_x eq(z, x)·g(x) to a claim on g at a random point.
//!
//! g has degree 2 in each variable. A round's polynomial h leaves out the factor eq(z_k, X)
//! (Gruen 2024), and the claim gives its constant term: claim = (1 − z_k)·h(0) + z_k·h(1). So a
//! round is two field elements, and there is nothing to check until the end. A plain sum is the
//! case z = ½. A false claim survives with probability at most 2·|z| / |F|.

use sworn_math::Scalar;
use sworn_math::field::ZERO;

use crate::channel::{Channel, Hidden, Masking, Secrets};

/// The sum must have begun on the channel. Returns the point, and the claim on g there.
pub(super) fn verify<C: Channel>(
    mut claim: Hidden,
    z: &[Scalar],
    masking: &mut Masking<C>,
) -> Result<(Vec<Scalar>, Hidden), C::Error> {
    let mut point = Vec::new();
    for z in z {
        let request = Secrets::Round { challenge: point.last().copied() };
        let [linear, quadratic] = masking.receive(request)?;
        // With z = 0 the claim is h(0) already, and would not give the prover h's other terms.
        let r = if *z == ZERO { ZERO } else { masking.challenge() };
        let [of_linear, of_quadratic] = round_factors(r, *z);
        claim += &linear * of_linear + &quadratic * of_quadratic;
        point.push(r);
    }
    Ok((point, claim))
}

/// The next claim, h(r), is this round's plus h's coefficients of X and X² times these.
pub fn round_factors(r: Scalar, z: Scalar) -> [Scalar; 2] {
    [r - z, r * r - z]
}
