//! Vectors of 64-bit words, which field and curve arithmetic is written over.

use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};

use bytemuck::Pod;

pub const LOW_52: u64 = (1 << 52) - 1;

/// Arithmetic wraps. A *mask* has all or none of the bits of each lane set.
///
/// Code that uses lanes must be `#[inline(always)]` up to a call of [`run`](Self::run). Elsewhere
/// it gives the same results, but each instruction becomes a call.
pub trait Lanes:
    Pod
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    /// A power of two, at most 8.
    const WIDTH: usize;
    /// About how many nanoseconds a field product of all lanes takes, for sharing out work.
    const PRODUCT_NANOS: usize = 25;

    /// The widest words that [`factor`](Self::factor) takes: 52 bits or more. A wider one spoils its
    /// lane's sum even if the other factor is zero.
    const FACTOR_BITS: u32;
    /// Whether products are made of doubles. Their low words are then signed, since the high ones
    /// are rounded to the nearest, and a product that waits for another waits long.
    const USES_FLOATS: bool = false;
    /// The lowest bit at which products can be split into a low and a high word: 51 or 52.
    const LOWEST_SPLIT: u32 = 52;

    /// A word in the form that the multiplier takes. Making one may cost, so keep those used again.
    type Factor: Pod + Send + Sync;
    /// A low and a high word of 64 bits each. It takes up to 2^11 products.
    type Sum: Copy;

    fn factor(self) -> Self::Factor;

    /// Each word must be [primed](Self::primed) for all that it is to get.
    fn sum(low: Self, high: Self) -> Self::Sum;

    /// Adds a·b = low + 2^`split`·high. It is under 2^(52 + `split`), or else its factors are wider
    /// than 52 bits and it counts as several.
    fn add_product_at(split: u32, sum: Self::Sum, a: Self::Factor, b: Self::Factor) -> Self::Sum;

    /// The inverse of [`sum`](Self::sum), up to carries between the two.
    fn split(sum: Self::Sum) -> (Self, Self);

    /// The low 52 bits of a·b, for any factors.
    fn low_product(a: Self, b: Self) -> Self;

    /// a·b, for signed factors within 32 bits.
    fn short_product(a: Self, b: Self) -> Self;

    fn splat(word: u64) -> Self;

    fn shift_left(self, bits: u32) -> Self;

    fn shift_right(self, bits: u32) -> Self;

    fn shift_right_signed(self, bits: u32) -> Self;

    /// Lane j of `columns[k]` becomes lane k of `row(j)`, for j and k below the width.
    fn transpose<'a>(row: impl Fn(usize) -> &'a Self, columns: &mut [Self]);

    /// Compiles `kernel`, which must be `#[inline(always)]`, with the lanes' instructions.
    fn run<R>(kernel: impl FnOnce() -> R) -> R;

    /// Takes out of a word what so many low and high words of products bring beside their value.
    /// Doing that ahead, once for a word, costs nothing where the word starts as a constant.
    #[inline(always)]
    fn primed_at(self, _split: u32, _lows: usize, _highs: usize) -> Self {
        self
    }

    #[inline(always)]
    fn primed(self, lows: usize, highs: usize) -> Self {
        self.primed_at(52, lows, highs)
    }

    /// Zero, for exactly so many products.
    #[inline(always)]
    fn sum_for(products: usize) -> Self::Sum {
        Self::sum(Self::zero().primed(products, 0), Self::zero().primed(0, products))
    }

    #[inline(always)]
    fn add_product(sum: Self::Sum, a: Self::Factor, b: Self::Factor) -> Self::Sum {
        Self::add_product_at(52, sum, a, b)
    }

    /// Adds only the high word of a·b.
    #[inline(always)]
    fn add_high_word(self, a: Self::Factor, b: Self::Factor) -> Self {
        Self::split(Self::add_product(Self::sum(Self::zero(), self), a, b)).1
    }

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0)
    }

    #[inline(always)]
    fn select(mask: Self, set: Self, clear: Self) -> Self {
        clear ^ (mask & (set ^ clear))
    }

    #[inline(always)]
    fn words(&self) -> &[u64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        let mut lanes = Self::zeroed();
        for (lane, own) in lanes.words_mut().iter_mut().enumerate() {
            *own = word(lane);
        }
        lanes
    }
}
