//! What the vectors of x86 processors have in common.

use super::WEIGHT_ROWS;

/// Runs instructions on a type that [`vector!`] defined.
macro_rules! detected {
    ($instructions:expr) => {
        // SAFETY: code for such a type runs only after its features were detected.
        unsafe { $instructions }
    };
}
pub(super) use detected;

/// Defines a vector of words, with the instruction of each operator.
macro_rules! vector {
    ($vector:ident($register:ty): $($name:ident $method:ident $instruction:ident,)*) => {
        /// Only `with_lanes!` names this type, and only where it holds a `Detected`.
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $vector($register);

        // SAFETY: a vector has no padding, and any bits are valid.
        unsafe impl bytemuck::Zeroable for $vector {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $vector {}

        $(impl std::ops::$name for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(detected!($instruction(self.0, other.0)))
            }
        })*
    };
}
pub(super) use vector;

/// The length of every row of a call for dot products. It panics if they differ.
#[inline]
pub fn row_len(limbs: &[i16], weights: [&[i16]; WEIGHT_ROWS], rows: usize) -> usize {
    let len = weights[0].len();
    assert!(weights.iter().all(|row| row.len() == len) && limbs.len() == len * rows);
    len
}
