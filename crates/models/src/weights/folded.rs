//! A formula's float values, in units of the weight's last bit, a band of rows at a time.
//!
//! Bands have a fixed size and sums run in index order, so the thread count changes no bit.

use rayon::prelude::*;

use super::{Centring, Matrix};
use crate::tensors::{Floats, Role, Runs, Tensors};
use crate::{Error, Result};

/// Enough rows to use whole cache lines of a transposed matrix.
pub(super) const BAND_ROWS: usize = 32;

pub(super) struct Folded<'a> {
    matrix: &'a Matrix,
    stored: Box<dyn Floats + 'a>,
    unit: f64,
    /// For each column, its gain times `unit`.
    factors: Vec<f32>,
    column_means: Vec<f32>,
    bias: Vec<f32>,
    norm_bias: Option<Vec<f32>>,
}

impl<'a> Folded<'a> {
    pub fn open(matrix: &'a Matrix, fraction: u32, tensors: &'a dyn Tensors) -> Result<Self> {
        let (stored_rows, columns, affine) = (matrix.rows.stored, matrix.columns, &matrix.affine);
        let shape =
            if matrix.is_transposed { [columns, stored_rows] } else { [stored_rows, columns] };
        let stored = tensors.find(&matrix.tensor, &shape, matrix.role)?;
        let vector = |name: Option<&String>, len, role| {
            name.map(|name| read_whole(tensors, name, &[len], role)).transpose()
        };
        let gain = affine.as_ref().map(|affine| affine.gains(columns, tensors)).transpose()?;
        let norm_bias = affine.as_ref().and_then(|affine| affine.bias.as_ref());
        let bias = vector(matrix.bias.as_ref(), stored_rows, Role::Bias)?;
        let unit = libm::ldexp(matrix.scale, fraction as i32);
        let gain = gain.unwrap_or_else(|| vec![1.0; columns]);
        Ok(Self {
            matrix,
            stored,
            unit,
            factors: gain.iter().map(|gain| (gain * unit) as f32).collect(),
            column_means: vec![0.0; columns],
            bias: bias.unwrap_or_else(|| vec![0.0; stored_rows]),
            norm_bias: vector(norm_bias, columns, Role::Bias)?,
        })
    }

    pub fn rows(&self) -> usize {
        self.matrix.rows.len
    }

    pub fn columns(&self) -> usize {
        self.matrix.columns
    }

    /// Makes the pass over the matrix that centring its columns takes.
    pub fn centred(mut self) -> Self {
        if self.matrix.centring == Some(Centring::Columns) {
            let by_band = self.map_bands(|entries| column_sums(entries, self.columns()));
            let sums = column_sums(&by_band, self.columns());
            self.column_means = sums.iter().map(|sum| (sum / self.rows() as f64) as f32).collect();
        }
        self
    }

    /// Replaces `entries` with the finished rows of a band.
    pub fn read_band(&self, band: usize, entries: &mut Vec<f32>) {
        self.read_stored_band(band, entries);
        for (index, row) in (band * BAND_ROWS..).zip(entries.chunks_mut(self.columns())) {
            let scale = self.matrix.rows.scale(index) as f32;
            if self.matrix.centring == Some(Centring::Rows) {
                let mean = mean(row) as f32;
                row.iter_mut().for_each(|entry| *entry -= mean);
            }
            for ((entry, mean), factor) in row.iter_mut().zip(&self.column_means).zip(&self.factors)
            {
                *entry = (*entry - mean) * factor * scale;
            }
        }
    }

    pub fn offsets(&self) -> Vec<f64> {
        let bias: Vec<_> =
            (0..self.rows()).map(|row| self.bias[self.matrix.rows.place(row)]).collect();
        let mut offsets = match &self.norm_bias {
            Some(norm_bias) => self.map_bands(|entries| {
                entries.chunks(self.columns()).map(|row| dot(row, norm_bias)).collect()
            }),
            None => vec![0.0; self.rows()],
        };
        let mean = if self.matrix.centring.is_some() { mean(&bias) } else { 0.0 };
        for (row, (offset, bias)) in offsets.iter_mut().zip(bias).enumerate() {
            *offset = (*offset + f64::from(bias) - mean) * self.unit * self.matrix.rows.scale(row);
        }
        offsets
    }

    /// What `summarise` makes of each band as it is stored, joined in order.
    fn map_bands(&self, summarise: impl Fn(&[f32]) -> Vec<f64> + Sync) -> Vec<f64> {
        let bands = (0..self.rows().div_ceil(BAND_ROWS)).into_par_iter();
        let summaries = bands.map_init(Vec::new, |entries, band| {
            self.read_stored_band(band, entries);
            summarise(entries)
        });
        summaries.flatten_iter().collect()
    }

    fn read_stored_band(&self, band: usize, entries: &mut Vec<f32>) {
        let Matrix { rows, columns, is_transposed, .. } = *self.matrix;
        let first = band * BAND_ROWS;
        let height = BAND_ROWS.min(rows.len - first);
        let len = height * columns;
        if !is_transposed {
            entries.resize(len, 0.0);
            for (row, entries) in (first..).zip(entries.chunks_mut(columns)) {
                self.stored.read(Runs::one(rows.place(row) * columns, columns), entries);
            }
            return;
        }
        let places: Vec<_> = (first..first + height).map(|row| rows.place(row)).collect();
        assert!(places.is_sorted(), "no family reorders the rows of a transposed matrix");
        let (start, span) = (places[0], places[height - 1] + 1 - places[0]);
        entries.resize(len + span * columns, 0.0);
        let (by_row, by_column) = entries.split_at_mut(len);
        self.stored.read(Runs { start, len: span, stride: rows.stored }, by_column);
        for (place, entries) in places.iter().zip(by_row.chunks_mut(columns)) {
            for (entry, column) in entries.iter_mut().zip(by_column.chunks_exact(span)) {
                *entry = column[place - start];
            }
        }
        entries.truncate(len);
    }
}

pub(super) fn read_whole(
    tensors: &dyn Tensors,
    name: &str,
    shape: &[usize],
    role: Role,
) -> Result<Vec<f32>> {
    tensors
        .find(name, shape, role)?
        .finite_entries(shape.iter().product())
        .ok_or_else(|| Error::NotFinite(name.into()))
}

fn column_sums<T: Copy + Into<f64>>(entries: &[T], columns: usize) -> Vec<f64> {
    let mut sums = vec![0.0; columns];
    for row in entries.chunks(columns) {
        sums.iter_mut().zip(row).for_each(|(sum, &entry)| *sum += entry.into());
    }
    sums
}

fn mean(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}

fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&left, &right)| f64::from(left) * f64::from(right)).sum()
}
