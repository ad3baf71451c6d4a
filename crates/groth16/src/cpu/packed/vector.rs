//! A prime field in the lanes of x86's vectors.

use std::marker::PhantomData;

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

use super::{LANES, Mask, OwnNorm, Packed, avx2, ifma, lanes};

/// Calls a function of the lanes' instructions, for numbers of `N` words.
macro_rules! detected {
    ($call:expr) => {
        match const { N > 6 } {
            // SAFETY: code for these types runs only after their features were detected.
            true => apart(|| unsafe { $call }),
            // SAFETY: likewise.
            false => unsafe { $call },
        }
    };
}

/// A function with target features is inlined whatever it asks for, unless its caller lacks them.
/// Inlined operations on long numbers gain nothing, and are slow to compile.
#[inline(never)]
fn apart<R>(operation: impl FnOnce() -> R) -> R {
    operation()
}

macro_rules! vector {
    ($name:ident, $set:ident) => {
        /// Elements of N words as L limbs. Only `with_packing!` names this type.
        #[repr(transparent)]
        pub struct $name<P, const N: usize, const L: usize>($set::Limbs<L>, PhantomData<P>);

        impl<P, const N: usize, const L: usize> Clone for $name<P, N, L> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<P, const N: usize, const L: usize> Copy for $name<P, N, L> {}

        impl<P: MontConfig<N>, const N: usize, const L: usize> $name<P, N, L> {
            const MODULUS: &$set::Modulus<L> = {
                assert!($set::has_room(L, 1) && P::MODULUS.0[N - 1] < 15 << 59);
                &$set::Modulus::new(P::MODULUS.0, P::INV)
            };
        }

        impl<P: MontConfig<N>, const N: usize, const L: usize> OwnNorm for $name<P, N, L> {}

        impl<P: MontConfig<N>, const N: usize, const L: usize> Packed for $name<P, N, L> {
            type Field = Fp<MontBackend<P, N>, N>;

            const HAS_DOT: bool = $set::has_room(L, 2);

            #[inline(always)]
            fn zero() -> Self {
                // SAFETY: a vector is any bytes.
                Self(unsafe { std::mem::zeroed() }, PhantomData)
            }

            #[inline(always)]
            fn load(elements: [&Self::Field; LANES]) -> Self {
                let words = lanes(|lane| &elements[lane].0.0);
                Self(detected!($set::load(&words)), PhantomData)
            }

            #[inline(always)]
            fn store(&self) -> [Self::Field; LANES] {
                let words = detected!($set::store(&self.0));
                lanes(|lane| Fp::new_unchecked(BigInt(words[lane])))
            }

            #[inline(always)]
            fn add(&self, other: &Self) -> Self {
                Self(detected!($set::add(&self.0, &other.0, Self::MODULUS)), PhantomData)
            }

            #[inline(always)]
            fn sub(&self, other: &Self) -> Self {
                Self(detected!($set::sub(&self.0, &other.0, Self::MODULUS)), PhantomData)
            }

            #[inline(always)]
            fn mul(&self, other: &Self) -> Self {
                Self(
                    detected!($set::dot::<N, L, 1, true>([&self.0], [&other.0], Self::MODULUS)),
                    PhantomData,
                )
            }

            #[inline(always)]
            fn loose_mul(&self, other: &Self) -> Self {
                // Two factors under 2p must give a product that is well under p.
                if const { P::MODULUS.0[N - 1] >= 7 << 59 } {
                    return self.mul(other);
                }
                let product =
                    detected!($set::dot::<N, L, 1, false>([&self.0], [&other.0], Self::MODULUS));
                Self(product, PhantomData)
            }

            #[inline(always)]
            fn dot([a, c]: [&Self; 2], [b, d]: [&Self; 2]) -> Self {
                if const { !Self::HAS_DOT } {
                    return a.mul(b).add(&c.mul(d));
                }
                let sum = detected!($set::dot::<N, L, 2, true>(
                    [&a.0, &c.0],
                    [&b.0, &d.0],
                    Self::MODULUS
                ));
                Self(sum, PhantomData)
            }

            #[inline(always)]
            fn zero_lanes(&self) -> Mask {
                detected!($set::zero_lanes(&self.0))
            }

            #[inline(always)]
            fn select(mask: Mask, set: &Self, clear: &Self) -> Self {
                Self(detected!($set::select(mask, &set.0, &clear.0)), PhantomData)
            }

            #[inline(always)]
            fn run<R>(kernel: impl FnOnce() -> R) -> R {
                // SAFETY: code for these types runs only after their features were detected.
                unsafe { $set::with_features(kernel) }
            }
        }
    };
}
vector!(Avx2, avx2);
vector!(Ifma, ifma);
