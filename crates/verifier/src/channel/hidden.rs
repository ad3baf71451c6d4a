//! A value that the verifier knows only in terms of the prover's committed pads.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use sworn_math::Scalar;
use sworn_math::field::ONE;

/// `constant` + Σ factor · pad.
#[derive(Clone, Debug, Default)]
pub struct Hidden {
    pub(super) constant: Scalar,
    pub(super) pads: Vec<(usize, Scalar)>,
}

impl Hidden {
    /// The value that was sent as `masked`, with the pad of this number added.
    pub(super) fn unmask(masked: Scalar, pad: usize) -> Self {
        Self { constant: masked, pads: vec![(pad, -ONE)] }
    }

    /// For the one who knows the pads.
    pub fn value(&self, pads: &[Scalar]) -> Scalar {
        self.pads.iter().fold(self.constant, |sum, (pad, factor)| sum + pads[*pad] * factor)
    }
}

impl From<Scalar> for Hidden {
    fn from(constant: Scalar) -> Self {
        Self { constant, pads: vec![] }
    }
}

impl<T: Into<Self>> AddAssign<T> for Hidden {
    fn add_assign(&mut self, other: T) {
        let other = other.into();
        self.constant += other.constant;
        self.pads.extend(other.pads);
    }
}

impl<T: Into<Self>> SubAssign<T> for Hidden {
    fn sub_assign(&mut self, other: T) {
        *self += &other.into() * -ONE;
    }
}

impl<T: Into<Self>> Add<T> for Hidden {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        self += other;
        self
    }
}

impl<T: Into<Self>> Sub<T> for Hidden {
    type Output = Self;

    fn sub(mut self, other: T) -> Self {
        self -= other;
        self
    }
}

impl Mul<Scalar> for &Hidden {
    type Output = Hidden;

    fn mul(self, by: Scalar) -> Hidden {
        let pads = self.pads.iter().map(|(pad, factor)| (*pad, *factor * by)).collect();
        Hidden { constant: self.constant * by, pads }
    }
}

impl Sum for Hidden {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_combination_of_masked_values_is_that_of_the_values() {
        let [pad, other_pad, by] = [11, 17, 5].map(Scalar::from);
        let (x, y) = (Scalar::from(2), Scalar::from(3));
        let hidden = &Hidden::unmask(x + pad, 0) * by - Hidden::unmask(y + other_pad, 1);
        assert_eq!(hidden.value(&[pad, other_pad]), x * by - y);
    }
}
