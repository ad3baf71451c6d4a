//! Writes a claim on committed tensors as products of row weights and column weights.
//!
//! A row is a tile, so eq splits into a weight for the tile and one for the position in it. A
//! cheating prover can commit anything at a position that is padding, so its weight must be zero.
//! Tiles are therefore sorted by where their padding lies, and each sort is a term of its own.

use indexmap::IndexMap;
use sworn_math::field::{self, ONE, ZERO};
use sworn_math::multilinear::{eq_dot_below, eq_table, running_sums};
use sworn_math::{Index, Scalar, Tiling};

use crate::plan::{Committed, Point};

/// ⟨columns, Σ factor · weight · tile⟩ over the tensors and tiles.
#[derive(Clone)]
pub struct RowTerm {
    pub tiling: Tiling,
    pub tensors: Vec<(Committed, Scalar)>,
    /// Each tile's number and weight.
    pub tiles: Vec<(usize, Scalar)>,
    /// For each axis, the point's coordinates within a tile.
    pub within: Vec<Vec<Scalar>>,
    /// The columns' weights are zero from here on, along each axis.
    pub extent: Index,
    /// Where a tile of pairs has j > i + diagonal, they are zero too.
    pub diagonal: Option<isize>,
}

impl RowTerm {
    pub(super) fn split(
        tiling: &Tiling,
        point: &Point,
        tensors: &[(Committed, Scalar)],
    ) -> Vec<Self> {
        let (within, across): (Vec<_>, Vec<_>) = (tiling.shape.dims.iter().zip(&tiling.bits))
            .map(|(dim, &bits)| {
                let (low, high) = point.axes[&dim.axis].split_at(bits);
                (low.to_vec(), eq_table(high, dim.len.div_ceil(1 << bits)))
            })
            .unzip();

        let mut sorts = IndexMap::<_, Vec<_>>::new();
        for (tile, origin) in tiling.origins().enumerate() {
            let weights = across.iter().zip(origin).zip(&tiling.bits);
            let weight: Scalar = weights.map(|((across, at), bits)| across[at >> bits]).product();
            // A claim on a piece gives the other tiles no weight.
            if weight != ZERO {
                sorts.entry(real_part(tiling, &origin)).or_default().push((tile, weight));
            }
        }

        let term = |((extent, diagonal), tiles)| {
            let (tiling, tensors, within) = (tiling.clone(), tensors.to_vec(), within.clone());
            Self { tiling, tensors, tiles, within, extent, diagonal }
        };
        sorts.into_iter().map(term).collect()
    }

    /// What a term costs the verifier, in field products.
    pub(super) fn work(&self) -> usize {
        512 + self.diagonal.map_or(0, |_| 4 * self.extent.iter().sum::<usize>())
    }

    /// The extension of the column weights, at a point whose lowest bit is first.
    pub(super) fn columns_at(&self, mut point: &[Scalar]) -> Scalar {
        let mut axes = Vec::new();
        for (axis, within) in self.within.iter().enumerate().rev() {
            let own;
            (own, point) = point.split_at(within.len());
            axes.push((&within[..], own, self.extent[axis]));
        }
        let past_the_tile: Scalar = point.iter().map(|coordinate| ONE - coordinate).product();
        let sums = |axes: &[AxisAt]| -> Scalar {
            axes.iter().map(|(within, own, extent)| eq_dot_below(within, own, *extent)).product()
        };
        match (self.diagonal, &axes[..]) {
            (Some(diagonal), [columns, rows, others @ ..]) => {
                past_the_tile * sums(others) * sum_under(diagonal, *rows, *columns)
            }
            _ => past_the_tile * sums(&axes),
        }
    }
}

/// An axis's coordinates in the claim and in the opening, and its extent.
type AxisAt<'a> = (&'a [Scalar], &'a [Scalar], usize);

fn sum_under(diagonal: isize, rows: AxisAt, columns: AxisAt) -> Scalar {
    let weights = |(within, own, extent): AxisAt| -> Vec<Scalar> {
        let both = eq_table(within, extent).into_iter().zip(eq_table(own, extent));
        both.map(|(within, own)| within * own).collect()
    };
    let (rows, up_to) = (weights(rows), running_sums(weights(columns)));
    let row_sums = (0..rows.len()).map(|row| {
        row.checked_add_signed(diagonal).map_or(ZERO, |last| up_to[last.min(up_to.len() - 1)])
    });
    field::dot(&rows, &row_sums.collect::<Vec<_>>())
}

/// How far a tile's entries go along each axis, and the diagonal if it cuts the tile.
fn real_part(tiling: &Tiling, origin: &Index) -> (Index, Option<isize>) {
    let mut extent = Index::default();
    for (axis, dim) in tiling.shape.dims.iter().enumerate() {
        extent[axis] = (dim.len - origin[axis]).min(1 << tiling.bits[axis]);
    }
    if !tiling.shape.is_pairs() {
        return (extent, None);
    }
    let column = tiling.shape.rank() - 1;
    let diagonal = origin[column - 1] as isize - origin[column] as isize;
    (extent, (diagonal < extent[column] as isize - 1).then_some(diagonal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_far_under_the_diagonal_has_all_of_its_columns() {
        let point = [3u64, 5, 7, 11, 13, 17].map(Scalar::from);
        let (rows, columns) = ((&point[..2], &point[2..4], 4), (&point[4..5], &point[5..], 2));
        let weight =
            |(within, own, _): AxisAt, at| eq_table(within, at + 1)[at] * eq_table(own, at + 1)[at];
        for diagonal in -2..2 {
            let entries = (0..8).map(|at| (at / 2, at % 2));
            let real = entries.filter(|(i, j)| *j as isize <= *i as isize + diagonal);
            let sum = real.map(|(i, j)| weight(rows, i) * weight(columns, j)).sum();
            assert_eq!(sum_under(diagonal, rows, columns), sum);
        }
    }
}
