//! Writes a claim on committed tensors as products of row weights and column weights.
//!
//! A row is a tile, so eq splits into a weight for the tile and one for the position in it. A
//! cheating prover can commit anything at a position that is padding, so its weight must be zero.
//! Tiles are therefore sorted by where their padding lies, and each sort is a term of its own.

use indexmap::{IndexMap, IndexSet};
use sworn_math::field::{ONE, ZERO};
use sworn_math::multilinear::{eq_dot_below, eq_table, running_sums};
use sworn_math::{Cut, Index, Scalar, Tiling};

use crate::plan::{Committed, Point};

/// ⟨columns, Σ factor · weight · tile⟩ over the tensors and tiles.
#[derive(Clone)]
pub struct OpeningTerm {
    pub tiling: Tiling,
    pub tensors: Vec<(Committed, Scalar)>,
    /// Each tile's number and weight.
    pub tiles: Vec<(usize, Scalar)>,
    /// For each axis, the point's coordinates within a tile.
    pub within: Vec<Vec<Scalar>>,
    /// The columns' weights are zero from here on, along each axis.
    pub extent: Index,
    /// They are zero too at the pairs that this leaves out.
    pub cut: Cut,
}

impl OpeningTerm {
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

        // Every matrix of pairs is cut as the first one is, and no other tile is cut at all.
        let period = if tiling.shape.is_pairs() { tiling.matrix_tiles() } else { 1 };
        let mut cuts = IndexSet::new();
        let number_of_cut = |origin| cuts.insert_full(tiling.cut(&origin)).0;
        let cut_numbers: Vec<_> = tiling.origins().take(period).map(number_of_cut).collect();

        let mut sorts = IndexMap::<_, Vec<_>>::new();
        for (tile, origin) in tiling.origins().enumerate() {
            let weights = across.iter().zip(origin).zip(&tiling.bits);
            let weight: Scalar = weights.map(|((across, at), bits)| across[at >> bits]).product();
            // A claim on a piece gives the other tiles no weight.
            if weight != ZERO {
                let sort = (tiling.extent(&origin), cut_numbers[tile % period]);
                sorts.entry(sort).or_default().push((tile, weight));
            }
        }

        let term = |((extent, cut), tiles): ((_, usize), _)| {
            let (tiling, tensors, within) = (tiling.clone(), tensors.to_vec(), within.clone());
            Self { tiling, tensors, tiles, within, extent, cut: cuts[cut].clone() }
        };
        sorts.into_iter().map(term).collect()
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
        match &axes[..] {
            [columns, rows, others @ ..] if !self.cut.is_whole() => {
                past_the_tile * sums(others) * sum_within(&self.cut, *rows, *columns)
            }
            _ => past_the_tile * sums(&axes),
        }
    }
}

/// An axis's coordinates in the claim and in the opening, and its extent.
type AxisAt<'a> = (&'a [Scalar], &'a [Scalar], usize);

/// Σ weight(i)·weight(j) over the pairs that a cut leaves. A row's are a run of columns, so their
/// sum is a difference of two running sums.
fn sum_within(cut: &Cut, rows: AxisAt, columns: AxisAt) -> Scalar {
    let weights = |(within, own, extent): AxisAt| {
        let both = eq_table(within, extent).into_iter().zip(eq_table(own, extent));
        both.map(|(within, own)| within * own)
    };
    let before = running_sums([ZERO].into_iter().chain(weights(columns)).collect());
    let of_row = |(row, weight): (usize, Scalar)| {
        let run = cut.columns(row, before.len() - 1);
        weight * (before[run.end] - before[run.start])
    };
    weights(rows).enumerate().map(of_row).sum()
}

#[cfg(test)]
mod tests {
    use sworn_math::multilinear::eq_at;
    use sworn_math::{Axis, Band, Shape, field};

    use super::*;

    fn pairs(rows: usize, past: usize, first: impl Fn(usize) -> usize) -> Shape {
        Shape::new([(Axis(2), 3), (Axis::TOKEN, rows), (Axis::EARLIER, past + rows)])
            .with_band(Band::new((past..past + rows).map(first)))
    }

    fn point(shape: &Shape) -> Point {
        let mut coordinates = field::powers(Scalar::from(3)).skip(1);
        Point::random(shape, 1, || coordinates.next().unwrap())
    }

    #[test]
    fn each_entry_has_its_weight_and_every_other_position_has_none() {
        let firsts: [fn(usize) -> usize; 3] = [|_| 0, |at| at.saturating_sub(4), |at| at / 5 * 5];
        let shapes = firsts.iter().flat_map(|first| [0, 9].map(|past| pairs(11, past, first)));
        for (shape, tile_bits) in shapes.flat_map(|shape| [1, 3, 4, 7].map(|n| (shape.clone(), n)))
        {
            let (tiling, point) = (Tiling::new(&shape, tile_bits), point(&shape));
            let origins: Vec<_> = tiling.origins().collect();
            let terms = OpeningTerm::split(&tiling, &point, &[]);
            let mut tiles: Vec<_> = terms.iter().flat_map(|term| &term.tiles).collect();
            tiles.sort_by_key(|(tile, _)| *tile);
            assert!(tiles.iter().map(|(tile, _)| *tile).eq(0..origins.len()));

            // The row is twice as long as the tile.
            for (term, at) in terms.iter().flat_map(|t| (0..2 << tile_bits).map(move |at| (t, at)))
            {
                let bits: Vec<_> =
                    (0..=tile_bits).map(|k| Scalar::from(at >> k & 1 == 1)).collect();
                let column = term.columns_at(&bits);
                for (tile, weight) in &term.tiles {
                    let index = tiling.index(&origins[*tile], at);
                    let exists = at >> tile_bits == 0 && shape.offset(&index).is_some();
                    let axes = shape.dims.iter().zip(index);
                    let eq = axes.map(|(dim, at)| eq_at(&point.axes[&dim.axis], at)).product();
                    assert_eq!(column * weight, if exists { eq } else { ZERO });
                }
            }
        }
    }

    #[test]
    fn a_window_has_as_many_terms_however_long_the_text_is() {
        let terms = |rows| {
            let shape = pairs(rows, 0, |at| at.saturating_sub(20));
            let tiling = Tiling { shape: shape.clone(), bits: vec![0, 3, 3] };
            OpeningTerm::split(&tiling, &point(&shape), &[]).len()
        };
        // One on the diagonal, one whole, and two on the window's edge.
        assert_eq!([64, 1024].map(terms), [4, 4]);
    }
}
