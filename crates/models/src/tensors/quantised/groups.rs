//! Which entries of a tensor share a scale and a zero point. Its last two axes are rows and columns.

use std::collections::BTreeSet;

use safetensors::Dtype;

use crate::tensors::stored::Stored;
use crate::{Error, Result};

pub(super) struct Groups {
    shape: Vec<usize>,
    /// A group's length along each axis. The last group may be cut short.
    block: Vec<usize>,
    /// How many there are along each axis.
    counts: Vec<usize>,
    /// Each column's group, where a group's columns do not lie together.
    of_column: Option<Vec<usize>>,
}

impl Groups {
    pub fn blocks(shape: &[usize], block: Vec<usize>) -> Self {
        let counts = shape.iter().zip(&block).map(|(len, step)| len.div_ceil(*step)).collect();
        Self { shape: shape.into(), block, counts, of_column: None }
    }

    pub fn singles(shape: &[usize]) -> Self {
        Self::blocks(shape, vec![1; shape.len()])
    }

    /// The one way to get these counts from whole matrices, whole rows or one of the `stated`
    /// blocks. The counts alone do not give a block's size, since the last may be cut short.
    pub fn fitting(
        shape: &[usize],
        counts: &[usize],
        stated: &BTreeSet<[usize; 2]>,
    ) -> Option<Self> {
        let (outer, &[rows, columns]) = shape.split_last_chunk()?;
        let outer = outer.iter().zip(counts).map(|(&len, &count)| if count == 1 { len } else { 1 });
        let unstated = [[rows, columns], [1, columns]];
        let all = stated.iter().chain(&unstated).map(|&[height, width]| {
            let block = outer.clone().chain([height.min(rows), width.min(columns)]);
            Self::blocks(shape, block.collect())
        });
        let mut fitting = all.filter(|groups| groups.counts == counts);
        let first = fitting.next()?;
        fitting.all(|other| other.block == first.block).then_some(first)
    }

    /// Act-order puts a row's columns in `count` groups by their importance, and lists each one's.
    pub fn scattered(shape: &[usize], count: usize, list: Stored) -> Result<Self> {
        let (list, last) = (list.of_type(Dtype::I32)?, shape.len() - 1);
        list.require_shape(&shape[last..])?;
        let group = |bytes: &[u8; 4]| {
            let group = usize::try_from(i32::from_le_bytes(*bytes)).ok();
            let beyond = || Error::NoSuchGroup { name: list.name.into(), count };
            group.filter(|group| *group < count).ok_or_else(beyond)
        };
        let of_column = list.map()?.as_chunks().0.iter().map(group).collect::<Result<_>>()?;
        let mut groups = Self { of_column: Some(of_column), ..Self::singles(shape) };
        groups.counts[last] = count;
        Ok(groups)
    }

    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The group of each position on an axis.
    pub fn along(&self, axis: usize) -> impl Iterator<Item = usize> {
        let listed = self.of_column.as_ref().filter(|_| axis + 1 == self.shape.len());
        (0..self.shape[axis]).map(move |at| listed.map_or(at / self.block[axis], |all| all[at]))
    }
}
