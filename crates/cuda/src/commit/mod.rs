//! Pedersen commitments over shared generators.
//!
//! Thousands of rows use the same generators, so their small multiples are tabulated once. A value
//! is cut into signed digits, of 9 or 10 bits on a large device, and each digit other than zero
//! costs one mixed addition. Unlike buckets, that needs no sorting and does not mind skewed values.

mod finish;
mod generators;
mod pieces;

use sworn_backend::{Result, Tensor};
use sworn_math::{Axis, Encoding, Scalar, Shape, Tiling, variables_for};

use crate::Cuda;
use crate::tensor::{Storage, TensorView};
use pieces::{Integers, Pieces};

pub use generators::Generators;

/// Four coordinates, which only kernels read.
type Point = [u8; 128];

/// Bounds the memory for the digits of vectors.
const VECTORS_AT_ONCE: usize = 16;

impl Generators {
    pub(crate) fn commit_tiles(
        &self,
        cuda: &Cuda,
        tensors: &[(&Tensor<Cuda>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        let integers = tensors.iter().map(|&(tensor, tiling)| {
            assert_eq!(tensor.shape.entries(), tiling.shape.entries());
            assert!(1 << tiling.tile_bits() <= self.len, "each position has a generator");
            Integers {
                view: TensorView::of(tensor),
                signed_bits: tensor.bounds.signed_bits(),
                tiling,
            }
        });
        let pieces = Pieces::new(cuda, integers)?;
        let mut commitments = Vec::with_capacity(pieces.tiles());
        for tiles in pieces.batches() {
            // SAFETY: the tensors are borrowed, and the tiles' lengths were checked.
            let sums = unsafe { pieces.sum(cuda, self, tiles.clone()) }?;
            commitments.extend(self.finish(cuda, &sums, &blinders[tiles])?);
        }
        Ok(commitments)
    }

    pub(crate) fn commit_vectors(
        &self,
        cuda: &Cuda,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>> {
        let batches = vectors.chunks(VECTORS_AT_ONCE).map(|batch| self.commit_batch(cuda, batch));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A vector's digits make a tensor of small integers, with a tile for each window.
    fn commit_batch(&self, cuda: &Cuda, vectors: &[(&[Scalar], Scalar)]) -> Result<Vec<Encoding>> {
        let split = |&(values, _): &(&[Scalar], Scalar)| {
            assert!(values.len() <= self.len, "each value has a generator");
            // An empty vector still needs tiles, for its windows to keep their places.
            let values = if values.is_empty() { &[sworn_math::field::ZERO] } else { values };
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
        let pieces = Pieces::new(cuda, integers)?;
        // SAFETY: the digits are alive, and the vectors' lengths were checked.
        let sums = unsafe { pieces.sum(cuda, self, 0..pieces.tiles()) }?;
        let windows = self.shift_windows(cuda, &sums, pieces.per_tile)?;
        let blinders: Vec<_> = vectors.iter().map(|&(_, blinder)| blinder).collect();
        self.finish(cuda, &windows, &blinders)
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::RistrettoPoint;
    use sworn_backend::plain::Plain;
    use sworn_backend::{Algebra, Label, Output};
    use sworn_math::{Interval, field};

    use super::*;

    fn commitments<B: Algebra>(backend: &B, generators: &B::Generators) -> Vec<Encoding> {
        let shape = Shape::new([(Axis(2), 254)]);
        let values: Vec<i128> = (0..127).flat_map(|bit| [1 << bit, !(1 << bit)]).collect();
        let output =
            Output { shape: shape.clone(), bounds: Interval::ALL, label: Label::default() };
        let (tensor, tiling) = (backend.upload(&values, &output).unwrap(), Tiling::new(&shape, 4));
        let scalars: Vec<_> = field::powers(-field::HALF).take(16).collect();
        let tiles = backend.commit_tiles(generators, &[(&tensor, &tiling)], &scalars);
        let vectors = backend.commit_vectors(generators, &[(&scalars, -field::ONE)]);
        [tiles.unwrap(), vectors.unwrap()].concat()
    }

    #[test]
    fn every_width_of_digits_matches_plain() {
        let Some(cuda) = crate::for_tests(Cuda::new()) else { return };
        let point = |seed| RistrettoPoint::from_uniform_bytes(&[seed; 64]).compress().0;
        let (points, blinding): (Vec<_>, _) = ((1..=16).map(point).collect(), point(17));
        let plain = Plain::default();
        let expected = commitments(&plain, &plain.generators(&points, &blinding).unwrap());
        for bits in generators::WINDOW_BITS {
            let generators = Generators::with_window(&cuda, &points, &blinding, bits).unwrap();
            assert_eq!(commitments(&cuda, &generators), expected, "with {bits} bits");
        }
    }
}
