//! The functions that a program looks up.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use serde::Deserialize;
use sworn_program::Table;

use crate::Precision;

/// Each is x·Φ(x), for a share Φ that rises from 0 to 1. The names are those of transformers.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activation {
    Gelu,
    #[serde(alias = "gelu_fast", alias = "gelu_pytorch_tanh")]
    GeluNew,
    Relu,
    #[serde(alias = "swish")]
    Silu,
}

impl Activation {
    fn share(self, x: f64) -> f64 {
        match self {
            Self::Gelu => 0.5 * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluNew => {
                0.5 + 0.5 * libm::tanh(libm::sqrt(FRAC_2_PI) * (x + 0.044715 * x * x * x))
            }
            Self::Relu => f64::from(x >= 0.0),
            Self::Silu => 1.0 / (1.0 + libm::exp(-x)),
        }
    }
}

/// Each is a straight line far from zero, so a wide domain adds nothing to the commitment's size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Function {
    /// x·Φ(x) of a gate.
    Activation(Activation),
    /// c·tanh(x / c), for the cap c.
    SoftCap(f64),
    /// For the first recipe: exp(−x) of a score's gap.
    Decay,
    /// Φ(x) of a gate.
    Share(Activation),
}

impl Function {
    pub fn fraction(self, precision: &Precision) -> u32 {
        match self {
            Self::Decay => precision.exponential,
            Self::SoftCap(_) => precision.capped,
            Self::Activation(_) | Self::Share(_) => precision.activation,
        }
    }

    pub fn table(self, precision: &Precision) -> Table {
        let (gap, gate) = (precision.score_gap, precision.gate);
        let (range, steps, slope) = match self {
            Self::Activation(_) => {
                (gate.signed(), gate.fraction, 1 << (precision.activation - gate.fraction))
            }
            Self::SoftCap(_) => (precision.uncapped.signed(), precision.uncapped.fraction, 0),
            Self::Decay => (gap.unsigned(), gap.fraction, 0),
            Self::Share(_) => (gate.signed(), gate.fraction, 0),
        };
        let one = f64::from(1 << self.fraction(precision));
        Table::with_slope(range.interval().low as i32, range.bits, slope, |index| {
            let x = f64::from(index) / f64::from(1 << steps);
            // Past this every share is 0 or 1 to far within a step, and most rows lie there.
            let share =
                |kind: Activation| if x.abs() > 64.0 { f64::from(x > 0.0) } else { kind.share(x) };
            libm::round(match self {
                Self::Activation(kind) => one * x * share(kind),
                Self::SoftCap(cap) => one * cap * libm::tanh(x / cap),
                Self::Decay => (one - 1.0) * libm::exp(-x),
                Self::Share(kind) => one * share(kind),
            }) as i32
        })
    }
}
