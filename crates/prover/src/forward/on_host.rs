//! The tensors of a decoding rule that the host makes, a few rows at a time.

use std::ops::Range;

use rayon::prelude::*;
use sworn_backend::{Forward, Output, Result, Tensor};
use sworn_math::Shape;
use sworn_program::{Mask, is_in};

/// The host holds about so many entries at once.
const CHUNK_ENTRIES: usize = if cfg!(test) { 100 } else { 1 << 22 };

/// The matrix with these rows.
pub(super) fn of_rows<B: Forward, T: Copy + Into<i128> + Send + Sync>(
    backend: &B,
    output: &Output,
    row: impl Fn(usize) -> Vec<T> + Sync,
) -> Result<Tensor<B>> {
    let mut uploads = chunks(&output.shape).map(|(rows, shape)| {
        let values: Vec<_> = rows.into_par_iter().flat_map_iter(&row).collect();
        backend.upload(&values, &Output { shape, ..output.clone() })
    });
    let start = uploads.next().expect("a head has rows")?;
    uploads.try_fold(start, |before, rows| backend.append(before, &rows?))
}

/// The matrix whose row i is 1 at the ids of `masks[places[i]]`. Each mask is uploaded once.
pub(super) fn of_masks<B: Forward>(
    backend: &B,
    output: &Output,
    masks: &[Mask],
    places: &[u32],
) -> Result<Tensor<B>> {
    let (mut distinct, len) = (output.clone(), output.shape.dims[1].len);
    distinct.shape.dims[0].len = masks.len();
    let entries = |at: usize| (0..len).map(|id| is_in(&masks[at], id)).collect();
    backend.gather(&of_rows(backend, &distinct, entries)?, places, output)
}

/// One entry for each row of a matrix, which `pick` may reorder.
pub(super) fn from_each_row<B: Forward>(
    backend: &B,
    x: &Tensor<B>,
    output: &Output,
    pick: impl Fn(&mut [i128]) -> i128 + Sync,
) -> Result<Tensor<B>> {
    let (mut found, len) = (Vec::new(), x.shape.dims[1].len);
    for (rows, shape) in chunks(&x.shape) {
        let rows: Vec<_> = rows.map(|row| row as u32).collect();
        let chunk =
            backend.gather(x, &rows, &Output { shape, bounds: x.bounds, ..output.clone() })?;
        found.par_extend(backend.download(&chunk)?.par_chunks_mut(len).map(&pick));
    }
    backend.upload(&found, output)
}

fn chunks(matrix: &Shape) -> impl Iterator<Item = (Range<usize>, Shape)> {
    let (rows, step) = (matrix.dims[0].len, CHUNK_ENTRIES.div_ceil(matrix.dims[1].len));
    (0..rows).step_by(step).map(move |first| {
        let (rows, mut shape) = (first..rows.min(first + step), matrix.clone());
        shape.dims[0].len = rows.len();
        (rows, shape)
    })
}
