//! A fraction tree's columns of leaves, and their tiles.

use sworn_backend::LeafColumn;
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Index, Interval, Scalar};

use crate::Cpu;
use crate::simd::Isa;
use crate::tensor::{Integers, Outline, Run, TileMap, View};

/// Sums of two products of such integers fit a signed limb.
pub const SHORT: Interval = Interval::new(-1 << 30, 1 << 30);
/// A product of two differences of such integers fits a signed word of 52 bits.
const NARROW: Interval = Interval::new(-1 << 24, 1 << 24);

/// What a tile needs. Tiles are sorted by it, so that a group seldom pays for one lane's needs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    /// Some integer is not [`SHORT`].
    pub is_long: bool,
    pub has_y: bool,
    pub has_counts: bool,
    pub has_at_zero: bool,
    /// x is not [`NARROW`].
    pub is_wide: bool,
}

impl Needs {
    pub fn union(self, other: Self) -> Self {
        Self {
            is_long: self.is_long || other.is_long,
            has_y: self.has_y || other.has_y,
            has_counts: self.has_counts || other.has_counts,
            has_at_zero: self.has_at_zero || other.has_at_zero,
            is_wide: self.is_wide || other.is_wide,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Part {
    X,
    Y,
    Counts,
}

/// The field elements of one column's q.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constants {
    pub base: Scalar,
    pub at_zero: Scalar,
}

pub struct Column {
    isa: Isa,
    map: TileMap,
    parts: [Option<Integers>; 3],
    pub constants: Constants,
    pub needs: Needs,
}

#[derive(Clone)]
pub struct Tile {
    /// Its place in the caller's order.
    pub number: usize,
    pub column: usize,
    pub origin: Index,
    /// Every count is zero, and so is every p above it.
    pub is_unused: bool,
}

impl Column {
    pub fn new(isa: Isa, leaves: &LeafColumn<Cpu>) -> Self {
        let &LeafColumn { tiling, base, at_zero, x, y, counts } = leaves;
        let keys = x.map_or(Interval::new(0, tiling.shape.entries() as i128), |x| x.bounds);
        let all = y.into_iter().chain(counts).fold(keys, |all, own| all.hull(own.bounds));
        let needs = Needs {
            is_long: !all.is_within(SHORT),
            has_y: y.is_some(),
            has_counts: counts.is_some(),
            has_at_zero: at_zero != ZERO,
            is_wide: !keys.is_within(NARROW),
        };
        let parts = [x, y, counts].map(Option::<&Integers>::cloned);
        let constants = Constants { base, at_zero };
        Self { isa, map: TileMap::new(tiling, &tiling.shape), parts, constants, needs }
    }

    /// See [`TileMap::outline`].
    pub fn outline(&self, origin: &Index) -> Option<Outline> {
        self.map.outline(origin)
    }

    /// Whether a tile of this length has counts, and all are zero.
    pub fn is_unused(&self, origin: &Index, len: usize) -> bool {
        const STRIP: usize = 256;
        let mut strips = (0..len).step_by(STRIP);
        self.needs.has_counts
            && !self.needs.is_long
            && strips.all(|start| {
                let counts = &mut [0; STRIP][..len.min(STRIP)];
                self.read(Part::Counts, origin, start, 0, counts);
                counts.iter().fold(0, |any, count| any | count) == 0
            })
    }

    /// One leaf's `[p, q]`, for integers of any size.
    pub fn leaf(&self, origin: &Index, position: usize, beta: Scalar) -> [Scalar; 2] {
        let Some(Run { offset, .. }) = self.map.runs(origin, position..position + 1).next() else {
            return [ZERO, ONE];
        };
        let read = |part: Part| match &self.parts[part as usize] {
            Some(tensor) => Scalar::from(View::new(self.isa, tensor).get(offset)),
            None => Scalar::from(part.default(offset)),
        };
        let (Constants { base, at_zero }, x) = (self.constants, read(Part::X));
        let key = x + beta * read(Part::Y) + if x == ZERO { at_zero } else { ZERO };
        [-read(Part::Counts), base - key]
    }

    /// A part of the leaves from position `start` on, for a column that is not long.
    pub fn read(&self, part: Part, origin: &Index, start: usize, padding: i32, out: &mut [i32]) {
        out.fill(padding);
        for Run { at, offset, len, .. } in self.map.runs(origin, start..start + out.len()) {
            let out = &mut out[at..][..len];
            match &self.parts[part as usize] {
                Some(tensor) => View::new(self.isa, tensor).read(offset, out),
                None => out
                    .iter_mut()
                    .zip(offset..)
                    .for_each(|(out, at)| *out = part.default(at) as i32),
            }
        }
    }
}

impl Part {
    fn default(self, offset: usize) -> i64 {
        match self {
            Self::X => offset as i64,
            Self::Y => 0,
            Self::Counts => -1,
        }
    }
}
