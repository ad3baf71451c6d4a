//! The weights of the positions that a sumcheck's first challenges join, before any is stored.

use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::constants::Element;

pub struct Joined(Vec<Scalar>);

impl Default for Joined {
    fn default() -> Self {
        Self(vec![ONE])
    }
}

impl Joined {
    pub fn fold(&mut self, challenge: Option<Scalar>) {
        if let Some(challenge) = challenge {
            let split = |weight: &Scalar| [*weight * (ONE - challenge), *weight * challenge];
            self.0 = self.0.iter().flat_map(split).collect();
        }
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// With zeros past the width.
    pub fn weights<const N: usize>(&self) -> [Element; N] {
        std::array::from_fn(|at| Element(*self.0.get(at).unwrap_or(&ZERO)))
    }
}
