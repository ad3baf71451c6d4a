//! Rounds floats to a weight's integers. `None` stands for NaN or a value that no weight holds.

use rayon::prelude::*;
use sworn_backend::Weight;

use super::folded::{BAND_ROWS, Folded};

/// Keeps every entry of a scaled weight within an `i32`.
const LARGEST_MULTIPLIER: f32 = u16::MAX as f32;
const LARGEST_WIDE: f64 = (1u64 << 62) as f64;

/// Matrices of one shape, one after another. Sixteen bits an entry, unless an entry is too large
/// for a scaled weight.
pub(super) fn matrices(all: &[Folded]) -> Option<Weight> {
    scaled(all).or_else(|| {
        let (mut values, mut entries) = (Vec::new(), Vec::new());
        for folded in all {
            for band in 0..folded.rows().div_ceil(BAND_ROWS) {
                folded.read_band(band, &mut entries);
                values.extend(entries.iter().map(|&entry| f64::from(entry)));
            }
        }
        wide(values)
    })
}

pub(super) fn wide(values: Vec<f64>) -> Option<Weight> {
    let round = |value: f64| (value.abs() < LARGEST_WIDE).then(|| libm::round(value) as i64);
    values.into_iter().map(round).collect::<Option<_>>().map(Weight::wide)
}

fn scaled(all: &[Folded]) -> Option<Weight> {
    let (rows, columns) = (all[0].rows(), all[0].columns());
    let mut multipliers = vec![0; all.len() * rows];
    let mut values = vec![0; multipliers.len() * columns];
    let parts = values.par_chunks_mut(rows * columns).zip(multipliers.par_chunks_mut(rows));
    parts
        .zip(all)
        .try_for_each(|((values, multipliers), own)| scale_matrix(own, values, multipliers))?;
    Some(Weight::scaled(values, multipliers))
}

fn scale_matrix(folded: &Folded, values: &mut [i16], multipliers: &mut [i32]) -> Option<()> {
    let columns = folded.columns();
    let bands =
        values.par_chunks_mut(BAND_ROWS * columns).zip(multipliers.par_chunks_mut(BAND_ROWS));
    bands.enumerate().try_for_each_init(Vec::new, |entries, (band, (values, multipliers))| {
        folded.read_band(band, entries);
        let rows = entries.chunks(columns).zip(values.chunks_mut(columns));
        for ((row, values), multiplier) in rows.zip(multipliers) {
            *multiplier = scale_row(row, values)?;
        }
        Some(())
    })
}

/// Rounds a row to multiples of the least integer that lets it fit, and returns that integer.
fn scale_row(row: &[f32], values: &mut [i16]) -> Option<i32> {
    // Magnitudes order as their bits do, with NaN on top, and an integer maximum vectorises.
    let largest = row.iter().map(|entry| entry.abs().to_bits() as i32).fold(0, i32::max);
    let multiplier = libm::ceilf(f32::from_bits(largest as u32) / f32::from(i16::MAX));
    let multiplier = (multiplier <= LARGEST_MULTIPLIER).then_some(multiplier.max(1.0))?;
    // Floats near 1.5·2^23 are one apart, so adding that leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    for (value, entry) in values.iter_mut().zip(row) {
        *value = (entry / multiplier + ROUNDER).to_bits() as i16;
    }
    Some(multiplier as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scale<const N: usize>(row: [f32; N]) -> Option<([i16; N], i32)> {
        let mut values = [0; N];
        scale_row(&row, &mut values).map(|multiplier| (values, multiplier))
    }

    #[test]
    fn a_row_takes_the_least_multiplier_that_fits() {
        assert_eq!(scale([0.0, -0.0]), Some(([0, 0], 1)));
        assert_eq!(scale([-32767.0, 2.4, -2.6]), Some(([-32767, 2, -3], 1)));
        assert_eq!(scale([32768.0, -7.2]), Some(([16384, -4], 2)));
    }

    #[test]
    fn no_largest_entry_wraps() {
        for multiplier in 1..u16::MAX {
            let edge = f32::from(multiplier) * f32::from(i16::MAX);
            for largest in [edge.next_down(), edge, edge.next_up()] {
                let ([high, low], _) = scale([largest, -largest]).unwrap();
                assert!(high > 0 && low == -high);
            }
        }
    }

    #[test]
    fn nan_and_huge_entries_do_not_scale() {
        for entry in [f32::NAN, -f32::NAN, f32::INFINITY, -3e9] {
            assert_eq!(scale([1.0, entry]), None);
        }
    }
}
