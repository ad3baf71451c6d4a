//! Transforms and quotients against their definition and against arkworks.

use ark_ff::{AdditiveGroup, Field, UniformRand};
use ark_poly::{EvaluationDomain, GeneralEvaluationDomain, MixedRadixEvaluationDomain};
use sworn_groth16::{
    Backend, Bls12_381, Bn254, Curve, Device, Domain, Mnt4, Mnt6, Quotient, Scalar, on_device,
};

use crate::support::{assert_fails, devices, rng};

fn transform<F: Scalar>(device: &Device, values: &[F], root: F) -> Vec<F> {
    on_device!(device, backend => {
        let mut vector = backend.upload(values.to_vec()).unwrap();
        backend.transform(&mut vector, root, None).unwrap();
        backend.download(vector).unwrap()
    })
}

fn check_definition<E: Curve>(sizes: &[usize]) {
    for &size in sizes {
        let (domain, rng) = (Domain::new::<E>(size as u64).unwrap(), &mut rng());
        let mut coefficients: Vec<_> = (0..size).map(|_| E::Fr::rand(rng)).collect();
        coefficients[size / 2] = -E::Fr::ONE;
        let mut results =
            devices().into_iter().map(|on| transform(&on, &coefficients, domain.root));
        let plain = results.next().unwrap();
        assert!(results.all(|fast| fast == plain), "size {size}");
        // An odd step meets rows and columns of every kind.
        for at in (0..size).rev().step_by((size / 32) | 1) {
            let point = domain.root.pow([at as u64]);
            let wanted = coefficients.iter().rev().fold(E::Fr::ZERO, |sum, c| sum * point + c);
            assert_eq!(plain[at], wanted, "entry {at} of {size}");
        }
    }
}

#[test]
fn a_transform_evaluates_its_polynomial_on_the_domain() {
    let sizes = [1, 2, 4, 8, 32, 64, 128, 2048];
    check_definition::<Bn254>(&sizes);
    check_definition::<Bls12_381>(&sizes);
    check_definition::<Mnt4>(&sizes);
    check_definition::<Mnt6>(&[1, 2, 5, 10, 20, 25, 50, 64, 80, 400, 640, 3200]);
}

/// The sides are random, so they fail the constraints and the result depends on the coset.
fn check_quotient<E: Curve>(domain: Domain<E::Fr>, plain: impl EvaluationDomain<E::Fr>) {
    assert_eq!((plain.size(), plain.group_gen()), (domain.size, domain.root));
    let (coset, rng) = (plain.get_coset(domain.shift).unwrap(), &mut rng());
    let sides = [(); 3].map(|()| (0..domain.size).map(|_| E::Fr::rand(rng)).collect::<Vec<_>>());
    let [a, b, c] = sides.each_ref().map(|side| coset.fft(&plain.ifft(side)));
    let values: Vec<_> = (0..domain.size).map(|at| a[at] * b[at] - c[at]).collect();
    let factor = plain.evaluate_vanishing_polynomial(domain.shift).inverse().unwrap();
    let coefficients = coset.ifft(&values).into_iter().map(|value| value * factor).collect();

    for (form, wanted) in [(Quotient::OnCoset, values), (Quotient::Coefficients, coefficients)] {
        for device in devices() {
            let found = on_device!(&device, backend => {
                let sides = sides.clone().map(|side| backend.upload(side).unwrap());
                backend.download(form.compute(backend, &domain, sides).unwrap()).unwrap()
            });
            assert!(found == wanted, "size {} on {device:?}", domain.size);
        }
    }
}

#[test]
fn quotients_match_arkworks() {
    for size in [1, 2, 16, 1 << 13] {
        let domain = Domain::interleaved::<Bn254>(size as u64).unwrap();
        check_quotient::<Bn254>(domain, GeneralEvaluationDomain::new(size).unwrap());
    }
    for size in [5, 20, 50, 128, 1600] {
        let domain = Domain::new::<Mnt6>(size as u64).unwrap();
        check_quotient::<Mnt6>(domain, MixedRadixEvaluationDomain::new(size).unwrap());
    }
}

#[test]
fn exactly_the_promised_sizes_have_a_domain() {
    let largest = Domain::new::<Mnt6>(819_200).unwrap();
    let is_one = |power: u64| largest.root.pow([power]) == <Mnt6 as Curve>::Fr::ONE;
    assert!(is_one(819_200) && !is_one(819_200 / 2) && !is_one(819_200 / 5));
    assert!(Domain::new::<Mnt4>(1 << 30).is_ok());
    for size in [0, 3, 125, 1 << 16] {
        assert_fails(Domain::new::<Mnt6>(size), "has 2^k·5^j points");
    }
    for size in [20, 1 << 31] {
        assert_fails(Domain::new::<Mnt4>(size), "has 2^k points, with k up to 30");
    }
}
