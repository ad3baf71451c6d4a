//! The order of a stacked tensor's variables in a sumcheck or a tree.

use sworn_math::field::{ONE, ZERO};
use sworn_math::multilinear::eq_at;
use sworn_math::{Scalar, Shape, Tiling, in_memory, variables_for};

use super::Point;

/// First come a tile's own variables, the top bit first, so that a device folds whole tiles by
/// halves. Then come the bits of the tile's place, the lowest first: those of the last axis, and
/// so on to the first axis and the stack.
#[derive(Clone, Debug)]
pub struct Cube {
    pub tiling: Tiling,
    pub copies: usize,
    /// The tensor. The tiling's shape is all of it, or a piece along its first axis.
    pub whole: Shape,
    /// Where the piece starts, which is a multiple of its length rounded up to a power of two.
    pub start: usize,
}

impl Cube {
    pub(crate) const MOST_PIECES: usize = 16;

    pub fn new(tiling: Tiling, copies: usize) -> Self {
        Self { whole: tiling.shape.clone(), tiling, copies, start: 0 }
    }

    /// Pairs grow with the square of the text, so those of more than 2^`limit_bits` entries are
    /// cut along their first fixed axis, and proved piece by piece.
    pub(crate) fn pieces(
        whole: &Shape,
        copies: usize,
        limit_bits: usize,
        tile: impl Fn(&Shape) -> Tiling,
    ) -> Vec<Self> {
        if !whole.is_pairs() || whole.rank() == 2 {
            return vec![Self::new(tile(whole), copies)];
        }
        let len = whole.dims[0].len;
        let fitting = in_memory((1 << limit_bits) / (copies as u64 * whole.size() / len as u64));
        let least = len.div_ceil(Self::MOST_PIECES).next_power_of_two();
        let step = if fitting >= len { len } else { 1 << fitting.max(least).ilog2() };
        let piece = |start| {
            let mut shape = whole.clone();
            shape.dims[0].len = step.min(len - start);
            Self { tiling: tile(&shape), copies, whole: whole.clone(), start }
        };
        (0..len).step_by(step).map(piece).collect()
    }

    /// The weight of this piece in the whole tensor's extension at a point.
    pub(crate) fn weight(&self, point: &Point) -> Scalar {
        self.tiling.shape.dims.first().map_or(ONE, |dim| {
            let own = variables_for(dim.len);
            eq_at(&point.axes[&dim.axis][own..], self.start >> own)
        })
    }

    pub fn variables(&self) -> usize {
        self.order().count() + variables_for(self.copies)
    }

    /// The size with padding.
    pub fn positions(&self) -> u64 {
        self.copies as u64 * self.tiling.positions()
    }

    /// The coordinates of a point, in order. The tiles must be no larger than the tensor.
    pub fn coordinates(&self, point: &Point) -> Vec<Scalar> {
        let dims = &self.tiling.shape.dims;
        let of_axes = self.order().map(|(axis, bit)| point.axes[&dims[axis].axis][bit]);
        of_axes.chain(point.stack.iter().copied()).collect()
    }

    /// The cube's extension at these coordinates is the factor times the whole's at the point.
    pub fn point(&self, coordinates: &[Scalar]) -> (Scalar, Point) {
        let dims = &self.tiling.shape.dims;
        let mut axes: Vec<_> = dims.iter().map(|dim| vec![ZERO; variables_for(dim.len)]).collect();
        let mut factor = ONE;
        let mut coordinates = coordinates.iter().copied();
        for ((axis, bit), coordinate) in self.order().zip(&mut coordinates) {
            match axes[axis].get_mut(bit) {
                Some(slot) => *slot = coordinate,
                // No entry has this bit set.
                None => factor *= ONE - coordinate,
            }
        }
        if let Some(first) = axes.first_mut() {
            let above = first.len()..variables_for(self.whole.dims[0].len);
            first.extend(above.map(|bit| Scalar::from(self.start >> bit & 1 == 1)));
        }
        let axes = dims.iter().map(|dim| dim.axis).zip(axes).collect();
        (factor, Point { stack: coordinates.collect(), axes })
    }

    /// The axis's position and the bit, for each variable but the stack's.
    fn order(&self) -> impl Iterator<Item = (usize, usize)> {
        let axes = || self.tiling.bits.iter().copied().enumerate();
        let within = axes().flat_map(|(axis, bits)| (0..bits).rev().map(move |bit| (axis, bit)));
        let across = axes().rev().flat_map(|(axis, bits)| {
            (bits..variables_for(self.tiling.shape.dims[axis].len)).map(move |bit| (axis, bit))
        });
        within.chain(across)
    }
}

#[cfg(test)]
mod tests {
    use sworn_math::Axis;

    use super::*;

    #[test]
    fn only_pairs_with_a_fixed_axis_are_cut() {
        let pieces = |axes: &[Axis]| {
            let shape = Shape::new(axes.iter().map(|axis| (*axis, 4)));
            Cube::pieces(&shape, 1, 1, |shape| Tiling::new(shape, 2)).len()
        };
        assert_eq!(pieces(&[Axis(2), Axis::TOKEN, Axis::EARLIER]), 4);
        assert_eq!(pieces(&[Axis::TOKEN, Axis::EARLIER]), 1);
        assert_eq!(pieces(&[Axis::TOKEN, Axis(2), Axis(3)]), 1);
    }
}
