//! Bounds all of a row's quotients at once, by a random projection.
//!
//! A shift is unique if its remainder is exact and its quotient merely cannot wrap. So after the
//! quotients y are committed, the verifier draws a matrix P of 0, 1 and −1, with probabilities ½,
//! ¼ and ¼, and P·y is range-checked in place of y.
//!
//! Let the range be ±2^(w−1), and some entry of y be over 2^w in magnitude. Whatever the others add
//! to a sum, it cannot be in range both without that entry and with it, of either sign. So each sum
//! is in range with probability at most ½, and all are with at most 2^−208. With ±1 alone, two
//! quotients that are each off by ½ would always pass.

use sworn_math::{Axis, Dim, Shape, bits_below};

use super::Lowering;
use crate::circuit::{PROJECTION_AXIS, Source};
use crate::{NodeId, Op, Range, limits};

/// How many sums a row is projected to.
pub const PROJECTION_LEN: usize = 208;
/// With 120 dropped bits and 2^55 quotients in a row, a shift still cannot wrap.
const MOST_RESULT_BITS: u32 = 64;

impl Lowering<'_> {
    /// Whether a projection stands in for the range of this node.
    pub(super) fn is_projected(&self, node: NodeId) -> bool {
        let shape = self.program.unbanded_shape(self.stage, node, self.lengths);
        let is_rows = shape.dims[0].axis == Axis::TOKEN && !shape.is_pairs();
        let is_long = |least: u32| is_rows && row_len(&shape) >= u64::from(least);
        let op = &self.program.stage(self.stage).nodes[node].op;
        matches!(op, Op::Shift { result, .. } if result.bits <= MOST_RESULT_BITS)
            && self.method.least_projected.is_some_and(is_long)
    }

    /// Ends the circuit. Each tensor of quotients has a matrix of its own, and their sums are added.
    pub(super) fn project(&mut self) {
        self.circuit.first_late = self.circuit.tensors.len();
        let quotients = std::mem::take(&mut self.quotients);
        let (mut sums, mut len, mut bits) = (Vec::new(), 0, 0);
        for (number, (y, range)) in quotients.into_iter().enumerate() {
            let (mut matrix, rows) = (self.shape(y), self.shape(y).dims[0].len);
            (len, bits) = (len + row_len(&matrix), range.bits.max(bits));
            matrix.dims[0] = Dim { axis: PROJECTION_AXIS, len: PROJECTION_LEN };
            let matrix = self.push(matrix, Source::Projection { number });
            let shape = Shape::new([(Axis::TOKEN, rows), (PROJECTION_AXIS, PROJECTION_LEN)]);
            sums.push((1, self.push(shape, Source::Product(y, matrix))));
            if sums.len() == limits::TERMS {
                sums = vec![(1, self.linear(&sums, 0))];
            }
        }
        if !sums.is_empty() {
            // The worst case, so that an honest prover never fails.
            let total = self.linear(&sums, 0);
            self.range(total, Range::signed(bits + bits_below(len) + 1));
        }
    }
}

fn row_len(shape: &Shape) -> u64 {
    shape.dims[1..].iter().map(|dim| dim.len as u64).product()
}

/// Row `sum` of the matrix for the quotients of this number, which have `len` entries in a row.
///
/// A coefficient is one bit of a hash less the next.
pub fn projection_row(seed: &[u8; 32], number: usize, sum: usize, len: usize) -> Vec<i8> {
    let mut hasher = blake3::Hasher::new_derive_key("Sworn 2 projection");
    hasher.update(seed).update(&(number as u32).to_le_bytes()).update(&(sum as u32).to_le_bytes());
    let mut bytes = vec![0; len.div_ceil(4)];
    hasher.finalize_xof().fill(&mut bytes);
    let four =
        |byte: u8| [0, 2, 4, 6].map(|bit| (byte >> bit & 1) as i8 - (byte >> bit >> 1 & 1) as i8);
    let mut row = Vec::from_iter(bytes.into_iter().map(four)).into_flattened();
    row.truncate(len);
    row
}
