//! Partial evaluation: sums along some axes, with a weight for each coordinate.

use std::ops::Range;

use sworn_backend::{Result, Tensor};
use sworn_math::field::{self, ZERO};
use sworn_math::multilinear::running_sums;
use sworn_math::{Axis, Dim, Scalar, Shape};

use super::Fields;
use super::factors::Factors;
use super::weighted::{Alike, Format, Job, NeededTerms, Place, Start, Term, WeightedSums};
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer};
use crate::tensor::{Pairs, PairsView, Space, Strides, is_ragged, volume};

const LIST: Kernel<Contraction> = Kernel::new("fields/contract.cu", "list_contraction");

#[derive(Clone, Copy)]
#[repr(C)]
struct Axes {
    space: Space,
    strides: Strides,
    row: Strides,
    column: Strides,
    in_box: Strides,
    count: usize,
}

impl Axes {
    fn new(shape: &Shape, stored: &Shape, pairs: PairsView) -> Self {
        let after =
            |dim: &Dim| shape.position(dim.axis).map_or(0, |at| volume(&shape.dims[at + 1..]));
        let [strides, row, column] = Strides::with_pairs(&shape.dims, stored);
        let mut readers = [strides, row, column, Strides::from_fn(&shape.dims, after)];
        let space = Space::of(shape, pairs, &mut readers);
        let [strides, row, column, in_box] = readers;
        Self { space, strides, row, column, in_box, count: shape.entries() }
    }
}

/// A sum along the rows of pairs or along their columns. That axis is the last of the terms, and
/// the other one is the first of the results.
struct HalfSum<'a> {
    pairs: &'a Shape,
    results: &'a Shape,
    /// Entry k is the sum of the first k weights along that axis.
    weights_before: Vec<Scalar>,
    /// The total weight along the other summed axes.
    other_weight: Scalar,
}

impl NeededTerms for HalfSum<'_> {
    fn period(&self) -> usize {
        self.weights_before.len() - 1
    }

    fn terms_of(&self, results: Range<usize>) -> (Range<usize>, Scalar) {
        let each = volume(&self.results.dims[1..]);
        let kept = results.start / each..results.end.div_ceil(each);
        let terms = match self.results.has(Axis::TOKEN) {
            true => self.pairs.reach_of(kept),
            false => self.pairs.rows_reaching(kept),
        };
        let own = self.weights_before[terms.end] - self.weights_before[terms.start];
        (terms, own * self.other_weight)
    }
}

/// The weight of all entries of a shape, with these weights along its axes.
fn total_weight(shape: &Shape, vectors: &[&[Scalar]]) -> Scalar {
    match vectors {
        [fixed @ .., rows, columns] if shape.is_pairs() => {
            weight_of_box(fixed) * field::dot(rows, &shape.sums_by_row(columns))
        }
        all => weight_of_box(all),
    }
}

fn weight_of_box(vectors: &[&[Scalar]]) -> Scalar {
    vectors.iter().map(|vector| vector.iter().sum::<Scalar>()).product()
}

#[repr(C)]
struct Contraction {
    kept: Axes,
    summed: Axes,
    weights: Factors,
    format: Format,
    pairs: PairsView,
    places: Pointer<Place>,
    terms: Pointer<Term>,
}

impl Cuda {
    pub(crate) fn contract(
        &self,
        tensors: &[&Tensor<Self>],
        weights: &[(Axis, Vec<Scalar>)],
    ) -> Result<Vec<Fields>> {
        let Some(stored) = tensors.first().map(|tensor| &tensor.shape) else { return Ok(vec![]) };
        let along = |axis| weights.iter().find(|(summed, _)| *summed == axis);
        let shape = stored.filter(|axis| along(axis).is_none());
        let weighted = |dim: &Dim| along(dim.axis).map(|(_, weights)| (*dim, &weights[..dim.len]));
        let (summed, vectors): (Vec<_>, Vec<_>) = stored.dims.iter().filter_map(weighted).unzip();
        let summed = Shape::from_iter(summed).with_band(stored.band.clone());
        let total_weight = &|| total_weight(&summed, &vectors);
        let sums_half = is_ragged(stored) && !shape.is_pairs() && !summed.is_pairs();
        let half_sum = vectors.split_last().filter(|_| sums_half).map(|(own, others)| HalfSum {
            pairs: stored,
            results: &shape,
            weights_before: running_sums([&[ZERO], *own].concat()),
            other_weight: weight_of_box(others),
        });
        let (weights, _weights) = Factors::new(self, &vectors)?;
        let pairs = Pairs::among(self, tensors.iter().map(|tensor| &tensor.shape))?;
        let [kept, of_terms] = [&shape, &summed].map(|axes| Axes::new(axes, stored, pairs.view));

        let last = stored.dims.last().filter(|dim| shape.has(dim.axis) && !stored.is_pairs());
        let side_by_side = last.map_or(1, |dim| dim.len);

        let result = |_| Ok(Fields { shape: shape.clone(), buffer: self.allocate(kept.count)? });
        let results: Vec<_> = tensors.iter().map(result).collect::<Result<_>>()?;
        for Alike { storage, format, numbers } in Alike::among(tensors.iter().copied()) {
            let (places, terms) = (self.allocate(kept.count)?, self.allocate(of_terms.count)?);
            let contraction = Contraction {
                kept,
                summed: of_terms,
                weights,
                format,
                pairs: pairs.view,
                places: places.pointer(),
                terms: terms.pointer(),
            };
            let job = |at: usize| Job {
                tensor: Start::of(tensors[at]),
                results: results[at].buffer.pointer(),
            };
            let jobs: Vec<_> = numbers.into_iter().map(job).collect();
            let sums = WeightedSums {
                storage,
                places,
                terms,
                total_weight,
                needed: half_sum.as_ref().map(|own| own as _),
                pairs: pairs.view,
                run: format.run_within(storage, side_by_side),
                guards: 0,
                accumulates: false,
            };
            // SAFETY: the places come from the tensors' shape, and mark pairs that do not exist.
            unsafe {
                self.launch(
                    &LIST,
                    Grid::covering(kept.count.max(of_terms.count), 128),
                    &contraction,
                )?;
                sums.launch(self, &jobs)?;
            }
        }
        Ok(results)
    }
}
