//! The check that a key's points lie on their curve, with each arithmetic and in all eight groups.

use ark_ec::short_weierstrass::Affine;
use ark_ff::{AdditiveGroup, Field};
use sworn_groth16::{Bls12_381, Bn254, Cpu, Curve, Group, Mnt4, Mnt6};

fn check<G: Group>() {
    // The first is at infinity, and the last lanes are spare.
    let logarithms: Vec<_> = (0..19_u8).map(G::ScalarField::from).collect();
    let points = Cpu::portable().multiples::<G>(&logarithms);
    let (one, zero) = (G::BaseField::ONE, G::BaseField::ZERO);
    for cpu in Cpu::all() {
        assert_eq!(G::first_off_curve(cpu, &points), None);
        for at in 1..points.len() {
            let Affine { x, y, .. } = points[at];
            for (x, y) in [(x + one, y), (x, y + one), (x, zero)] {
                let (mut points, wrong) = (points.clone(), Affine::new_unchecked(x, y));
                assert!(!wrong.is_on_curve());
                (points[at], points[18]) = (wrong, wrong);
                assert_eq!(G::first_off_curve(cpu, &points), Some(at), "{cpu:?}");
            }
        }
    }
}

fn check_both<E: Curve>() {
    check::<E::G1>();
    check::<E::G2>();
}

#[test]
fn the_first_point_off_its_curve_is_found_in_any_lane() {
    check_both::<Bn254>();
    check_both::<Bls12_381>();
    check_both::<Mnt4>();
    check_both::<Mnt6>();
}
