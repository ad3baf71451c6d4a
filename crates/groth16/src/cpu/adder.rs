//! Adds many pairs of affine points with one inversion: about six products for each pair.

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::Field;

use super::packed::{LANES, Mask, Normed, Packed, lanes};

/// How many steps ahead points are fetched into the cache.
const LOOKAHEAD: usize = 2;

/// Stands for a point that is not at infinity, or for its negative.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle(u32);

impl Handle {
    pub const NONE: Self = Self(u32::MAX);
    pub const INDICES: usize = 1 << 29;

    pub fn base(index: usize, is_negative: bool) -> Self {
        Self((index as u32) << 2 | u32::from(is_negative))
    }

    pub fn pooled(index: usize, is_negative: bool) -> Self {
        Self(Self::base(index, is_negative).0 | 2)
    }

    pub fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    pub fn is_pooled(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn is_negative(self) -> bool {
        self.0 & 1 != 0
    }
}

/// What handles refer to: the bases, and the pool of partial sums.
pub struct Points<'a, G: SWCurveConfig>(pub [&'a [Affine<G>]; 2]);

impl<'a, G: SWCurveConfig> Points<'a, G> {
    /// Without its sign.
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> &'a Affine<G> {
        &self.0[usize::from(handle.is_pooled())][handle.index()]
    }
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub left: Handle,
    pub right: Handle,
    pub bucket: u32,
    /// In the pool, with the sign of `left`.
    pub sum: Handle,
}

pub trait Adder<G: SWCurveConfig> {
    /// Writes each pair's sum, after it has read all terms. A sum at infinity is not written, and
    /// its pair's `left` becomes [`Handle::NONE`].
    fn add(&mut self, bases: &[Affine<G>], pool: &mut [Affine<G>], pairs: &mut [Pair]);
}

/// Eight additions, between the pass that multiplies their denominators and the one that divides.
struct Step<P: Normed> {
    x: P,
    y: P,
    x_sum: P,
    rise: P,
    run: P,
    /// The run's.
    norm: P::Norm,
    /// The product of all earlier norms.
    earlier: P::Norm,
    at_infinity: Mask,
}

pub struct BatchAdder<P: Normed>(Vec<Step<P>>);

impl<P: Normed> Default for BatchAdder<P> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<G: SWCurveConfig, P: Normed<Field = G::BaseField>> Adder<G> for BatchAdder<P> {
    fn add(&mut self, bases: &[Affine<G>], pool: &mut [Affine<G>], pairs: &mut [Pair]) {
        let count = pairs.len().div_ceil(LANES);
        self.0.resize_with(count.max(self.0.len()), Step::empty);
        let steps = &mut self.0[..count];
        P::run(
            #[inline(always)]
            || {
                let (points, mut product) = (Points([bases, pool]), P::Norm::splat(&Field::ONE));
                // Spare lanes repeat the last pair.
                let pairs_of =
                    |step: usize| lanes(|lane| &pairs[(step * LANES + lane).min(pairs.len() - 1)]);
                for (at, step) in steps.iter_mut().enumerate() {
                    let later = pairs_of(at + LOOKAHEAD);
                    later.iter().for_each(|pair| prefetch(points.get(pair.left)));
                    step.load(&points, pairs_of(at));
                    later.iter().for_each(|pair| prefetch(points.get(pair.right)));
                    step.earlier = product;
                    step.norm = step.run.norm();
                    product = product.loose_mul(&step.norm);
                }
                let mut inverse = invert(&product);
                for (step, pairs) in steps.iter().zip(pairs.chunks_mut(LANES)).rev() {
                    let over_norm = inverse.loose_mul(&step.earlier);
                    inverse = inverse.loose_mul(&step.norm);
                    step.finish(&over_norm, pairs, pool);
                }
            },
        );
    }
}

impl<P: Normed> Step<P> {
    fn empty() -> Self {
        let ([x, y, x_sum, rise, run], [norm, earlier]) = ([P::zero(); 5], [P::Norm::zero(); 2]);
        Self { x, y, x_sum, rise, run, norm, earlier, at_infinity: 0 }
    }

    #[inline(always)]
    fn load<G>(&mut self, points: &Points<G>, pairs: [&Pair; LANES])
    where
        G: SWCurveConfig<BaseField = P::Field>,
    {
        let left = lanes(|lane| points.get(pairs[lane].left));
        let right = lanes(|lane| points.get(pairs[lane].right));
        let signs_differ = pairs.iter().rev().fold(0, |mask, pair| {
            mask << 1 | Mask::from(pair.left.is_negative() != pair.right.is_negative())
        });
        (self.x, self.y) =
            (P::load(lanes(|lane| &left[lane].x)), P::load(lanes(|lane| &left[lane].y)));
        let (x, y) = (P::load(lanes(|lane| &right[lane].x)), P::load(lanes(|lane| &right[lane].y)));
        self.run = x.sub(&self.x);
        self.x_sum = x.add(&self.x);
        self.rise = P::select(signs_differ, &P::zero().sub(&y), &y).sub(&self.y);
        self.at_infinity = 0;
        let same_x = self.run.zero_lanes();
        if same_x != 0 {
            self.take_tangents(same_x, &G::COEFF_A);
        }
    }

    /// Equal points take the tangent's slope. Opposite ones cancel, and any denominator but 0 does.
    #[cold]
    fn take_tangents(&mut self, same_x: Mask, a: &P::Field) {
        let (twice_y, square) = (self.y.add(&self.y), self.x.square());
        self.at_infinity = same_x & (!self.rise.zero_lanes() | twice_y.zero_lanes());
        let numerator = square.add(&square).add(&square).add(&P::splat(a));
        let denominator = P::select(self.at_infinity, &P::splat(&P::Field::ONE), &twice_y);
        self.rise = P::select(same_x, &numerator, &self.rise);
        self.run = P::select(same_x, &denominator, &self.run);
    }

    #[inline(always)]
    fn finish<G>(&self, over_norm: &P::Norm, pairs: &mut [Pair], pool: &mut [Affine<G>])
    where
        G: SWCurveConfig<BaseField = P::Field>,
    {
        let slope = self.rise.loose_mul(&self.run.inverse(over_norm));
        let x = slope.square().sub(&self.x_sum);
        let y = slope.mul(&self.x.sub(&x)).sub(&self.y);
        let (x, y) = (x.store(), y.store());
        for (lane, pair) in pairs.iter_mut().enumerate() {
            match self.at_infinity >> lane & 1 {
                0 => pool[pair.sum.index()] = Affine::new_unchecked(x[lane], y[lane]),
                _ => pair.left = Handle::NONE,
            }
        }
    }
}

#[inline(never)]
fn invert<P: Packed>(product: &P) -> P {
    let mut elements = product.mul(&P::splat(&Field::ONE)).store();
    ark_ff::batch_inversion(&mut elements);
    P::load(elements.each_ref())
}

#[inline(always)]
fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(64).chain([size_of::<T>() - 1]) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
