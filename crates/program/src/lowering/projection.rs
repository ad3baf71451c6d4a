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

use sworn_math::{Axis, Dim, Interval, Shape, bits_below};

use super::Lowering;
use crate::circuit::{CHUNK_AXIS, PROJECTION_AXIS, Source, Wire};
use crate::{Range, limits};

/// How many sums a row is projected to.
pub const PROJECTION_LEN: usize = 208;
/// With 120 dropped bits and 2^55 quotients in a row, a shift still cannot wrap.
const MOST_RESULT_BITS: u32 = 64;

impl Lowering<'_> {
    /// Whether a projection stands in for the range of such quotients.
    pub(super) fn is_projected(&self, shape: &Shape, range: Range) -> bool {
        let is_long = |least: u32| {
            leading_axes(shape).is_some_and(|axes| volume(&shape.dims[axes..]) >= u64::from(least))
        };
        range.bits <= MOST_RESULT_BITS && self.method.least_projected.is_some_and(is_long)
    }

    /// Keeps a rounding from wrapping, unless later operations prove that y is in `implied`.
    pub(super) fn bound_quotient(&mut self, y: Wire, range: Range, implied: Interval) {
        if self.is_projected(&self.shape(y), range) && !implied.is_within(range.interval()) {
            self.limit(y, range.interval());
            self.quotients.push((y, range));
        } else {
            self.range_unless_implied(y, range, implied);
        }
    }

    /// Ends the circuit: the rows' quotients come first, and then the states.
    pub(super) fn project(&mut self) {
        self.circuit.first_late = self.circuit.tensors.len();
        let quotients = std::mem::take(&mut self.quotients).into_iter().enumerate();
        let (rows, states) = quotients.partition(|(_, (y, _))| self.shape(*y).has(Axis::TOKEN));
        self.project_together(rows);
        self.project_together(states);
    }

    /// Each numbered tensor of quotients has a matrix of its own, and their sums are added.
    fn project_together(&mut self, quotients: Vec<(usize, (Wire, Range))>) {
        let (mut sums, mut len, mut bits) = (Vec::new(), 0, 0);
        let outputs = [Dim { axis: PROJECTION_AXIS, len: PROJECTION_LEN }];
        for (number, (y, range)) in quotients {
            let shape = self.shape(y);
            let (leading, run) =
                shape.dims.split_at(leading_axes(&shape).expect("it is projected"));
            (len, bits) = (len + volume(run), range.bits.max(bits));
            let matrix = outputs.iter().chain(run).copied().collect();
            let matrix = self.push(matrix, Source::Projection { number });
            let shape = leading.iter().copied().chain(outputs).collect();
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

/// How many axes number the runs that are projected: each row is one, and so is each head's state.
fn leading_axes(shape: &Shape) -> Option<usize> {
    match shape.dims[0].axis {
        Axis::TOKEN if !shape.is_pairs() => Some(1),
        CHUNK_AXIS => Some(3),
        _ => None,
    }
}

fn volume(dims: &[Dim]) -> u64 {
    dims.iter().map(|dim| dim.len as u64).product()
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
