//! The functions that a program looks up.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use serde::Deserialize;
use sworn_math::variables_for;
use sworn_program::{Range, Table};

use crate::precision::Precision;

/// A rate is kept under 2^this, so that a chunk's sum of them is in the table of
/// [`Function::Retention`]. It stops 1 short of that, where the weight has long been 0.
pub(crate) const RATE_BITS: u32 = 4;
/// Roundings can make a delta rule's gap a little negative.
const LEAST_GAP: i32 = -4;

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
    /// m·σ(steepness·m), for m = min(x, limit).
    LimitedGate { steepness: f64, limit: f64 },
    /// 1 more than x clamped to ±limit.
    LimitedUp { limit: f64 },
    /// σ(x) of a router's logit.
    Sigmoid,
    /// −p·ln p − (1 − p)·ln(1 − p), for the p that [`Sigmoid`](Self::Sigmoid) gives.
    Entropy,
    /// exp(−x) of a delta rule's gap.
    Retention,
    /// Whether a rate holds its limit one or more times.
    IsOverLimit,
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
            Self::Sigmoid | Self::Entropy => precision.affinity.fraction,
            Self::Retention => precision.linear.weight,
            Self::IsOverLimit => 0,
            Self::Activation(_)
            | Self::LimitedGate { .. }
            | Self::LimitedUp { .. }
            | Self::Share(_) => precision.activation,
        }
    }

    pub fn table(self, precision: &Precision) -> Table {
        let (gap, gate, linear) = (precision.score_gap, precision.gate, precision.linear);
        let (range, steps, slope) = match self {
            Self::Activation(_) => {
                (gate.signed(), gate.fraction, 1 << (precision.activation - gate.fraction))
            }
            Self::SoftCap(_) => (precision.uncapped.signed(), precision.uncapped.fraction, 0),
            Self::Decay => (gap.unsigned(), gap.fraction, 0),
            Self::Sigmoid | Self::Entropy => {
                (precision.router.signed(), precision.router.fraction, 0)
            }
            Self::Retention => {
                let whole = variables_for(linear.chunk) as u32 + RATE_BITS;
                (Range::unsigned(whole + linear.tick), linear.tick, 0)
            }
            Self::IsOverLimit => (Range::unsigned(linear.rate - RATE_BITS), 0, 0),
            Self::LimitedGate { .. } | Self::LimitedUp { .. } | Self::Share(_) => {
                (gate.signed(), gate.fraction, 0)
            }
        };
        let one = f64::from(1 << self.fraction(precision));
        let lowest = if self == Self::Retention { LEAST_GAP } else { range.interval().low as i32 };
        Table::with_slope(lowest, range.bits, slope, |index| {
            let x = f64::from(index) / f64::from(1 << steps);
            // Past this every share is 0 or 1 to far within a step, and most rows lie there.
            let share =
                |kind: Activation| if x.abs() > 64.0 { f64::from(x > 0.0) } else { kind.share(x) };
            libm::round(match self {
                Self::Activation(kind) => one * x * share(kind),
                Self::SoftCap(cap) => one * cap * libm::tanh(x / cap),
                Self::Decay => (one - 1.0) * libm::exp(-x),
                Self::LimitedGate { steepness, limit } => {
                    one * x.min(limit) * Activation::Silu.share(steepness * x.min(limit))
                }
                Self::LimitedUp { limit } => one * (1.0 + x.clamp(-limit, limit)),
                Self::Sigmoid => one * share(Activation::Silu),
                Self::Entropy => {
                    let p = libm::round(one * share(Activation::Silu)) / one;
                    let term = |p: f64| if p > 0.0 { -p * libm::log(p) } else { 0.0 };
                    one * (term(p) + term(1.0 - p))
                }
                Self::Retention if x > 64.0 => 0.0,
                Self::Retention => one * libm::exp(-x),
                Self::IsOverLimit => f64::from(index > 0),
                Self::Share(kind) => one * share(kind),
            }) as i32
        })
    }
}
