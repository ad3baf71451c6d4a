//! The weights of the positions that a sumcheck's first challenges join, before any is stored.

use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::constants::Element;

/// The round whose entries join this many positions stores them.
pub const STORING_WIDTH: usize = 4;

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

    pub fn is_stored(&self) -> bool {
        self.width() == STORING_WIDTH
    }

    /// With zeros past the width.
    pub fn weights(&self) -> [Element; STORING_WIDTH] {
        std::array::from_fn(|at| Element(*self.0.get(at).unwrap_or(&ZERO)))
    }
}
