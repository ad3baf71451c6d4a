//! The types of number that codes, zero points and scales have.
//!
//! EeMm is a float with e bits of exponent and m of mantissa, as in the Open Compute Project's
//! specifications of 8-bit floats and of microscaling formats.

use std::array;

use half::f16;
use safetensors::Dtype;

pub(super) enum Number {
    F32,
    F16,
    Bf16,
    /// With the value of each pattern of bits.
    Byte(Box<[f32; 256]>),
    /// The same for four bits. A byte's low half comes first.
    Nibble([f32; 16]),
    /// Nibbles of a 32-bit word from which [`ONE_IN_EACH_NIBBLE`] was taken, borrows and all.
    LoweredNibble,
}

pub(super) const ONE_IN_EACH_NIBBLE: u32 = 0x1111_1111;

impl Number {
    pub fn float(dtype: Dtype) -> Option<Self> {
        Some(match dtype {
            Dtype::F32 => Self::F32,
            Dtype::F16 => Self::F16,
            Dtype::BF16 => Self::Bf16,
            Dtype::F8_E4M3 => Self::byte(e4m3),
            Dtype::F8_E5M2 => Self::byte(|bits| f16::from_le_bytes([0, bits]).to_f32()),
            _ => return None,
        })
    }

    /// Writers that lack a type for E8M0 store it as plain bytes.
    pub fn power_of_two(dtype: Dtype) -> Option<Self> {
        matches!(dtype, Dtype::F8_E8M0 | Dtype::U8).then(|| Self::byte(e8m0))
    }

    pub fn byte(value: impl Fn(u8) -> f32) -> Self {
        Self::Byte(Box::new(array::from_fn(|bits| value(bits as u8))))
    }

    /// The integers from `least` on.
    pub fn int4(least: f32) -> Self {
        Self::Nibble(array::from_fn(|bits| least + bits as f32))
    }

    pub fn e2m1() -> Self {
        Self::Nibble(array::from_fn(|bits| small_float(bits as u8, 2, 1)))
    }
}

/// It has no infinity, and one NaN of each sign.
pub(super) fn e4m3(bits: u8) -> f32 {
    if bits & 0x7f == 0x7f { f32::NAN } else { small_float(bits, 4, 3) }
}

fn e8m0(bits: u8) -> f32 {
    if bits == u8::MAX { f32::NAN } else { libm::ldexpf(1.0, i32::from(bits) - 127) }
}

/// ±2^(exponent − bias) · 1.mantissa, or ±2^(1 − bias) · 0.mantissa at an exponent of 0.
fn small_float(bits: u8, exponent_bits: i32, mantissa_bits: i32) -> f32 {
    let (bits, one, bias) = (i32::from(bits), 1 << mantissa_bits, (1 << (exponent_bits - 1)) - 1);
    let (exponent, mantissa) = (bits / one % (1 << exponent_bits), bits % one);
    let significand = if exponent == 0 { mantissa } else { one + mantissa };
    let magnitude = libm::ldexpf(significand as f32, exponent.max(1) - bias - mantissa_bits);
    if bits >> (exponent_bits + mantissa_bits) == 0 { magnitude } else { -magnitude }
}
