//! Sums of many multiples of points, by Pippenger's buckets.

use std::cell::RefCell;
use std::ops::Range;

use sworn_backend::{Error, Result};

use super::buckets::{self, Summand};
use super::pairs::{self, Terms};
use super::sort::Sorted;
use super::{Group, Vector};
use crate::Cuda;
use crate::runtime::{DeviceArray, Pointer};

/// Keeps a chunk's digits under 2^31 on every curve.
const LONGEST_CHUNK: usize = 1 << 25;
const SHORTEST_CHUNK: usize = 1 << 8;

/// Points, each with its scalar's index.
pub struct Bases {
    group: Group,
    coordinates: Kept<u64>,
    owners: Kept<u32>,
    /// Lists with the same owners share a sort.
    owners_hash: blake3::Hash,
    count: usize,
    /// Past every owner.
    scalars: usize,
}

/// The scalars of one or more sums.
pub struct Integers {
    vector: Vector,
    /// For the last owners that were summed in one chunk.
    sorted: RefCell<Option<(blake3::Hash, Sorted)>>,
}

impl Integers {
    /// The vector is not in Montgomery form.
    pub fn new(vector: Vector) -> Self {
        Self { vector, sorted: RefCell::default() }
    }

    pub fn into_vector(self) -> Vector {
        self.vector
    }
}

enum Kept<T> {
    OnDevice(DeviceArray<T>),
    OnHost(Vec<T>),
}

impl<T: Copy> Kept<T> {
    fn new(cuda: &Cuda, values: Vec<T>, has_room: bool) -> Result<Self> {
        Ok(if has_room { Self::OnDevice(cuda.to_device(&values)?) } else { Self::OnHost(values) })
    }

    /// Its address on the device, and the memory that holds it there if that is new.
    fn part(
        &self,
        cuda: &Cuda,
        range: Range<usize>,
    ) -> Result<(Pointer<T>, Option<DeviceArray<T>>)> {
        match self {
            Self::OnDevice(array) => Ok((array.pointer().offset(range.start), None)),
            Self::OnHost(values) => {
                cuda.to_device(&values[range]).map(|array| (array.pointer(), Some(array)))
            }
        }
    }
}

impl Bases {
    /// The coordinates are x and y of each point, in Montgomery form, or all ones for infinity.
    /// They stay on the device if they take no more than half of its free memory, and otherwise
    /// travel for each sum.
    pub fn new(cuda: &Cuda, group: Group, coordinates: Vec<u64>, owners: Vec<u32>) -> Result<Self> {
        assert_eq!(coordinates.len(), 2 * group.coordinates().words * owners.len());
        let bytes = size_of_val(&*coordinates) + size_of_val(&*owners);
        let has_room = bytes as u64 <= cuda.available_memory()? / 2;
        Ok(Self {
            group,
            count: owners.len(),
            scalars: owners.iter().max().map_or(0, |&last| last as usize + 1),
            owners_hash: blake3::hash(bytemuck::cast_slice(&owners)),
            coordinates: Kept::new(cuda, coordinates, has_room)?,
            owners: Kept::new(cuda, owners, has_room)?,
        })
    }

    /// Σ integers[owner]·point, as about one summand for each bit of a scalar. Adding those up is a
    /// serial chain of doublings, which a host does sooner.
    ///
    /// It works in chunks, and shortens them until their buckets fit. Each bucket's terms are first
    /// halved `halvings` times, or else as often as is cheapest.
    pub fn sum(
        &self,
        cuda: &Cuda,
        integers: &Integers,
        halvings: Option<u32>,
    ) -> Result<Vec<Summand>> {
        let Vector { curve, len, .. } = integers.vector;
        assert!(curve == self.group.curve() && self.scalars <= len);
        let halvings = halvings.or((!pairs::pays(cuda, self.group)).then_some(0));
        let (mut summands, mut done) = (Vec::new(), 0);
        let mut length = self.count.min(LONGEST_CHUNK);
        while done < self.count {
            let end = self.count.min(done + length);
            // SAFETY: the scalars reach past every owner, and the chunk is short enough.
            match unsafe { self.sum_chunk(cuda, integers, done..end, halvings) } {
                Err(Error::OutOfMemory { .. }) if length > SHORTEST_CHUNK => {
                    length = length.div_ceil(2);
                }
                more => {
                    summands.extend(more?);
                    done = end;
                }
            }
        }
        Ok(summands)
    }

    /// # Safety
    /// Each owner must be the index of a scalar, and the chunk no longer than [`LONGEST_CHUNK`].
    unsafe fn sum_chunk(
        &self,
        cuda: &Cuda,
        integers: &Integers,
        chunk: Range<usize>,
        halvings: Option<u32>,
    ) -> Result<Vec<Summand>> {
        let (group, is_whole) = (self.group, chunk.len() == self.count);
        let shared =
            integers.sorted.take().filter(|(hash, _)| is_whole && *hash == self.owners_hash);
        let sorted = match shared {
            Some((_, sorted)) => sorted,
            None => {
                let (owners, _owners) = self.owners.part(cuda, chunk.clone())?;
                let owners = (owners, chunk.len());
                // SAFETY: the caller vouches for the owners and for the length.
                unsafe { Sorted::new(cuda, &integers.vector, owners, halvings) }?
            }
        };

        let words = 2 * group.coordinates().words;
        let (points, _points) =
            self.coordinates.part(cuda, words * chunk.start..words * chunk.end)?;
        let terms = Terms { points, list: sorted.terms.pointer() };
        // SAFETY: the terms name the chunk's points, and each bucket has a multiple of 2^halvings.
        let fill = |halvings| unsafe {
            if halvings == 0 {
                return buckets::fill(cuda, group, &sorted, terms, 0);
            }
            let sums = pairs::halve(cuda, group, terms, sorted.terms.len(), halvings)?;
            let terms = Terms { points: sums.pointer(), list: Pointer::NULL };
            buckets::fill(cuda, group, &sorted, terms, halvings)
        };
        let buckets = match fill(sorted.halvings) {
            Err(Error::OutOfMemory { .. }) if sorted.halvings > 0 => fill(0),
            buckets => buckets,
        }?;
        let summands = buckets::weigh(cuda, group, &buckets, sorted.windows)?;
        integers.sorted.replace(is_whole.then_some((self.owners_hash, sorted)));
        Ok(summands)
    }
}
