//! Times one stacked sumcheck of matrix products by itself: no commitment, and no hiding.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use sworn_backend::{Algebra, Label, Operand, Output, Tensor};
use sworn_math::field::{self, HALF, dot_integers};
use sworn_math::multilinear::eq_table;
use sworn_math::{Axis, Interval, Scalar, Shape, Tiling, variables_for};
use sworn_verifier::plan::{Cube, Point};
use sworn_verifier::protocol::round_factors;

use crate::randomness::ScalarStream;
use crate::sumcheck::Sumcheck;
use crate::{Error, Randomness, Result};

const ROWS: Axis = Axis(2);
const INNER: Axis = Axis(3);
const COLUMNS: Axis = Axis(4);
const TILE_BITS: usize = 12;

/// As many row-major matrices of `lens[0]` × `lens[1]` as of `lens[1]` × `lens[2]`, and not none.
pub struct MatrixPairs {
    pub lens: [usize; 3],
    pub left: Vec<Vec<i32>>,
    pub right: Vec<Vec<i32>>,
}

/// The left and right factors and their products.
type Stacks<B> = [Vec<Tensor<B>>; 3];

impl MatrixPairs {
    /// Multiplies, proves and verifies. Returns the time that proving took.
    pub fn prove_products<B: Algebra>(&self, backend: &B) -> Result<Duration> {
        let stacks = self.multiply(backend)?;
        // The first run loads the kernels.
        self.prove(backend, &stacks)?;
        self.prove(backend, &stacks)
    }

    fn shape(&self, axes: &[Axis]) -> Shape {
        Shape::new([ROWS, INNER, COLUMNS].into_iter().zip(self.lens))
            .filter(|axis| axes.contains(&axis))
    }

    fn multiply<B: Algebra>(&self, backend: &B) -> Result<Stacks<B>> {
        let output = |axes: [Axis; 2], bounds| Output {
            shape: self.shape(&axes),
            bounds,
            label: Label::default(),
        };
        let int32 = Interval::new(i32::MIN.into(), i32::MAX.into());
        let upload = |matrices: &[Vec<i32>], axes| -> Result<Vec<_>> {
            matrices.iter().map(|all| Ok(backend.upload(all, &output(axes, int32))?)).collect()
        };
        let (left, right) =
            (upload(&self.left, [ROWS, INNER])?, upload(&self.right, [INNER, COLUMNS])?);
        let product = output(
            [ROWS, COLUMNS],
            int32.times(int32).times(Interval::new(1, self.lens[1] as i128)),
        );
        let products =
            left.iter().zip(&right).map(|(left, right)| backend.einsum(left, right, &product));
        let products = products.collect::<sworn_backend::Result<_>>()?;
        // It waits for the device, so that the multiplication is not timed.
        backend.take_fault()?;
        Ok([left, right, products])
    }

    fn prove<B: Algebra>(
        &self,
        backend: &B,
        [left, right, products]: &Stacks<B>,
    ) -> Result<Duration> {
        let mut challenges = ScalarStream::new(&Randomness::System.seed(0)?, &[]);
        let (copies, inner) = (left.len(), self.shape(&[INNER]));
        let mut point = Point::random(&products[0].shape, copies, || challenges.one());
        point.axes.insert(INNER, vec![HALF; variables_for(self.lens[1])]);
        let cube = Cube::new(Tiling::new(&inner, TILE_BITS), copies);
        let z = cube.coordinates(&point);

        let start = Instant::now();
        let [rows, columns] =
            [0, 1].map(|at| products[0].shape.dims[at]).map(|dim| (dim.axis, point.weights(dim)));
        let contract =
            |stack: &[Tensor<B>], weights: &[_]| backend.contract(&Vec::from_iter(stack), weights);
        let weights = [rows, columns];
        let (left, right) = (contract(left, &weights[..1])?, contract(right, &weights[1..])?);
        // A GPU gives each result a thread, so the products keep their columns until the end.
        let by_column = contract(products, &weights[..1])?;
        let stack = eq_table(&point.stack, copies).into_iter().zip(&by_column);
        let claim = field::dot(&backend.download_sum(&Vec::from_iter(stack))?, &weights[1].1);
        let factors =
            left.iter().zip(&right).map(|(left, right)| [left, right].map(Operand::Fields));
        let mut sumcheck = Sumcheck::product(backend, &Vec::from_iter(factors), &cube, &z)?;
        let (mut rounds, mut end) = (Vec::new(), Vec::new());
        for _ in &z {
            rounds.push(sumcheck.round(backend, end.last().copied())?);
            end.push(challenges.one());
        }
        let ends = sumcheck.ends(backend, end.last().copied())?;
        let elapsed = start.elapsed();

        // The verifier evaluates the factors itself, on the host.
        let mut claim = claim * point.axes[&INNER].iter().product::<Scalar>();
        for ((round, r), z) in rounds.iter().zip(&end).zip(&z) {
            claim += field::dot(round, &round_factors(*r, *z));
        }
        let end = cube.point(&end).1;
        let (along_inner, [(_, rows), (_, columns)]) = (end.weights(inner.dims[0]), weights);
        let expected = [
            extension(&self.left, &end.stack, &rows, &along_inner),
            extension(&self.right, &end.stack, &along_inner, &columns),
        ];
        let is_accepted = ends == expected && claim == expected[0] * expected[1];
        is_accepted.then_some(elapsed).ok_or(Error::WrongProduct)
    }
}

fn extension(
    matrices: &[Vec<i32>],
    stack: &[Scalar],
    rows: &[Scalar],
    columns: &[Scalar],
) -> Scalar {
    let of_matrix = |entries: &Vec<i32>| -> Scalar {
        entries
            .par_chunks(columns.len())
            .zip(rows)
            .map(|(row, by)| dot_integers(columns, row) * by)
            .sum()
    };
    field::dot(&eq_table(stack, matrices.len()), &Vec::from_iter(matrices.iter().map(of_matrix)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_product_or_factor_is_found() {
        let cpu = sworn_cpu::Cpu::new();
        for lens @ [m, k, n] in [[2, 3, 5], [1, 1, 1], [3, 5000, 1]] {
            let matrices =
                |len| (1..4).map(|by| (1..=len as i32).map(|x| x * by).collect()).collect();
            let pairs = MatrixPairs { lens, left: matrices(m * k), right: matrices(k * n) };
            assert!(pairs.prove_products(&cpu).is_ok());
            for changed in 0..3 {
                let mut stacks = pairs.multiply(&cpu).unwrap();
                stacks[changed].swap(0, 2);
                assert!(matches!(pairs.prove(&cpu, &stacks), Err(Error::WrongProduct)));
            }
        }
    }
}
