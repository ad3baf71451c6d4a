//! The fixed-point widths. `docs/models.md` gives the recipe that they belong to.
//!
//! A proof pays one lookup key for each digit of a shift's result and of the bits that it drops.
//! Digits have 16 to 24 bits, so the widths aim at totals of 16, 32, 40 or 48 and not just past.

use sworn_program::Range;

/// Values of magnitude under 2^`whole`, in steps of 2^−`fraction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub whole: u32,
    pub fraction: u32,
}

impl Format {
    pub(crate) fn signed(self) -> Range {
        Range::signed(1 + self.whole + self.fraction)
    }

    pub(crate) fn unsigned(self) -> Range {
        Range::unsigned(self.whole + self.fraction)
    }
}

/// A plain number is a count of fraction bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precision {
    /// Whether attention and activations take the forms of `layers::recipe1`.
    pub(crate) is_recipe_1: bool,
    pub weight: u32,
    pub bias: u32,
    pub residual: Format,
    pub mean_square: u32,
    pub inverse_root: u32,
    /// A norm's result, which cannot pass the root of its width.
    pub normed: u32,
    /// A norm's result with its gain.
    pub unfolded: Format,
    /// The result of attention or an MLP, where a norm follows.
    pub output: Format,
    pub rotation: u32,
    /// Queries carry 1/√head_dim, so they are smaller than keys and need finer steps.
    pub query: Format,
    pub key: Format,
    /// Values, and their weighted means.
    pub value: Format,
    /// The same, and gates, where they are made of the stream with no norm.
    pub raw: Format,
    /// The index of the exponential's table: how far a score is below its row's largest.
    pub score_gap: Format,
    pub exponential: u32,
    /// What a softmax's reciprocal keeps even when the whole context has equal scores.
    pub reciprocal_significant_bits: u32,
    /// The index of the activation's table.
    pub gate: Format,
    /// A gate that is made of a norm's result with its gain.
    pub fine_gate: u32,
    pub activation: u32,
    /// The index of a soft cap's table.
    pub uncapped: Format,
    pub capped: u32,
    /// The index of a router's sigmoid. Every logit of a router fits its whole bits.
    pub router: Format,
    /// That sigmoid's value.
    pub affinity: Format,
    /// What an expert's result is multiplied by.
    pub share: Format,
    /// The whole bits of a logit's distance from the largest.
    pub logit_gap: u32,
    pub linear: LinearPrecision,
}

/// That of linear attention. A plain number is a count of fraction bits here too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinearPrecision {
    /// The positions after which a state is rounded.
    pub chunk: usize,
    /// Keys and queries, which have length 1.
    pub key: u32,
    /// States, updates and results.
    pub state: Format,
    /// The whole bits of a row's fading or damping, before it is limited.
    pub rate: u32,
    /// Those, and their sums.
    pub time: u32,
    /// The index of the weights' table, and its values.
    pub tick: u32,
    pub weight: u32,
    /// Of the gated norm.
    pub inverse_root: u32,
}

impl Precision {
    pub const STANDARD: Self = Self {
        is_recipe_1: false,
        weight: 20,
        bias: 32,
        residual: Format { whole: 25, fraction: 20 },
        mean_square: 40,
        inverse_root: 28,
        normed: 12,
        unfolded: Format { whole: 14, fraction: 16 },
        output: Format { whole: 25, fraction: 22 },
        rotation: 18,
        query: Format { whole: 11, fraction: 12 },
        key: Format { whole: 11, fraction: 10 },
        value: Format { whole: 11, fraction: 12 },
        raw: Format { whole: 10, fraction: 17 },
        score_gap: Format { whole: 14, fraction: 8 },
        exponential: 22,
        reciprocal_significant_bits: 13,
        gate: Format { whole: 10, fraction: 9 },
        fine_gate: 14,
        activation: 16,
        uncapped: Format { whole: 11, fraction: 8 },
        capped: 12,
        router: Format { whole: 9, fraction: 6 },
        affinity: Format { whole: 1, fraction: 30 },
        share: Format { whole: 1, fraction: 16 },
        logit_gap: 16,
        linear: LinearPrecision {
            chunk: 128,
            key: 14,
            state: Format { whole: 11, fraction: 20 },
            rate: 18,
            time: 30,
            tick: 10,
            weight: 20,
            inverse_root: 24,
        },
    };

    /// That of the commitments which name this compiler, if this version knows it.
    pub fn of_compiler(name: &str) -> Option<Self> {
        let first = Self {
            is_recipe_1: true,
            score_gap: Format { whole: 14, fraction: 6 },
            exponential: 24,
            gate: Format { whole: 10, fraction: 8 },
            ..Self::STANDARD
        };
        match name {
            crate::COMPILER => Some(Self::STANDARD),
            "sworn 0.1.0" => Some(first),
            _ => None,
        }
    }

    /// Tables of 4,096 rows, for tests: every row costs the prover a key.
    pub const SMALL_TABLES: Self = Self {
        score_gap: Format { whole: 7, fraction: 5 },
        gate: Format { whole: 5, fraction: 6 },
        router: Format { whole: 5, fraction: 6 },
        uncapped: Format { whole: 6, fraction: 5 },
        linear: LinearPrecision { chunk: 4, rate: 12, tick: 6, ..Self::STANDARD.linear },
        ..Self::STANDARD
    };
}
