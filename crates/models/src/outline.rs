//! What a builder must know of a model before its first node.

/// What every family's configuration states.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    pub vocabulary: usize,
    pub width: usize,
    pub positions: usize,
    pub norm: Norm,
}

#[derive(Clone, Copy)]
pub(crate) enum Norm {
    Layer {
        epsilon: f64,
    },
    RootMeanSquare {
        epsilon: f64,
    },
    /// An RMSNorm whose gain is 1 plus what is stored.
    AroundOne {
        epsilon: f64,
    },
    /// An RMSNorm whose gain is `offset` plus what is stored, and applies before the rounding.
    ///
    /// Beside a huge channel the others are tiny, and only their gains restore them. Rounding them
    /// first would lose them, and a matrix with those gains would lose the huge channel's column.
    Unfolded {
        epsilon: f64,
        offset: f64,
    },
}

impl Norm {
    pub fn is_centred(self) -> bool {
        matches!(self, Self::Layer { .. })
    }

    pub fn epsilon(self) -> f64 {
        let (Self::Layer { epsilon }
        | Self::RootMeanSquare { epsilon }
        | Self::AroundOne { epsilon }
        | Self::Unfolded { epsilon, .. }) = self;
        epsilon
    }

    /// What is added to a stored gain.
    pub fn offset(self) -> f64 {
        match self {
            Self::Layer { .. } | Self::RootMeanSquare { .. } => 0.0,
            Self::AroundOne { .. } => 1.0,
            Self::Unfolded { offset, .. } => offset,
        }
    }
}
