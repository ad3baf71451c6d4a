//! The sizes of a key and its commitment, before any weight is read.

use sworn_math::{Encoding, Tiling, variables_for};
use sworn_program::Program;
use sworn_verifier::{Commitment, Description};

use super::{ALIGNMENT, Key};

/// What follows the commitment in a key, apart from the counts of multipliers: the seed as a
/// section, the flag, the offset and the hash.
const TRAILER_BYTES: usize = (4 + 32) + 4 + 8 + 32;

/// Near the square root, where the commitment's size and the opening's cost balance.
pub(super) fn row_bits(program: &Program) -> usize {
    let parameters = program.parameters().min(u32::MAX.into()) as usize;
    (variables_for(parameters).div_ceil(2) + 1).clamp(4, 17)
}

/// A commitment but for its rows.
pub struct BlankCommitment {
    start: Vec<u8>,
    rows: u64,
}

impl BlankCommitment {
    pub fn new(program: &Program, description: &Description) -> Self {
        let row_bits = row_bits(program);
        let shapes = (0..program.stages()).flat_map(|stage| program.weight_shapes(stage));
        let secret = program.has_secret().then(|| Commitment::secret_tiling(row_bits));
        let tilings = shapes.map(|shape| Tiling::new(&shape, row_bits)).chain(secret);
        let rows = tilings.map(|tiling| tiling.count()).sum();
        Self { start: Commitment::encode(description, program, row_bits, &[]), rows }
    }

    pub fn bytes(&self) -> u64 {
        self.start.len() as u64 + self.rows * size_of::<Encoding>() as u64
    }

    /// With zeros for rows, which is enough to check its limits and to plan a proof.
    pub fn file(&self) -> Vec<u8> {
        let mut file = vec![0; self.bytes() as usize];
        file[..self.start.len()].copy_from_slice(&self.start);
        file
    }
}

pub struct KeySize {
    pub file: u64,
    pub largest_weight: u64,
}

impl KeySize {
    /// `multipliers` is their number for the weight of a stage and a slot, or none if it is wide.
    pub fn new(
        program: &Program,
        commitment: &BlankCommitment,
        multipliers: impl Fn(usize, usize) -> Option<usize>,
    ) -> Self {
        let (mut arrays, mut weights, mut largest_weight) = (Key::KIND.start().len() as u64, 0, 0);
        for stage in 0..program.stages() {
            for (slot, shape) in program.weight_shapes(stage).iter().enumerate() {
                let entries = |bytes: usize| shape.size() * bytes as u64;
                let lens = match multipliers(stage, slot) {
                    Some(rows) => vec![entries(size_of::<i16>()), (rows * size_of::<i32>()) as u64],
                    None => vec![entries(size_of::<i64>())],
                };
                for len in &lens {
                    arrays = arrays.next_multiple_of(ALIGNMENT as u64) + len;
                }
                (weights, largest_weight) = (weights + 1, largest_weight.max(lens.iter().sum()));
            }
        }
        // The commitment has its length in front, and each weight has a count.
        let index = (1 + weights) * size_of::<u32>() + TRAILER_BYTES;
        Self { file: arrays + commitment.bytes() + index as u64, largest_weight }
    }
}
