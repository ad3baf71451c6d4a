//! Cuts multipliers into signed digits, at the bits where that costs least.

use crate::simd::Lanes;

const WIDEST: usize = 15;
/// About this many multipliers are looked at to estimate how long they are.
const SAMPLES: usize = 512;

#[derive(Clone, Copy)]
pub struct Window {
    pub shift: usize,
    pub width: usize,
}

impl Window {
    /// Booth's digit, within ±2^(width − 1): the window as a signed number, plus the bit under it.
    #[inline(always)]
    pub fn digit(self, multiplier: &impl Multiplier) -> i16 {
        let bits = multiplier.bits_from(self.shift.saturating_sub(1)) << u32::from(self.shift == 0);
        let spare = 31u32.wrapping_sub(self.width as u32);
        ((bits.wrapping_shl(spare) as i32).wrapping_shr(spare).wrapping_add(1) >> 1) as i16
    }
}

/// An integer in two's complement.
pub trait Multiplier: Sized + Sync {
    /// With the sign's bit, but 0 for zero.
    fn width(&self) -> usize;

    #[inline(always)]
    fn widest(all: &[Self]) -> usize {
        all.iter().fold(0, |widest, own| widest.max(own.width()))
    }

    /// 32 bits from a position under the type's width.
    fn bits_from(&self, position: usize) -> u32;
}

macro_rules! multipliers {
    ($($type:ty),*) => {$(
        impl Multiplier for $type {
            #[inline(always)]
            fn width(&self) -> usize {
                (<$type>::BITS - (self ^ self << 1).leading_zeros()) as usize
            }

            /// Not every processor counts the leading zeros of a vector.
            #[inline(always)]
            fn widest(all: &[Self]) -> usize {
                let changes = all.iter().fold(0, |changes, own| changes | (own ^ own << 1));
                (<$type>::BITS - changes.leading_zeros()) as usize
            }

            #[inline(always)]
            fn bits_from(&self, position: usize) -> u32 {
                self.wrapping_shr(position as u32) as u32
            }
        }
    )*};
}
multipliers!(i64, i128);

/// A scalar's little-endian words.
impl Multiplier for [u64; 4] {
    #[inline(always)]
    fn width(&self) -> usize {
        let top = self.iter().rposition(|word| *word != 0);
        top.map_or(0, |top| 64 * top + 65 - self[top].leading_zeros() as usize)
    }

    #[inline(always)]
    fn bits_from(&self, position: usize) -> u32 {
        let (low, high) = (self[position / 64], self.get(position / 64 + 1).copied().unwrap_or(0));
        ((u128::from(high) << 64 | u128::from(low)) >> (position % 64)) as u32
    }
}

/// Adjacent windows that cover every multiplier, the highest first.
pub fn plan<L: Lanes, T: Multiplier>(multipliers: &[T]) -> Vec<Window> {
    let widest = L::run(
        #[inline(always)]
        || T::widest(multipliers),
    );
    // Entry k estimates how many multipliers have a nonzero digit at shift k. The step is odd so
    // that it keeps in step with no axis.
    let (mut wider, step) = (vec![0; widest + 1], (multipliers.len() / SAMPLES) | 1);
    for width in multipliers.iter().step_by(step).map(T::width).filter(|width| *width > 0) {
        wider[width - 1] += step;
    }
    (0..widest).rev().for_each(|shift| wider[shift] += wider[shift + 1]);

    // For each shift: the fewest additions that cover the bits under it, and the last width.
    let mut best = vec![(0, 0)];
    for end in 1..=widest {
        let costs = (1..=WIDEST.min(end)).map(|width| {
            let overhead = (1 << width) + L::WIDTH * (3 * width + 5) + multipliers.len() / 12;
            (best[end - width].0 + wider[end - width] + overhead, width)
        });
        best.push(costs.min().expect("a width of 1 fits"));
    }
    let mut shift = widest;
    let windows = std::iter::from_fn(|| {
        let width = Some(best[shift].1).filter(|width| *width > 0)?;
        shift -= width;
        Some(Window { shift, width })
    });
    windows.collect()
}
