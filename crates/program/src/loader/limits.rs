//! What a program may ask of a verifier. A 405B model at 128k tokens is well within all of them.

pub const CONTEXT: usize = 1 << 18;
pub const AXES: usize = 64;
pub const AXIS_LEN: usize = 1 << 20;
/// A tensor's size at the full context, with each axis rounded up to a power of two.
pub const TENSOR_BITS: usize = 46;
pub const STAGES: usize = 1024;
pub const KINDS: usize = 8;
/// In one kind of stage.
pub const NODES: usize = 512;
pub const NAME_BYTES: usize = 64;
/// In one linear operation.
pub const TERMS: usize = 8;
/// Of all public inputs and outputs of a tensor program.
pub const PUBLIC_ENTRIES: usize = 1 << 24;
/// For each of those entries, beyond a first [`PUBLIC_ENTRIES`] reads.
pub const PUBLIC_READS: usize = 32;
pub const TABLES: usize = 16;
pub const TABLE_BITS: u32 = 24;
/// From 2^−12 to 32 a row, so that no short table passes 2^17 rows.
pub const DECAY_RATES: std::ops::RangeInclusive<u64> = 1 << 20..=1 << 37;
pub const DECAY_VALUE_BITS: u32 = 30;
/// With an index's bits, it stays within [`WIDTH_BITS`].
pub const DECAY_DROPPED_BITS: u32 = 96;
/// Of a top-k, and of its operand. With a place's bits, those stay within [`WIDTH_BITS`].
pub const CHOICES: usize = 64;
pub const TOP_K_BITS: u32 = 100;
pub const TAPS: usize = 16;
/// These keep a delta rule's pairs within 64 bits, and its sums within 128.
pub const CHUNK: usize = 256;
pub const KEY_CHANNELS: usize = 256;
pub const KEY_BITS: u32 = 15;
/// A weight has a sign beside them.
pub const WEIGHT_BITS: u32 = 23;
pub const CLOCK_BITS: u32 = 28;
pub const STATE_BITS: u32 = 32;
/// Of a range, a shift or a divisor. Two of them together stay far under the field's 252 bits.
pub const WIDTH_BITS: u32 = 120;
/// Top-k adds an id's bits to it.
pub const LOGIT_GAP_BITS: u32 = 100;
pub const LOGIT_FRACTION_BITS: u32 = 64;
/// Of a reciprocal's or an inverse root's numerator.
pub const NUMERATOR_BITS: u32 = 125;
/// Of an inverse root, so that x·(y + 1)² cannot wrap.
pub const ROOT_BITS: u32 = 64;
pub const FREQUENCIES: usize = 512;
pub const ROTATION_FRACTION_BITS: u32 = 30;
/// Of a virtual tensor in the committed and public ones. A deep expression could compute the
/// transcript's own hash (Khovratovich, Rothblum and Soukhanov 2025).
pub const DEGREE: usize = 32;
/// Paths from one kind's relations to its tensors. Each can cost the verifier a claim.
pub const CLAIMS: usize = 4096;
