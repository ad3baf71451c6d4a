//! Where a stacked tensor's multilinear extension is evaluated.

use std::collections::BTreeMap;

use sworn_math::field::{self, HALF, ONE};
use sworn_math::multilinear::{eq_sum_below, eq_table, outer_product};
use sworn_math::{Axis, Dim, Scalar, Shape, variables_for};

/// Coordinates for the stack of like stages and for each axis, the lowest bit first.
/// The extension is Σ eq(point, index) · entry, over the entries that exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Point {
    pub stack: Vec<Scalar>,
    pub axes: BTreeMap<Axis, Vec<Scalar>>,
}

impl Point {
    pub fn random(shape: &Shape, copies: usize, mut challenge: impl FnMut() -> Scalar) -> Self {
        let mut draw = |len| (0..variables_for(len)).map(|_| challenge()).collect::<Vec<_>>();
        let stack = draw(copies);
        Self { stack, axes: shape.dims.iter().map(|dim| (dim.axis, draw(dim.len))).collect() }
    }

    /// The weight of each coordinate along an axis.
    pub fn weights(&self, dim: Dim) -> Vec<Scalar> {
        eq_table(&self.axes[&dim.axis], dim.len)
    }

    /// The weight of each entry of a box, row-major.
    pub(crate) fn entry_weights(&self, dims: &[Dim]) -> Vec<Scalar> {
        let axes = dims.iter().filter(|dim| dim.len > 1).map(|dim| self.weights(*dim));
        axes.reduce(|outer, inner| outer_product(&outer, &inner)).unwrap_or_else(|| vec![ONE])
    }

    /// The coordinates of the shape's axes alone.
    pub(crate) fn on(&self, shape: &Shape) -> Self {
        let mut point = self.clone();
        point.axes.retain(|axis, _| shape.has(*axis));
        point
    }

    /// The same point of a tensor that has the same lengths, apart from lengths of 1.
    pub(crate) fn renamed(&self, from: &Shape, to: &Shape) -> Self {
        let mut axes: BTreeMap<_, _> = to.dims.iter().map(|dim| (dim.axis, vec![])).collect();
        let [from, to] = [from, to].map(|shape| shape.dims.iter().filter(|dim| dim.len > 1));
        axes.extend(from.zip(to).map(|(from, to)| (to.axis, self.axes[&from.axis].clone())));
        Self { stack: self.stack.clone(), axes }
    }

    /// The same point of a tensor that has this one's last axis as two, the last a power of two.
    pub(crate) fn split(&self, joined: &Shape, apart: &Shape) -> Self {
        let [high, low] = *apart.dims.last_chunk().expect("it has both axes");
        let all = &self.axes[&joined.dims[joined.rank() - 1].axis];
        let (of_low, of_high) = all.split_at(variables_for(low.len));
        let mut point = self.clone();
        point.axes.extend([(high.axis, of_high.to_vec()), (low.axis, of_low.to_vec())]);
        point
    }

    /// This point, with the coordinates that `other` has taken from there.
    pub(crate) fn with(&self, other: &Self) -> Self {
        let mut point = Self { stack: other.stack.clone(), axes: self.axes.clone() };
        point.axes.extend(other.axes.clone());
        point
    }

    /// Puts ½ on the shape's axes that this point lacks. A sum along them is the extension there,
    /// times the factor returned.
    pub(crate) fn summing(&self, shape: &Shape) -> (Scalar, Self) {
        let mut point = self.clone();
        let mut halves = 0;
        for dim in shape.dims.iter().filter(|dim| !self.axes.contains_key(&dim.axis)) {
            point.axes.insert(dim.axis, vec![HALF; variables_for(dim.len)]);
            halves += variables_for(dim.len);
        }
        (field::power_of_two(halves), point)
    }

    /// The extension of ones in one stage.
    pub(crate) fn ones(&self, shape: &Shape) -> Scalar {
        let along = |dims: &[Dim]| -> Scalar {
            dims.iter().map(|dim| eq_sum_below(&self.axes[&dim.axis], dim.len)).product()
        };
        match &shape.dims[..] {
            [fixed @ .., _, _] if shape.is_pairs() => {
                along(fixed) * self.pair_weights(shape).iter().sum::<Scalar>()
            }
            dims => along(dims),
        }
    }

    /// For each earlier row j, the weight of all its pairs: eq(j)·Σ eq(i) over the i that reach j.
    pub(crate) fn earlier_weights(&self, pairs: &Shape) -> Vec<Scalar> {
        let [rows, columns] = self.rows_and_columns(pairs);
        pairs.sums_by_column(&rows).into_iter().zip(columns).map(|(sum, own)| sum * own).collect()
    }

    /// For each row i, the weight of all its pairs: eq(i)·Σ eq(j) over the j that i reaches.
    pub(crate) fn pair_weights(&self, pairs: &Shape) -> Vec<Scalar> {
        let [rows, columns] = self.rows_and_columns(pairs);
        pairs.sums_by_row(&columns).into_iter().zip(rows).map(|(sum, own)| sum * own).collect()
    }

    fn rows_and_columns(&self, pairs: &Shape) -> [Vec<Scalar>; 2] {
        pairs.dims.last_chunk().expect("pairs have two axes").map(|dim| self.weights(dim))
    }
}

#[cfg(test)]
mod tests {
    use sworn_math::Band;
    use sworn_math::field::ZERO;
    use sworn_math::multilinear::eq_at;

    use super::*;

    #[test]
    fn weights_over_pairs_count_those_that_exist_and_no_others() {
        for (past, window) in [(0, 99), (6, 99), (0, 3), (9, 4), (2, 1)] {
            let firsts = (past..past + 7).map(|at: usize| (at + 1).saturating_sub(window));
            let pairs = Shape::new([(Axis::TOKEN, 7), (Axis::EARLIER, past + 7)])
                .with_band(Band::new(firsts));
            let mut coordinates = field::powers(Scalar::from(3)).skip(1);
            let point = Point::random(&pairs, 1, || coordinates.next().unwrap());
            let (mut rows, mut columns) = (vec![ZERO; 7], vec![ZERO; past + 7]);
            for [i, j, ..] in pairs.indices() {
                let weight =
                    eq_at(&point.axes[&Axis::TOKEN], i) * eq_at(&point.axes[&Axis::EARLIER], j);
                rows[i] += weight;
                columns[j] += weight;
            }
            assert_eq!(point.ones(&pairs), rows.iter().sum());
            assert_eq!(point.pair_weights(&pairs), rows);
            assert_eq!(point.earlier_weights(&pairs), columns);
        }
    }

    #[test]
    fn renaming_passes_over_lengths_of_one() {
        let shape = |lens: [usize; 3]| Shape::new((2..).map(Axis).zip(lens));
        let (from, to) = (shape([1, 2, 3]), shape([2, 3, 1]));
        let random = |shape| {
            let mut coordinates = field::powers(Scalar::from(3));
            Point::random(shape, 2, || coordinates.next().unwrap())
        };
        assert_eq!(random(&from).renamed(&from, &to), random(&to));
    }
}
