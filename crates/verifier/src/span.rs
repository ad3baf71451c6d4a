//! Commits to hidden tokens, with blinders that follow from the salt of whoever hides them.

use sworn_math::{Encoding, Scalar, Tiling, field};
use sworn_program::Span;

use crate::equation::multiply;
use crate::{Commitment, generators};

/// It depends on the model alone, so a request has one commitment.
pub fn tiling(commitment: &Commitment) -> Tiling {
    Tiling::new(&commitment.program().span_shape(), commitment.row_bits())
}

/// For ids from the position `start` on, which must lie within the context.
pub fn commit(commitment: &Commitment, start: usize, ids: &[u32], salt: &[u8]) -> Span {
    // With the ids hashed in, a salt that is used twice shows only whether two texts are equal.
    let mut hasher = blake3::Hasher::new_derive_key("Sworn 2 span");
    hasher.update(&commitment.id().0);
    for number in [start, ids.len()].into_iter().chain(ids.iter().map(|id| *id as usize)) {
        hasher.update(&(number as u32).to_le_bytes());
    }
    let seed = hasher.update(salt).finalize().into();

    let tiling = tiling(commitment);
    let rows = commit_rows(&tiling, start, ids, &blinders(&seed, tiling.tiles()));
    Span { start, len: ids.len(), rows, secret_rows: vec![], seed: Some(seed) }
}

/// Commits to a vector that has these entries from `start` on, and zeros elsewhere.
pub fn commit_rows<T: Copy + Into<Scalar>>(
    tiling: &Tiling,
    start: usize,
    entries: &[T],
    blinders: &[Scalar],
) -> Vec<Encoding> {
    let row_len = 1 << tiling.tile_bits();
    let commit_row = |(row, blinder): (usize, &Scalar)| {
        let positions = start.max(row * row_len)..(start + entries.len()).min((row + 1) * row_len);
        let terms = positions.map(|at| (entries[at - start].into(), generators::at(at % row_len)));
        let (scalars, elements): (Vec<_>, Vec<_>) =
            terms.chain([(*blinder, generators::blinding())]).unzip();
        multiply(&scalars, &elements).compress().0
    };
    blinders.iter().enumerate().map(commit_row).collect()
}

pub fn blinders(seed: &[u8; 32], rows: usize) -> Vec<Scalar> {
    let mut uniform = vec![[0; 64]; rows];
    blake3::Hasher::new_keyed(seed).finalize_xof().fill(uniform.as_flattened_mut());
    uniform.iter().map(field::from_uniform_bytes).collect()
}
