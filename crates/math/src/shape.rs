//! Shapes with named axes, and the order in which their entries are stored.

use serde::{Deserialize, Serialize};

use crate::{Band, in_memory};

pub const MAX_RANK: usize = 6;

/// One coordinate for each axis of a shape, then zeros.
pub type Index = [usize; MAX_RANK];

/// An axis's name. Operations match axes by name, never by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Axis(pub u8);

impl Axis {
    /// The row i.
    pub const TOKEN: Self = Self(0);
    /// The rows that row i may read: itself, and some or all before it.
    pub const EARLIER: Self = Self(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    pub axis: Axis,
    pub len: usize,
}

/// Entries are stored row-major, with no gaps.
///
/// A shape that ends in `[TOKEN, EARLIER]` holds *pairs*. Its rows are the last of the earlier
/// ones, and row i has the entries of its [`reach`](Self::reach). No others exist or are stored.
/// In any other shape, `TOKEN` or `EARLIER` can only come first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dims: Vec<Dim>,
    /// The default, unless the shape holds pairs. See [`with_band`](Self::with_band).
    pub band: Band,
}

impl Shape {
    pub fn new(dims: impl IntoIterator<Item = (Axis, usize)>) -> Self {
        dims.into_iter().map(|(axis, len)| Dim { axis, len }).collect()
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn position(&self, axis: Axis) -> Option<usize> {
        self.dims.iter().position(|dim| dim.axis == axis)
    }

    pub fn has(&self, axis: Axis) -> bool {
        self.position(axis).is_some()
    }

    pub fn is_pairs(&self) -> bool {
        self.has(Axis::TOKEN) && self.has(Axis::EARLIER)
    }

    /// The number of entries. A verifier counts with it, since it plans tensors that it never holds.
    pub fn size(&self) -> u64 {
        let product = |dims: &[Dim]| dims.iter().map(|dim| dim.len as u64).product::<u64>();
        match &self.dims[..] {
            [outer @ .., rows, _] if self.is_pairs() => {
                product(outer) * self.pairs_before(rows.len)
            }
            dims => product(dims),
        }
    }

    /// The [size](Self::size) of a tensor that is [in memory](in_memory).
    pub fn entries(&self) -> usize {
        in_memory(self.size())
    }

    /// The axes that `keep` accepts. Where that leaves half of a pair, it moves to the front.
    pub fn filter(&self, keep: impl Fn(Axis) -> bool) -> Self {
        let mut shape: Self = self.dims.iter().copied().filter(|dim| keep(dim.axis)).collect();
        if !shape.is_pairs() {
            shape.dims.sort_by_key(|dim| dim.axis > Axis::EARLIER);
        }
        shape.with_band(self.band.clone())
    }

    /// The same entries, with the axis `from` named `to`.
    pub fn rename(&self, from: Axis, to: Axis) -> Self {
        let renamed = |dim: &Dim| (if dim.axis == from { to } else { dim.axis }, dim.len);
        Self::new(self.dims.iter().map(renamed)).with_band(self.band.clone())
    }

    /// Where an entry is stored, if it exists.
    pub fn offset(&self, index: &Index) -> Option<usize> {
        if self.dims.iter().zip(index).any(|(dim, at)| *at >= dim.len) {
            return None;
        }
        let row_major = |dims: &[Dim]| {
            dims.iter().zip(index).fold(0, |offset, (dim, at)| offset * dim.len + at)
        };
        match &self.dims[..] {
            [outer @ .., _, _] if self.is_pairs() => {
                let within = self.pair_offset(index[outer.len()], index[outer.len() + 1])?;
                Some(row_major(outer) * self.matrix_entries() + within)
            }
            dims => Some(row_major(dims)),
        }
    }

    /// Every entry's index, in storage order.
    pub fn indices(&self) -> impl Iterator<Item = Index> {
        let (last, is_pairs) = (self.rank().saturating_sub(1), self.is_pairs());
        grid(self.dims[..last].iter().map(|dim| dim.len).collect()).flat_map(move |mut index| {
            let run = match is_pairs {
                true => self.reach(index[last - 1]),
                false => 0..self.dims.last().map_or(1, |dim| dim.len),
            };
            run.map(move |at| {
                index[last] = at;
                index
            })
        })
    }

    /// The coordinates that an index of `whole` gives to this shape's axes.
    pub fn project(&self, whole: &Shape, index: &Index) -> Index {
        let mut projected = Index::default();
        for (at, dim) in projected.iter_mut().zip(&self.dims) {
            *at = whole.position(dim.axis).map_or(0, |position| index[position]);
        }
        projected
    }
}

impl FromIterator<Dim> for Shape {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Self {
        Self { dims: dims.into_iter().collect(), band: Band::default() }
    }
}

/// Every index of a box, row-major.
pub(crate) fn grid(lens: Vec<usize>) -> impl Iterator<Item = Index> {
    (0..lens.iter().product()).map(move |mut flat: usize| {
        let mut index = Index::default();
        for (position, len) in lens.iter().enumerate().rev() {
            (flat, index[position]) = (flat / len, flat % len);
        }
        index
    })
}
