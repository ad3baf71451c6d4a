//! Linear attention by the gated delta rule (Yang, Kautz and Hatamizadeh 2024), in integers.
//!
//! In real numbers each head has a state S, and with a = exp(−fading) and β = exp(−damping) a row does
//!
//! w = v − a·Sᵀk,  S ← a·S + β·k·wᵀ,  result = Sᵀq.
//!
//! Rounding S at each row would cost a proof a key for each of its entries. So it is rounded once for
//! each *chunk* of positions, and within a chunk a row reads the earlier *updates* w themselves. With
//! S the state at the chunk's start, and j running over the chunk:
//!
//! w_t      = round(v_t − γ_t·Sᵀk_t − Σ_(j<t) δ_tj·(k_j·k_t)·w_j)
//! result_t = round(γ_t·Sᵀq_t + Σ_(j≤t) δ_tj·(k_j·q_t)·w_j)
//! S′       = round(γ_t·S + Σ_j δ_tj·k_j·w_jᵀ), at the chunk's last row t.
//!
//! The *weights* come from a table: γ_t = table[G_t] and δ_tj = table[G_t − H_j]. The *time* F_t is the
//! row's fading plus the *clock* that the row before left, the *tick* G_t is F_t rounded, and the *stamp*
//! H_t is F_t less the damping, rounded. A row leaves its time as the clock, and a chunk's last row only
//! what the tick's rounding left over. So rounding errors never add up, however slowly a state fades.

use serde::{Deserialize, Serialize};

use crate::{NodeId, Range};

/// The axes are h for the heads of keys, g for the heads of values that share one, d for a key's
/// channels and o for a value's. Each text starts with a state and a clock of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeltaRule {
    /// `[TOKEN, h, d]`, as the keys are.
    pub queries: NodeId,
    pub keys: NodeId,
    /// `[TOKEN, h, g, o]`, in steps that are [`dropped_bits`](Self::dropped_bits) finer than the result's.
    pub values: NodeId,
    /// `[TOKEN, h, g]`, as the damping is.
    pub fading: NodeId,
    pub damping: NodeId,
    pub table: usize,
    /// The positions in a chunk.
    pub chunk: usize,
    /// The fraction bits of a key or a query.
    pub key_bits: u32,
    /// The fraction bits of a weight.
    pub weight_bits: u32,
    /// The bits that a tick or a stamp drops.
    pub clock_bits: u32,
    /// Of the result, the updates and the states, which all have one step.
    pub range: Range,
}

/// What a delta rule works out beside its result, for later rows to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Carry {
    /// `[TOKEN, h, g]`, as the stamps are.
    Clocks,
    Stamps,
    /// `[TOKEN, h, g, o]`
    Updates,
    /// `[CHUNK_AXIS, h, g, d, o]`, after each chunk that ends.
    States,
}

impl Carry {
    pub const ALL: [Self; 4] = [Self::Clocks, Self::Stamps, Self::Updates, Self::States];
}

impl DeltaRule {
    /// An honest run stops at a value outside these, so that no sum passes 128 bits.
    pub const KEY_RANGE: Range = Range::signed(16);
    pub const VALUE_RANGE: Range = Range::signed(120);
    /// Of the fading, the damping, a clock and a stamp.
    pub const TIME_RANGE: Range = Range::signed(62);

    pub fn operands(&self) -> [NodeId; 5] {
        [self.queries, self.keys, self.values, self.fading, self.damping]
    }

    pub fn range_of(&self, carry: Carry) -> Range {
        match carry {
            Carry::Clocks | Carry::Stamps => Self::TIME_RANGE,
            Carry::Updates | Carry::States => self.range,
        }
    }

    /// Those that an update and a result drop. A state drops one key's fewer.
    pub fn dropped_bits(&self) -> u32 {
        2 * self.key_bits + self.weight_bits
    }
}
