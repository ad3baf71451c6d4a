//! Each packed field against arkworks, with each arithmetic that the processor has.

use ark_ff::{AdditiveGroup, BigInteger, Field, UniformRand, Zero};
use {ark_bls12_381 as bls, ark_bn254 as bn, ark_mnt4_753 as mnt4, ark_mnt6_753 as mnt6};

use super::{Cubic, LANES, Normed, Quadratic, lanes};
use crate::Prime;
use crate::cpu::kernels::with_packing;
use crate::cpu::{Cpu, Instructions, packed};
use crate::synthetic::fixed_rng;

/// Montgomery forms whose limbs, of any width, are empty or full: they carry furthest.
fn edges<F: Prime>() -> Vec<F> {
    let (zero, one) = (F::BigInt::default(), F::BigInt::from(1_u8));
    let bits = [0, 1, 28, 29, 52, 58, 64, 232, F::MODULUS_BIT_SIZE - 1];
    let edges = bits.into_iter().flat_map(|bit| {
        let mut under = one << bit;
        under.sub_with_borrow(&one);
        [one << bit, under]
    });
    edges.chain([zero]).map(F::from_montgomery).flat_map(|edge| [edge, -edge]).collect()
}

fn check<P: Normed<Field: Field<BasePrimeField: Prime>>>() {
    let (edges, rng) = (edges(), &mut fixed_rng());
    let degree = P::Field::extension_degree() as usize;
    let mut draw = || match usize::rand(rng) % 8 {
        0 => P::Field::rand(rng),
        1 => P::Field::ZERO,
        _ => {
            let parts = (0..degree).map(|_| edges[usize::rand(rng) % edges.len()]);
            P::Field::from_base_prime_field_elems(parts).unwrap()
        }
    };
    for mask in 0..=u8::MAX {
        let plain: [[P::Field; LANES]; 4] = [(); 4].map(|()| [(); LANES].map(|()| draw()));
        let ([a, b, c, d], [w, x, y, z]) = (plain, plain.map(|it| P::load(it.each_ref())));
        assert_eq!(w.add(&x).store(), lanes(|at| a[at] + b[at]));
        assert_eq!(w.sub(&x).store(), lanes(|at| a[at] - b[at]));
        assert_eq!(w.mul(&x).store(), lanes(|at| a[at] * b[at]));
        assert_eq!(w.square().store(), lanes(|at| a[at].square()));
        let loose = w.loose_mul(&x).loose_mul(&y.loose_mul(&z));
        assert_eq!(loose.square().store(), lanes(|at| (a[at] * b[at] * c[at] * d[at]).square()));
        let dot = P::dot([&w, &y], [&x, &z]).store();
        assert_eq!(dot, lanes(|at| a[at] * b[at] + c[at] * d[at]));
        let chosen = P::select(mask, &w, &x).store();
        assert_eq!(chosen, lanes(|at| if mask >> at & 1 == 1 { a[at] } else { b[at] }));
        assert_eq!(lanes(|at| w.zero_lanes() >> at & 1 == 1), a.map(|a| a.is_zero()));

        let mut over_norms = packed::Packed::store(&w.norm());
        ark_ff::batch_inversion(&mut over_norms);
        let ones = w.inverse(&packed::Packed::load(over_norms.each_ref())).mul(&w).store();
        // On a cubic extension, arkworks' `From<bool>` calls itself without end.
        assert_eq!(ones, a.map(|a| P::Field::from(u8::from(!a.is_zero()))));
    }
}

macro_rules! on_each_curve {
    ($($test:ident $source:ident $scalar_words:literal $words:literal $prime:ident => $extension:ty,)*) => {$(
        #[test]
        fn $test() {
            for cpu in Cpu::all() {
                with_packing!(cpu, $source::FrConfig, $scalar_words, Fr => check::<Fr>());
                with_packing!(cpu, $source::FqConfig, $words, $prime => {
                    check::<$prime>();
                    check::<$extension>();
                });
            }
        }
    )*};
}
on_each_curve! {
    lanes_compute_as_arkworks_on_bn254 bn 4 4 Fq => Quadratic<Fq, bn::Fq2Config, -1>,
    lanes_compute_as_arkworks_on_bls12_381 bls 4 6 Fq => Quadratic<Fq, bls::Fq2Config, -1>,
    lanes_compute_as_arkworks_on_mnt4753 mnt4 12 12 Fq => Quadratic<Fq, mnt4::Fq2Config, 13>,
    lanes_compute_as_arkworks_on_mnt6753 mnt6 12 12 Fq => Cubic<Fq, mnt6::Fq3Config, 11>,
}
