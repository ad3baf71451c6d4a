//! Index spaces as kernels walk them: the twins of `kernels/tensor/space.cuh`.

use sworn_math::{Axis, Dim, MAX_RANK, Shape};

use super::{Divisor, PairsView, is_ragged, stride};
use crate::runtime::constant;

/// Keeps coordinates within 32 bits, and a [`Divisor`] exact up to 2^36 entries.
const LONGEST_JOINED: usize = 1 << 28;
const _: () = assert!(MAX_RANK == constant!("tensor.cuh", MAX_RANK));

pub fn volume(dims: &[Dim]) -> usize {
    dims.iter().map(|dim| dim.len).product()
}

/// A step for each axis of a space, the innermost first.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Strides(pub [u64; MAX_RANK]);

impl Strides {
    pub fn from_fn(dims: &[Dim], step: impl Fn(&Dim) -> usize) -> Self {
        let mut strides = Self::default();
        for (stride, dim) in strides.0.iter_mut().zip(dims.iter().rev()) {
            *stride = step(dim) as u64;
        }
        strides
    }

    /// Steps along `dims` in a tensor, which is repeated along the axes that it lacks.
    pub fn within(dims: &[Dim], stored: &Shape) -> Self {
        Self::from_fn(dims, |dim| stored.position(dim.axis).map_or(0, |at| stride(stored, at)))
    }

    /// The same, and then readers of the row and the column of the tensor's pairs. Those two are
    /// zero if it has none.
    pub fn with_pairs(dims: &[Dim], stored: &Shape) -> [Self; 3] {
        let is_pairs = is_ragged(stored);
        let coordinate = |axis| Self::from_fn(dims, |dim| (is_pairs && dim.axis == axis).into());
        [Self::within(dims, stored), coordinate(Axis::TOKEN), coordinate(Axis::EARLIER)]
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Space {
    lens: [Divisor; MAX_RANK],
    rank: u32,
    is_pairs: u32,
    pairs: PairsView,
}

impl Space {
    /// A shape's entries in storage order. Neighbouring axes are joined where every one of
    /// `readers` runs straight through them, and the readers are changed to match. `pairs` are the
    /// shape's, if it has any.
    pub fn of(shape: &Shape, pairs: PairsView, readers: &mut [Strides]) -> Self {
        if !is_ragged(shape) {
            return Self::dense(&shape.dims, readers);
        }
        let mut space = Self { rank: 2, is_pairs: 1, pairs, ..Self::default() };
        let matrix = shape.matrix_entries();
        assert!(matrix.checked_mul(shape.entries()).is_some(), "a `Divisor` is exact so far");
        space.lens[0] = Divisor::new(matrix);
        space.extended(&shape.dims, readers)
    }

    /// The same for a whole box, whatever its axes are named.
    pub fn dense(dims: &[Dim], readers: &mut [Strides]) -> Self {
        Self::default().extended(dims, readers)
    }

    /// The number of axes that are left after joining.
    pub fn rank(&self) -> usize {
        self.rank as usize
    }

    fn extended(mut self, dims: &[Dim], readers: &mut [Strides]) -> Self {
        let (fixed, mut rank) = (self.rank as usize, self.rank as usize);
        for (axis, dim) in dims.iter().rev().enumerate().skip(fixed).filter(|(_, dim)| dim.len > 1)
        {
            let inner = rank.saturating_sub(1);
            let inner_len = self.lens[inner].value;
            let joined = inner_len as usize * dim.len;
            let continues = |Strides(steps): &Strides| steps[axis] == steps[inner] * inner_len;
            if rank > fixed && joined <= LONGEST_JOINED && readers.iter().all(continues) {
                self.lens[inner] = Divisor::new(joined);
            } else {
                self.lens[rank] = Divisor::new(dim.len);
                readers.iter_mut().for_each(|Strides(steps)| steps[rank] = steps[axis]);
                rank += 1;
            }
        }
        readers.iter_mut().for_each(|Strides(steps)| steps[rank..].fill(0));
        Self { rank: rank as u32, ..self }
    }
}

/// Some of a tensor's axes, numbered row-major as if they were one.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Offsets {
    space: Space,
    strides: Strides,
}

impl Offsets {
    pub fn new(dims: &[Dim], stored: &Shape) -> Self {
        let mut strides = [Strides::within(dims, stored)];
        Self { space: Space::dense(dims, &mut strides), strides: strides[0] }
    }

    /// Whether entry n is at n·`stride`.
    pub fn steps_by(&self, stride: usize) -> bool {
        self.space.rank == 0 || (self.space.rank == 1 && self.strides.0[0] == stride as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_are_joined_only_where_every_reader_runs_through_them() {
        let shape = Shape::new([(Axis(2), 5), (Axis(3), 3), (Axis(4), 1), (Axis(5), 7)]);
        let stored = [shape.clone(), Shape::new([(Axis(2), 5)])];
        let mut readers = stored.map(|stored| Strides::within(&shape.dims, &stored));
        let space = Space::of(&shape, PairsView::default(), &mut readers);
        assert_eq!((space.rank, space.lens[0].value, space.lens[1].value), (2, 21, 5));
        assert_eq!(readers.map(|Strides(steps)| [steps[0], steps[1]]), [[1, 21], [0, 1]]);
    }
}
