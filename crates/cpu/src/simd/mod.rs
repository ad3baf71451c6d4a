//! The choice of instructions, and all the code that is specific to one.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;
mod portable;
mod prefetch;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "x86_64")]
pub use avx2::Four;
#[cfg(target_arch = "x86_64")]
pub use avx512::Eight;
pub use lanes::{LOW_52, Lanes};
pub use portable::Single;
pub use prefetch::{prefetch, prefetch_past};

/// Evaluates `$body` with `$lanes` as the [`Lanes`] of an [`Isa`]. Nothing else may name them.
macro_rules! with_lanes {
    ($isa:expr, $lanes:ident => $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512(_) => {
                type $lanes = $crate::simd::Eight;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2(_) => {
                type $lanes = $crate::simd::Four;
                $body
            }
            $crate::simd::Isa::Portable => {
                type $lanes = $crate::simd::Single;
                $body
            }
        }
    };
}
pub(crate) use with_lanes;

/// A loop over five limbs, written out so that they stay in registers.
macro_rules! for_limbs {
    ($limb:ident => $body:expr) => {
        for_limbs!(@ $limb => $body; 0 1 2 3 4)
    };
    (@ $limb:ident => $body:expr; $($number:literal)*) => {{$({
        let $limb: usize = $number;
        $body;
    })*}};
}
pub(crate) use for_limbs;

/// Likewise over the ten columns of their product.
macro_rules! for_columns {
    ($column:ident => $body:expr) => {
        for_limbs!(@ $column => $body; 0 1 2 3 4 5 6 7 8 9)
    };
}
pub(crate) use for_columns;

/// How many of the products of five limbs by five have their low word in a column, and their high.
#[inline(always)]
pub const fn words_in_column(column: usize) -> (usize, usize) {
    const TERMS: [usize; 11] = [0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0];
    (TERMS[column + 1], TERMS[column])
}

/// An `i16` limb of this many bits, times an `i16`, can be added up 255 times in an `i32`.
pub const LIMB_BITS: u32 = 9;
/// [`Isa::dot_products`] takes this many rows of weights at once.
pub const WEIGHT_ROWS: usize = 4;

#[derive(Clone, Copy)]
pub enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Detected),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Detected),
}

impl Isa {
    /// Those that this processor has, the fastest last.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            avx2::Detected::new().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Detected::new().map(Self::Avx512),
        ];
        all.into_iter().flatten()
    }

    pub fn detect() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "AVX-512",
        }
    }

    pub fn vectors(self) -> Option<&'static str> {
        match self {
            Self::Portable => None,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => Some("AVX2 with FMA"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => Some("AVX-512 with IFMA and VNNI"),
        }
    }

    /// Lets the compiler vectorise `kernel`, which must be `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorised<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self {
            Self::Portable => kernel(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(detected) => detected.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(detected) => detected.run(kernel),
        }
    }

    /// For kernels on `T`. The compiler's vector code for 128-bit integers is slower than none.
    #[inline(always)]
    pub fn for_integers<T>(self) -> Self {
        if size_of::<T>() > size_of::<u64>() { Self::Portable } else { self }
    }

    /// The product of each row of `limbs` with each row of `weights`. All have one length.
    pub fn dot_products(
        self,
        limbs: &[i16],
        weights: [&[i16]; WEIGHT_ROWS],
        products: &mut [[i64; WEIGHT_ROWS]],
    ) {
        match self {
            Self::Portable => portable::dot_products(limbs, weights, products),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(detected) => detected.dot_products(limbs, weights, products),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(detected) => detected.dot_products(limbs, weights, products),
        }
    }
}
