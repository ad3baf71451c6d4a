//! The scalar field on lanes: five limbs of 52 bits, with Montgomery reduction by R = 2^260.
//!
//! R is 256 times the modulus ℓ, so sums need no reduction: any integer under R is a valid
//! operand, and a product of a and b reduces to under a·b/R + ℓ. Only [`Residue::store`] makes a
//! value canonical.
//!
//! A residue x *stands for* x/R. An integer or an arkworks element is never converted on the way
//! in: its limbs are taken as they are, and a constant factor is made up for at the end.

mod constant;
mod product;
mod residue;
#[cfg(test)]
mod tests;

use ark_ff::MontFp;
pub use constant::{Affine, Constant};
pub use product::Product;
pub use residue::{Multiplicand, Residue, add_limbs, carry_through};
use sworn_math::Scalar;

const MODULUS: [u64; 5] = [0x2631a5cf5d3ed, 0xdea2f79cd6581, 0x14def9, 0x0, 0x100000000000];

/// The weight of a limb over the one below: 2^52.
pub const RADIX: Scalar = MontFp!("4503599627370496");
/// An integer is this many times what its limbs stand for: R modulo ℓ.
pub const INTEGER_SCALE: Scalar =
    MontFp!("7237005577332262213973186563042994233755083008372585100823854863819240236781");
/// Likewise for the limbs of a [`Scalar`], whose Montgomery factor is 2^256.
pub const SCALAR_SCALE: Scalar = MontFp!("16");
