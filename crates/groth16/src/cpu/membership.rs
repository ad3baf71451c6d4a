//! Checks that points lie on their curve, eight at a time.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::Zero;

use super::packed::{LANES, Packed, lanes};

/// The first point that is not at infinity and fails y² = (x² + a)·x + b.
pub fn first_off_curve<G, P>(points: &[Affine<G>]) -> Option<usize>
where
    G: SWCurveConfig,
    P: Packed<Field = G::BaseField>,
{
    let (a, b) = (P::splat(&G::COEFF_A), P::splat(&G::COEFF_B));
    P::run(
        #[inline(always)]
        || {
            for (first, points) in (0..).step_by(LANES).zip(points.chunks(LANES)) {
                // Spare lanes repeat the last point.
                let own = lanes(|lane| &points[lane.min(points.len() - 1)]);
                let x = P::load(lanes(|lane| &own[lane].x));
                let y = P::load(lanes(|lane| &own[lane].y));
                let square = if G::COEFF_A.is_zero() { x.square() } else { x.square().add(&a) };
                let holds = square.mul(&x).add(&b).sub(&y.square()).zero_lanes();
                let is_off = |lane: &usize| holds >> lane & 1 == 0 && !points[*lane].is_zero();
                if let Some(lane) = (0..points.len()).find(is_off) {
                    return Some(first + lane);
                }
            }
            None
        },
    )
}
