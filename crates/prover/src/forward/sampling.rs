//! The tensors of a sampling rule that the host makes, a few rows at a time.

use std::ops::Range;

use rayon::prelude::*;
use sworn_backend::{Forward, Output, Result, Tensor};
use sworn_math::Shape;
use sworn_program::noise;

/// The host holds about so many entries at once.
const CHUNK_ENTRIES: usize = if cfg!(test) { 100 } else { 1 << 22 };

/// The output's rows are those of the text's last tokens.
pub(super) fn noise_lead<B: Forward>(
    backend: &B,
    seed: u64,
    tokens: &[u32],
    output: &Output,
) -> Result<Tensor<B>> {
    let (first, ids) = (tokens.len() - output.shape.dims[0].len, output.shape.dims[1].len);
    let leads = |at| noise::leads(seed, at, ids, tokens[at]);
    let mut uploads = chunks(&output.shape).map(|(rows, shape)| {
        let values: Vec<_> = rows.into_par_iter().flat_map_iter(|row| leads(first + row)).collect();
        backend.upload(&values, &Output { shape, ..output.clone() })
    });
    let start = uploads.next().expect("a head has rows")?;
    uploads.try_fold(start, |before, rows| backend.append(before, &rows?))
}

pub(super) fn largest<B: Forward>(
    backend: &B,
    x: &Tensor<B>,
    rank: usize,
    output: &Output,
) -> Result<Tensor<B>> {
    let (mut found, len) = (Vec::new(), x.shape.dims[1].len);
    for (rows, shape) in chunks(&x.shape) {
        let rows: Vec<_> = rows.map(|row| row as u32).collect();
        let chunk =
            backend.gather(x, &rows, &Output { shape, bounds: x.bounds, ..output.clone() })?;
        let mut entries = backend.download(&chunk)?;
        found.par_extend(
            entries.par_chunks_mut(len).map(|row| *row.select_nth_unstable(len - rank).1),
        );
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
