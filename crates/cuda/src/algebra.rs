//! The proof's field and group work, handed to the modules that do it.

use sworn_backend::{
    Algebra, Halves, LeafColumn, Operand, Regrouping, Result, RoundSums, Spread, Tensor,
    TileWeights,
};
use sworn_math::{Axis, Cut, Encoding, Scalar, Shape, Tiling};

use crate::Cuda;
use crate::commit::Generators;
use crate::fields::{FieldBuffer, Fields};
use crate::sumcheck::{Tables, Tree};

impl Algebra for Cuda {
    type FieldBuffer = FieldBuffer;
    type Generators = Generators;
    type Tables = Tables;
    type Tree = Tree;

    fn generators(&self, points: &[Encoding], blinding: &Encoding) -> Result<Generators> {
        Generators::new(self, points, blinding)
    }

    fn commit_tiles(
        &self,
        generators: &Generators,
        tensors: &[(&Tensor<Self>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        generators.commit_tiles(self, tensors, blinders)
    }

    fn commit_vectors(
        &self,
        generators: &Generators,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>> {
        generators.commit_vectors(self, vectors)
    }

    fn commit_halves(&self, generators: &Generators, halves: Halves) -> Result<Vec<Encoding>> {
        generators.commit_halves(self, halves)
    }

    fn upload_fields(&self, values: &[Scalar], shape: &Shape) -> Result<Fields> {
        Cuda::upload_fields(self, values, shape)
    }

    fn download_sum(&self, terms: &[(Scalar, &Fields)]) -> Result<Vec<Scalar>> {
        Cuda::download_sum(self, terms)
    }

    fn contract(
        &self,
        tensors: &[&Tensor<Self>],
        weights: &[(Axis, Vec<Scalar>)],
    ) -> Result<Vec<Fields>> {
        Cuda::contract(self, tensors, weights)
    }

    fn contract_spreads(
        &self,
        spreads: &[Spread<Self>],
        weights: &[Scalar],
    ) -> Result<Vec<Fields>> {
        Cuda::contract_spreads(self, spreads, weights)
    }

    fn running_sums(
        &self,
        tensors: Vec<Fields>,
        weights: &[Scalar],
        pairs: &Shape,
    ) -> Result<Vec<Fields>> {
        Cuda::running_sums(self, tensors, weights, pairs)
    }

    fn sum_tiles(
        &self,
        tensors: &[(Scalar, &Tensor<Self>)],
        tiling: &Tiling,
        tiles: &[(usize, Scalar)],
        row: &Shape,
    ) -> Result<Fields> {
        Cuda::sum_tiles(self, tensors, tiling, tiles, row)
    }

    fn outer_product(&self, factors: &[Vec<Scalar>], cut: &Cut, row: &Shape) -> Result<Fields> {
        Cuda::outer_product(self, factors, cut, row)
    }

    fn product_tables(
        &self,
        factors: &[[Operand<Self>; 2]],
        tiling: &Tiling,
        tile_weights: &TileWeights,
    ) -> Result<Tables> {
        Tables::products(self, factors, tiling, tile_weights)
    }

    fn fraction_tree(
        &self,
        columns: &[LeafColumn<Self>],
        beta: Scalar,
    ) -> Result<(Tree, Vec<[Scalar; 2]>)> {
        Tree::build(self, columns, beta)
    }

    fn next_level(
        &self,
        tree: &mut Tree,
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Tables> {
        tree.next_level(self, lambda, tile_weights)
    }

    fn upload_level(
        &self,
        level: &[[[Scalar; 2]; 2]],
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Option<Tables>> {
        Tables::of_level(self, level, lambda, tile_weights).map(Some)
    }

    fn round(
        &self,
        tables: &mut Tables,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<RoundSums> {
        tables.round(self, challenge, point)
    }

    fn first_quadratic(&self, tables: &mut Tables, point: &[Scalar]) -> Result<Scalar> {
        tables.first_quadratic(self, point)
    }

    fn regroup(
        &self,
        tables: &mut Tables,
        challenge: Option<Scalar>,
        regrouping: &Regrouping,
    ) -> Result<bool> {
        tables.regroup(self, challenge, regrouping).map(|()| true)
    }

    fn finish(&self, tables: Tables, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        tables.finish(self, challenge)
    }
}
