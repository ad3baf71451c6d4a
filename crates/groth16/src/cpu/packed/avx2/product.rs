//! Montgomery products. They take the even lanes and then the odd ones, with 64 bits for each
//! column, where no sum of limbs' products overflows.

use std::arch::asm;
use std::arch::x86_64::*;

use super::{BITS, Limbs, Modulus, left, low, normalise, right, zero};

/// The products of the even lanes of `factor` and of `limbs[AT]`.
///
/// With the intrinsic, the compiler moves the loads out of the loop and then spills them.
#[inline]
#[target_feature(enable = "avx2")]
fn times<const AT: usize>(factor: __m256i, limbs: &[__m256i]) -> __m256i {
    assert!(AT < limbs.len());
    let product;
    // SAFETY: it reads one vector, which is within the slice.
    unsafe {
        asm!(
            "vpmuludq {product}, {factor}, [{limbs} + 32 * {AT}]",
            product = lateout(ymm_reg) product,
            factor = in(ymm_reg) factor,
            limbs = in(reg) limbs.as_ptr(),
            AT = const AT,
            options(readonly, nostack, preserves_flags),
        );
    }
    product
}

/// Runs `$body` with the constant `$at` as each limb but the lowest.
macro_rules! for_upper_limbs {
    ($at:ident < $count:ident, $body:block) => {
        const { assert!($count <= 27) };
        for_upper_limbs!($at $count $body
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26)
    };
    ($at:ident $count:ident $body:block $($value:literal)*) => {$(
        if const { $value < $count } {
            const $at: usize = $value;
            $body
        }
    )*};
}

/// Σ a·b / 2^(29·L) in the even lanes, as columns that have not carried. It may be greater by up
/// to p·(1 + 2^−28).
///
/// # Safety
/// The caller must have AVX2. With that attribute here, it could not be forced inline.
#[inline(always)]
#[expect(unsafe_op_in_unsafe_fn)]
#[expect(clippy::needless_range_loop, reason = "`row` indexes each term")]
unsafe fn columns<const L: usize, const TERMS: usize>(
    a: &[Limbs<L>; TERMS],
    b: [&Limbs<L>; TERMS],
    modulus: &Modulus<L>,
) -> Limbs<L> {
    let mut sum = [zero(); L];
    macro_rules! with_row {
        ($row:ident, $at:expr) => {{
            let mut column = sum[$at];
            for term in 0..TERMS {
                column = _mm256_add_epi64(column, times::<$at>(a[term][$row], b[term]));
            }
            column
        }};
    }
    // A row divides its lowest 29 bits by multiplying them with 1/2^29. That waits for one product
    // where Montgomery's step waits for two. But it adds up to 2^29·p, which two such steps must
    // then divide away.
    for row in 0..L - 2 {
        let lowest = with_row!(row, 0);
        let rest = low(lowest);
        for_upper_limbs!(AT < L, {
            let quotient = times::<{ AT - 1 }>(rest, &modulus.over_radix);
            sum[AT - 1] = _mm256_add_epi64(with_row!(row, AT), quotient);
            if AT + 1 == L {
                sum[AT] = times::<AT>(rest, &modulus.over_radix);
            }
        });
        sum[0] = _mm256_add_epi64(sum[0], carry_of(lowest));
    }
    for row in L - 2..L {
        let lowest = with_row!(row, 0);
        let multiple = low(times::<0>(lowest, std::slice::from_ref(&modulus.inverse)));
        let cleared = _mm256_add_epi64(lowest, times::<0>(multiple, &modulus.limbs));
        for_upper_limbs!(AT < L, {
            sum[AT - 1] =
                _mm256_add_epi64(with_row!(row, AT), times::<AT>(multiple, &modulus.limbs));
        });
        (sum[0], sum[L - 1]) = (_mm256_add_epi64(sum[0], carry_of(cleared)), zero());
    }
    sum
}

#[inline]
#[target_feature(enable = "avx2")]
fn carry_of(column: __m256i) -> __m256i {
    _mm256_srli_epi64::<{ BITS as i32 }>(column)
}

/// Whether a column holds so many products of numbers, and the reduction's.
pub const fn has_room(limbs: usize, terms: usize) -> bool {
    (terms + 1) * limbs < 1 << (64 - 2 * BITS)
}

/// Σ a·b / 2^(64·N), which must be well under p. The residue is under p if it `REDUCES`, or else
/// under 2p. The reduction divides by 2^(29·L), so each `a` first moves up by the difference.
#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn dot<const N: usize, const L: usize, const TERMS: usize, const REDUCES: bool>(
    a: [&Limbs<L>; TERMS],
    b: [&Limbs<L>; TERMS],
    modulus: &Modulus<L>,
) -> Limbs<L> {
    let spare = BITS * L - 64 * N;
    let [mut a_even, mut a_odd, mut b_odd] = [[[zero(); L]; TERMS]; 3];
    for term in 0..TERMS {
        let mut below = zero();
        for at in 0..L {
            let moved = _mm256_or_si256(low(left(a[term][at], spare)), right(below, BITS - spare));
            below = a[term][at];
            (a_even[term][at], a_odd[term][at]) = (moved, _mm256_srli_epi64::<32>(moved));
            b_odd[term][at] = _mm256_srli_epi64::<32>(b[term][at]);
        }
    }
    // SAFETY: this function has AVX2.
    let (even, odd) =
        unsafe { (columns(&a_even, b, modulus), columns(&a_odd, b_odd.each_ref(), modulus)) };

    let (mut value, mut carries) = ([zero(); L], (zero(), zero()));
    for at in 0..L {
        let (even, odd) =
            (_mm256_add_epi64(even[at], carries.0), _mm256_add_epi64(odd[at], carries.1));
        let limb = low(_mm256_blend_epi32::<0xaa>(even, _mm256_slli_epi64::<32>(odd)));
        value[at] = if REDUCES { _mm256_sub_epi32(limb, modulus.limbs[at]) } else { limb };
        carries = (carry_of(even), carry_of(odd));
    }
    if REDUCES { normalise(value, modulus) } else { value }
}
