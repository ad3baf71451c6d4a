//! Sums a dense tensor over any field along one axis, with the field's own arithmetic.

use std::ops::{AddAssign, Mul};
use std::sync::Mutex;

use crate::parallel;

/// A task has up to so many results, which stay in the first cache.
const TASK_RESULTS: usize = 1024;
const TASK_ENTRIES: usize = 1 << 16;
/// A task reads so many adjacent entries, where the shape has them.
const ADJACENT_ENTRIES: usize = 1024;

/// Adds Σ_k `scalars[k]` · `entries[o][k][j]` to `sums[o][j]`. No slice is empty, and the default
/// scalar is zero.
pub fn add_dots_along<T, S>(entries: &[T], scalars: &[S], inner: usize, sums: &mut [S])
where
    T: Copy + Sync,
    S: Copy + Default + Send + Sync + AddAssign + Mul<T, Output = S>,
{
    let (results, len) = (sums.len(), scalars.len());
    let run = TASK_RESULTS.min(results);
    let share = (TASK_ENTRIES / run).max(ADJACENT_ENTRIES / inner);
    let runs: Vec<_> = sums.chunks_mut(run).map(Mutex::new).collect();
    let tasks = (0..len).step_by(share).flat_map(|start| {
        runs.iter().zip((0..).step_by(run)).map(move |(sums, first)| (start, sums, first))
    });
    let workers = parallel::workers_for(entries.len());
    parallel::fold(workers, tasks, Vec::new, |own, (start, sums, first)| {
        let scalars = &scalars[start..len.min(start + share)];
        own.clear();
        own.resize(run.min(results - first), S::default());
        let (mut rest, mut outer, mut column) = (&mut own[..], first / inner, first % inner);
        while !rest.is_empty() {
            let row;
            (row, rest) = rest.split_at_mut(rest.len().min(inner - column));
            add_rows(&entries[(outer * len + start) * inner + column..], scalars, inner, row);
            (outer, column) = (outer + 1, 0);
        }
        let mut sums = sums.lock().expect("no worker panicked");
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += *own);
    });
}

fn add_rows<T: Copy, S>(entries: &[T], scalars: &[S], stride: usize, sums: &mut [S])
where
    S: Copy + AddAssign + Mul<T, Output = S>,
{
    if let ([sum], 1) = (&mut *sums, stride) {
        return scalars.iter().zip(entries).for_each(|(scalar, entry)| *sum += *scalar * *entry);
    }
    for (scalar, row) in scalars.iter().zip(entries.chunks(stride)) {
        sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += *scalar * *entry);
    }
}
