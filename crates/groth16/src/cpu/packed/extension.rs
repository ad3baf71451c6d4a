//! Extensions of degree 2 and 3 by a root of a small integer, and their norms.

use std::marker::PhantomData;

use ark_ff::{Fp2, Fp2Config, Fp3, Fp3Config};

use super::{LANES, Mask, Normed, OwnNorm, Packed, lanes};

/// u² = `BETA`, which must be the configuration's non-residue.
pub struct Quadratic<P, C, const BETA: i32>([P; 2], PhantomData<C>);

/// u³ = `BETA`, likewise.
pub struct Cubic<P, C, const BETA: i32>([P; 3], PhantomData<C>);

/// a + `BETA`·b.
#[inline(always)]
fn plus_beta<P: Packed, const BETA: i32>(a: &P, b: &P) -> P {
    let (size, mut multiple) = (BETA.unsigned_abs(), *b);
    for bit in (0..size.ilog2()).rev() {
        multiple = multiple.add(&multiple);
        if size >> bit & 1 == 1 {
            multiple = multiple.add(b);
        }
    }
    if BETA < 0 { a.sub(&multiple) } else { a.add(&multiple) }
}

#[inline(always)]
fn times_beta<P: Packed, const BETA: i32>(a: &P) -> P {
    plus_beta::<P, BETA>(&P::zero(), a)
}

/// a[i]·b[j] + a[j]·b[i], given each a[k]·b[k], by Karatsuba's method.
#[inline(always)]
fn cross<P: Packed>(a: &[P], b: &[P], diagonal: &[P], i: usize, j: usize) -> P {
    a[i].add(&a[j]).mul(&b[i].add(&b[j])).sub(&diagonal[i].add(&diagonal[j]))
}

macro_rules! extension {
    ($name:ident $config:ident $field:ident [$($at:tt $part:ident),*] $($products:tt)*) => {
        impl<P: Copy, C, const BETA: i32> Clone for $name<P, C, BETA> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<P: Copy, C, const BETA: i32> Copy for $name<P, C, BETA> {}

        impl<P: Packed<Field = C::Fp>, C: $config, const BETA: i32> Packed for $name<P, C, BETA> {
            type Field = $field<C>;

            #[inline(always)]
            fn zero() -> Self {
                Self([P::zero(); _], PhantomData)
            }

            #[inline(always)]
            fn load(elements: [&Self::Field; LANES]) -> Self {
                Self([$(P::load(lanes(|lane| &elements[lane].$part))),*], PhantomData)
            }

            #[inline(always)]
            fn store(&self) -> [Self::Field; LANES] {
                $(let $part = self.0[$at].store();)*
                lanes(|lane| $field::new($($part[lane]),*))
            }

            #[inline(always)]
            fn add(&self, other: &Self) -> Self {
                Self([$(self.0[$at].add(&other.0[$at])),*], PhantomData)
            }

            #[inline(always)]
            fn sub(&self, other: &Self) -> Self {
                Self([$(self.0[$at].sub(&other.0[$at])),*], PhantomData)
            }

            #[inline(always)]
            fn zero_lanes(&self) -> Mask {
                $(self.0[$at].zero_lanes())&*
            }

            #[inline(always)]
            fn select(mask: Mask, set: &Self, clear: &Self) -> Self {
                Self([$(P::select(mask, &set.0[$at], &clear.0[$at])),*], PhantomData)
            }

            #[inline(always)]
            fn run<R>(kernel: impl FnOnce() -> R) -> R {
                P::run(kernel)
            }

            $($products)*
        }
    };
}

extension! {
    Quadratic Fp2Config Fp2 [0 c0, 1 c1]

    #[inline(always)]
    fn mul(&self, other: &Self) -> Self {
        let (a, b) = (&self.0, &other.0);
        if P::HAS_DOT {
            let wrapped = times_beta::<P, BETA>(&b[1]);
            let c0 = P::dot([&a[0], &a[1]], [&b[0], &wrapped]);
            return Self([c0, P::dot([&a[0], &a[1]], [&b[1], &b[0]])], PhantomData);
        }
        let diagonal = [a[0].mul(&b[0]), a[1].mul(&b[1])];
        let c1 = cross(a, b, &diagonal, 0, 1);
        Self([plus_beta::<P, BETA>(&diagonal[0], &diagonal[1]), c1], PhantomData)
    }

    #[inline(always)]
    fn square(&self) -> Self {
        if BETA != -1 {
            return self.mul(self);
        }
        let [a, b] = &self.0;
        Self([a.add(b).mul(&a.sub(b)), a.add(a).mul(b)], PhantomData)
    }
}

extension! {
    Cubic Fp3Config Fp3 [0 c0, 1 c1, 2 c2]

    #[inline(never)]
    fn mul(&self, other: &Self) -> Self {
        P::run(#[inline(always)] || {
            let (a, b) = (&self.0, &other.0);
            let diagonal = [a[0].mul(&b[0]), a[1].mul(&b[1]), a[2].mul(&b[2])];
            let c0 = plus_beta::<P, BETA>(&diagonal[0], &cross(a, b, &diagonal, 1, 2));
            let c1 = plus_beta::<P, BETA>(&cross(a, b, &diagonal, 0, 1), &diagonal[2]);
            Self([c0, c1, cross(a, b, &diagonal, 0, 2).add(&diagonal[1])], PhantomData)
        })
    }
}

impl<P: Packed<Field = C::Fp>, C: Fp3Config, const BETA: i32> OwnNorm for Cubic<P, C, BETA> {}

impl<P: Packed<Field = C::Fp>, C: Fp2Config, const BETA: i32> Normed for Quadratic<P, C, BETA> {
    type Norm = P;

    #[inline(always)]
    fn norm(&self) -> P {
        let [a, b] = &self.0;
        match BETA {
            -1 => P::dot([a, b], [a, b]),
            _ => P::dot([a, b], [a, &P::zero().sub(&times_beta::<P, BETA>(b))]),
        }
    }

    #[inline(always)]
    fn inverse(&self, over_norm: &P) -> Self {
        let [a, b] = &self.0;
        Self([a.mul(over_norm), P::zero().sub(&b.mul(over_norm))], PhantomData)
    }
}
