//! Pedersen commitments over shared generators.
//!
//! A value is cut into signed digits, and each digit other than zero costs one mixed addition. There
//! are two ways to weigh a generator by its digit:
//!
//! - Thousands of rows use the same generators, so their small multiples are tabulated once, for
//!   digits of 9 or 10 bits on a large device. That needs no preparation, and suits small jobs.
//! - A long tile's digits can have up to 15 bits if they are sorted into buckets (Pippenger). Such a
//!   tile is measured first, and takes the windows, or the table, that suit its real values.
//!
//! Where a device has full-rate FP64 units, the additions run on those.

mod buckets;
mod finish;
mod generators;
mod pieces;
mod plan;
mod scalars;
#[cfg(test)]
mod tests;
mod tiles;
mod windows;

use sworn_backend::{Halves, Result, Tensor};
use sworn_math::field::ZERO;
use sworn_math::{Axis, Encoding, Scalar, Shape, Tiling, variables_for};
use zeroize::Zeroizing;

use crate::Cuda;
use crate::runtime::{DeviceArray, constant};
use crate::tensor::{Storage, TensorView};
use pieces::Pieces;
use tiles::{Integers, Tile, Tiles};
use windows::Window;

pub use generators::Generators;

/// Four coordinates, which only kernels read.
type Point = [u8; 128];

/// The warps of additions that a multiprocessor runs at once.
const ADDING_WARPS: usize = constant!("commit/sum.cuh", ADDING_WARPS);
/// Buckets do not pay in shorter tiles, or for fewer entries.
const LEAST_SORTED_TILE_BITS: u32 = 15;
const LEAST_SORTED_ENTRIES_A_MULTIPROCESSOR: usize = 1 << 16;
/// Bounds the memory for the digits of vectors.
const VECTORS_AT_ONCE: usize = 16;

impl Generators {
    pub(crate) fn commit_tiles(
        &self,
        cuda: &Cuda,
        tensors: &[(&Tensor<Cuda>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let tiles = self.tiles(cuda, tensors)?;
        let may_pay = |tile: &&Tile| {
            (LEAST_SORTED_TILE_BITS..=buckets::MOST_TILE_BITS).contains(&tile.tile_bits)
                && (self.window_bits as u32 + 1..=64).contains(&tile.signed_bits)
        };
        let long: Vec<Tile> = tiles.all.iter().filter(may_pay).copied().collect();
        let entries: usize = long.iter().map(|tile| tile.entries).sum();
        let (mut sorted, mut windows) = (Vec::new(), Vec::new());
        if entries >= LEAST_SORTED_ENTRIES_A_MULTIPROCESSOR * cuda.multiprocessors() {
            // SAFETY: the tensors are borrowed.
            let measured = unsafe { buckets::measure(cuda, &tiles, &long) }?;
            for (&tile, widths) in long.iter().zip(measured) {
                let Some(bits) = widths.best_window_bits(tile, self.window_bits) else { continue };
                sorted.push(tile);
                windows.extend(widths.windows(tile, bits));
            }
        }
        // SAFETY: the tensors are borrowed, the tiles' lengths were checked, and they were measured.
        unsafe { self.commit_both_ways(cuda, &tiles, (&sorted, &windows), blinders) }
    }

    fn tiles(&self, cuda: &Cuda, tensors: &[(&Tensor<Cuda>, &Tiling)]) -> Result<Tiles> {
        let integers = tensors.iter().map(|&(tensor, tiling)| {
            assert_eq!(tensor.shape.entries(), tiling.shape.entries());
            assert!(1 << tiling.tile_bits() <= self.len, "each position has a generator");
            Integers {
                view: TensorView::of(tensor),
                signed_bits: tensor.bounds.signed_bits(),
                tiling,
            }
        });
        Tiles::new(cuda, integers)
    }

    /// The `sorted` tiles take buckets, and all others the table.
    ///
    /// # Safety
    /// As for [`buckets::sum`].
    unsafe fn commit_both_ways(
        &self,
        cuda: &Cuda,
        tiles: &Tiles,
        (sorted, windows): (&[Tile], &[Window]),
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let mut commitments = vec![Encoding::default(); tiles.all.len()];
        let mut finish = |chosen: &[Tile], sums| -> Result<()> {
            let numbers = || chosen.iter().map(|tile| tile.number as usize);
            let blinders = Zeroizing::new(Vec::from_iter(numbers().map(|number| blinders[number])));
            for (number, commitment) in numbers().zip(self.finish(cuda, &sums, &blinders)?) {
                commitments[number] = commitment;
            }
            Ok(())
        };
        if !sorted.is_empty() {
            // SAFETY: the caller vouches for it.
            finish(sorted, unsafe { buckets::sum(cuda, self, tiles, sorted, windows) }?)?;
        }
        let mut others = tiles.all.clone();
        others.retain(|tile| sorted.binary_search_by_key(&tile.number, |it| it.number).is_err());
        let pieces = Pieces::new(cuda, &others);
        for chosen in others.chunks(pieces.tiles_at_once()) {
            // SAFETY: the caller vouches for it.
            finish(chosen, unsafe { pieces.sum(cuda, self, tiles, chosen) }?)?;
        }
        Ok(commitments)
    }

    pub(crate) fn commit_vectors(
        &self,
        cuda: &Cuda,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>> {
        // An empty vector still needs tiles, for its windows to keep their places.
        let upload = |&(values, _): &(&[Scalar], _)| {
            cuda.to_device(if values.is_empty() { &[ZERO] } else { values })
        };
        let batches = vectors.chunks(VECTORS_AT_ONCE).map(|batch| {
            let blinders =
                Zeroizing::new(Vec::from_iter(batch.iter().map(|&(_, blinder)| blinder)));
            self.commit_batch(
                cuda,
                &batch.iter().map(upload).collect::<Result<Vec<_>>>()?,
                &blinders,
            )
        });
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    pub(crate) fn commit_halves(&self, cuda: &Cuda, halves: Halves) -> Result<Vec<Encoding>> {
        self.commit_batch(cuda, &scalars::of_halves(cuda, halves)?, &[ZERO; 2])
    }

    /// A vector's digits make a tensor of small integers, with a tile for each window.
    fn commit_batch(
        &self,
        cuda: &Cuda,
        vectors: &[DeviceArray<Scalar>],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let split = |values: &DeviceArray<Scalar>| {
            assert!(values.len() <= self.len, "each value has a generator");
            let shape = Shape::new([(Axis(2), self.scalar_windows()), (Axis(3), values.len())]);
            let tiling = Tiling { shape, bits: vec![0, variables_for(values.len())] };
            Ok((self.split(cuda, values)?, tiling))
        };
        let digits = vectors.iter().map(split).collect::<Result<Vec<_>>>()?;
        let integers = digits.iter().map(|(digits, tiling)| Integers {
            view: TensorView {
                data: digits.pointer().cast(),
                storage: Storage::I16,
                ..TensorView::default()
            },
            signed_bits: self.window_bits as u32,
            tiling,
        });
        let tiles = Tiles::new(cuda, integers)?;
        let pieces = Pieces::new(cuda, &tiles.all);
        // SAFETY: the digits are alive, and the vectors' lengths were checked.
        let sums = unsafe { pieces.sum(cuda, self, &tiles, &tiles.all) }?;
        let windows = self.shift_windows(cuda, &sums, pieces.per_tile)?;
        self.finish(cuda, &windows, blinders)
    }
}
