//! Lanes as a loop, over arkworks' product.

use ark_ff::{AdditiveGroup, BigInt, BigInteger, Fp, MontBackend, MontConfig, Zero};

use super::{LANES, Mask, OwnNorm, Packed, lanes};

type Element<P, const N: usize> = Fp<MontBackend<P, N>, N>;

pub struct Portable<P: MontConfig<N>, const N: usize>([Element<P, N>; LANES]);

impl<P: MontConfig<N>, const N: usize> Clone for Portable<P, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: MontConfig<N>, const N: usize> Copy for Portable<P, N> {}

impl<P: MontConfig<N>, const N: usize> Portable<P, N> {
    #[inline(always)]
    fn zip(
        &self,
        other: &Self,
        each: impl Fn(&Element<P, N>, &Element<P, N>) -> Element<P, N>,
    ) -> Self {
        let mut result = [Element::ZERO; LANES];
        for (lane, result) in result.iter_mut().enumerate() {
            *result = each(&self.0[lane], &other.0[lane]);
        }
        Self(result)
    }

    /// For a − b in [−p, p). arkworks branches here, and half of those branches are mispredicted.
    #[inline(always)]
    fn difference(mut a: BigInt<N>, b: &BigInt<N>) -> Element<P, N> {
        let mask = std::hint::black_box(u64::from(a.sub_with_borrow(b)).wrapping_neg());
        a.add_with_carry(&BigInt(P::MODULUS.0.map(|word| word & mask)));
        Element::new_unchecked(a)
    }
}

impl<P: MontConfig<N>, const N: usize> OwnNorm for Portable<P, N> {}

impl<P: MontConfig<N>, const N: usize> Packed for Portable<P, N> {
    type Field = Element<P, N>;

    fn zero() -> Self {
        Self([Element::ZERO; LANES])
    }

    fn load(elements: [&Self::Field; LANES]) -> Self {
        Self(lanes(|lane| *elements[lane]))
    }

    fn store(&self) -> [Self::Field; LANES] {
        self.0
    }

    #[inline(never)]
    fn add(&self, other: &Self) -> Self {
        const { assert!(P::MODULUS.0[N - 1] >> 63 == 0, "a sum must fit the words") };
        self.zip(other, |a, b| {
            let mut sum = a.0;
            sum.add_with_carry(&b.0);
            Self::difference(sum, &P::MODULUS)
        })
    }

    #[inline(never)]
    fn sub(&self, other: &Self) -> Self {
        self.zip(other, |a, b| Self::difference(a.0, &b.0))
    }

    #[inline(never)]
    fn mul(&self, other: &Self) -> Self {
        self.zip(other, |a, b| *a * b)
    }

    fn zero_lanes(&self) -> Mask {
        self.0.iter().rev().fold(0, |mask, element| mask << 1 | Mask::from(element.is_zero()))
    }

    fn select(mask: Mask, set: &Self, clear: &Self) -> Self {
        Self(lanes(|lane| [clear, set][usize::from(mask >> lane & 1)].0[lane]))
    }

    #[inline(always)]
    fn run<R>(kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}
