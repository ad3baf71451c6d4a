//! Finds the code, zero point or scale of each entry of a tensor, wherever its format keeps it.
//!
//! In all formats a number's place is a sum of one offset for each axis. So a view holds a list as
//! long as each axis, and decodes nothing ahead.

use half::{bf16, f16};
use memmap2::Mmap;

use super::groups::Groups;
use super::numbers::{Number, ONE_IN_EACH_NIBBLE};
use crate::Result;
use crate::tensors::stored::Stored;

/// How a file arranges one number for each group.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Whether rows and columns trade places.
    pub is_transposed: bool,
    /// Whether a stored word holds neighbouring rows, and not neighbouring columns.
    pub packs_rows: bool,
    /// Where in a word each of those neighbours lies, from its low end.
    pub lanes: &'static [usize],
}

impl Layout {
    pub const PLAIN: Self = Self::columns(&[0]);

    pub const fn columns(lanes: &'static [usize]) -> Self {
        Self { is_transposed: false, packs_rows: false, lanes }
    }

    pub const fn rows(lanes: &'static [usize]) -> Self {
        Self { packs_rows: true, ..Self::columns(lanes) }
    }

    pub const fn transposed(self) -> Self {
        Self { is_transposed: true, ..self }
    }
}

pub(super) struct View {
    bytes: Mmap,
    number: Number,
    /// For each axis and each position on it, in numbers.
    offsets: Vec<Vec<usize>>,
}

impl View {
    /// A stored word must have one `number` for each lane. With the shape that is checked here, no
    /// offset then passes the tensor's end.
    pub fn new(stored: &Stored, number: Number, groups: &Groups, layout: Layout) -> Result<Self> {
        let (rank, lanes) = (groups.counts().len(), layout.lanes);
        let packed = rank - 1 - usize::from(layout.packs_rows);
        let mut order = Vec::from_iter(0..rank);
        if layout.is_transposed {
            order.swap(rank - 2, rank - 1);
        }
        let mut words = groups.counts().to_vec();
        words[packed] = words[packed].div_ceil(lanes.len());
        stored.require_shape(&Vec::from_iter(order.iter().map(|&axis| words[axis])))?;

        let (mut offsets, mut stride) = (vec![vec![]; rank], lanes.len());
        for &axis in order.iter().rev() {
            let lanes = if axis == packed { lanes } else { &[0] };
            let offset = |group| group / lanes.len() * stride + lanes[group % lanes.len()];
            offsets[axis] = groups.along(axis).map(offset).collect();
            stride *= words[axis];
        }
        Ok(Self { bytes: stored.map()?, number, offsets })
    }

    /// Replaces each value with `join` of it and its entry's number, for the entries of one row from
    /// `column` on. Rows are counted over all axes but the last.
    pub fn combine(
        &self,
        mut row: usize,
        column: usize,
        values: &mut [f32],
        join: impl Fn(f32, f32) -> f32,
    ) {
        let (columns, outer) = self.offsets.split_last().expect("a tensor has columns");
        let mut start = 0;
        for offsets in outer.iter().rev() {
            start += offsets[row % offsets.len()];
            row /= offsets.len();
        }
        let places = columns[column..].iter().map(|offset| start + offset);
        let entries = values.iter_mut().zip(places);
        let bytes = &self.bytes[..];
        let (pairs, quads) = (bytes.as_chunks().0, bytes.as_chunks().0);
        match &self.number {
            Number::F32 => each(entries, join, |at| f32::from_le_bytes(quads[at])),
            Number::F16 => each(entries, join, |at| f16::from_le_bytes(pairs[at]).to_f32()),
            Number::Bf16 => each(entries, join, |at| bf16::from_le_bytes(pairs[at]).to_f32()),
            Number::Byte(table) => each(entries, join, |at| table[usize::from(bytes[at])]),
            Number::Nibble(table) => {
                each(entries, join, |at| table[usize::from(bytes[at / 2] >> (at % 2 * 4) & 15)]);
            }
            Number::LoweredNibble => each(entries, join, |at| {
                let word = u32::from_le_bytes(quads[at / 8]).wrapping_add(ONE_IN_EACH_NIBBLE);
                (word >> (at % 8 * 4) & 15) as f32
            }),
        }
    }
}

/// Neighbours in one group have their number decoded once.
fn each<'a>(
    entries: impl Iterator<Item = (&'a mut f32, usize)>,
    join: impl Fn(f32, f32) -> f32,
    decode: impl Fn(usize) -> f32,
) {
    let (mut last, mut number) = (usize::MAX, 0.0);
    for (value, place) in entries {
        if place != last {
            (last, number) = (place, decode(place));
        }
        *value = join(*value, number);
    }
}
