//! Hands each operation of the proof to its kernel, with this processor's lanes.

use std::sync::Arc;

use sworn_backend::{
    Algebra, FieldTensor, LeafColumn, Operand, Result, RoundSums, Spread, TileWeights,
};
use sworn_math::{Axis, Cut, Encoding, Scalar, Shape, Tiling};

use crate::commit::{Commit, Generators};
use crate::pool::Block;
use crate::simd::with_lanes;
use crate::sumcheck::{Levels, Rounds};
use crate::tensor::Integers;
use crate::{Cpu, evaluate, sumcheck};

type Fields = FieldTensor<Cpu>;

fn fields(shape: &Shape, values: Block<Scalar>) -> Fields {
    FieldTensor { shape: shape.clone(), buffer: Arc::new(values) }
}

impl Algebra for Cpu {
    /// Tables share it until their first fold.
    type FieldBuffer = Arc<Block<Scalar>>;
    type Generators = Box<dyn Commit>;
    type Tables = Box<dyn Rounds>;
    type Tree = Box<dyn Levels>;

    fn generators(&self, points: &[Encoding], blinding: &Encoding) -> Result<Self::Generators> {
        with_lanes!(self.isa, L => Ok(Box::new(Generators::<L>::new(self, points, blinding)?)))
    }

    fn commit_tiles(
        &self,
        generators: &Self::Generators,
        tensors: &[(&Integers, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>> {
        Ok(generators.tiles(tensors, blinders))
    }

    fn commit_vectors(
        &self,
        generators: &Self::Generators,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>> {
        Ok(generators.vectors(vectors))
    }

    fn upload_fields(&self, values: &[Scalar], shape: &Shape) -> Result<Fields> {
        let mut copy = self.pool.zeros(values.len())?;
        copy.copy_from_slice(values);
        Ok(fields(shape, copy))
    }

    fn download_sum(&self, terms: &[(Scalar, &Fields)]) -> Result<Vec<Scalar>> {
        let terms: Vec<_> = terms.iter().map(|(factor, own)| (*factor, &own.buffer[..])).collect();
        Ok(with_lanes!(self.isa, L => evaluate::weighted_sum::<L>(&terms)))
    }

    fn contract(
        &self,
        tensors: &[&Integers],
        weights: &[(Axis, Vec<Scalar>)],
    ) -> Result<Vec<Fields>> {
        let (shape, sums) =
            with_lanes!(self.isa, L => evaluate::contract::<L>(self, tensors, weights))?;
        Ok(sums.into_iter().map(|sums| fields(&shape, sums)).collect())
    }

    fn contract_spreads(
        &self,
        spreads: &[Spread<Self>],
        weights: &[Scalar],
    ) -> Result<Vec<Fields>> {
        let contract = |spread: &Spread<Self>| {
            let Some(routes) = spread.routes(self)? else {
                return spread.densely_contracted(self, weights);
            };
            let shape = spread.contracted_shape();
            let mut sums = self.pool.zeros(shape.entries())?;
            let add = with_lanes!(self.isa, L => evaluate::contract_spread::<L>);
            add(self, *spread, &routes, weights, &mut sums);
            Ok(fields(&shape, sums))
        };
        spreads.iter().map(contract).collect()
    }

    fn running_sums(
        &self,
        mut tensors: Vec<Fields>,
        weights: &[Scalar],
        pairs: &Shape,
    ) -> Result<Vec<Fields>> {
        for shared in tensors.iter_mut().filter(|own| Arc::strong_count(&own.buffer) > 1) {
            *shared = self.upload_fields(&shared.buffer, &shared.shape)?;
        }
        let buffers = tensors.iter_mut().map(|own| Arc::get_mut(&mut own.buffer));
        let vectors = buffers.map(|own| &mut own.expect("no other handle is left")[..]).collect();
        with_lanes!(self.isa, L => evaluate::running_sums::<L>(vectors, weights));
        let of_rows = |running: Fields| {
            let shape = pairs.rows_in_place_of_columns(&running.shape);
            if pairs.is_triangle() {
                return Ok(FieldTensor { shape, ..running });
            }
            let mut sums = self.pool.zeros(shape.entries())?;
            evaluate::reached_sums(&running.buffer, pairs, &mut sums);
            Ok(fields(&shape, sums))
        };
        tensors.into_iter().map(of_rows).collect()
    }

    fn sum_tiles(
        &self,
        tensors: &[(Scalar, &Integers)],
        tiling: &Tiling,
        tiles: &[(usize, Scalar)],
        row: &Shape,
    ) -> Result<Fields> {
        let mut sums = self.pool.zeros(row.entries())?;
        with_lanes!(self.isa, L => evaluate::sum_tiles::<L>(self, tensors, tiling, tiles, &mut sums));
        Ok(fields(row, sums))
    }

    fn outer_product(&self, factors: &[Vec<Scalar>], cut: &Cut, row: &Shape) -> Result<Fields> {
        let mut product = self.pool.zeros(row.entries())?;
        with_lanes!(self.isa, L => evaluate::outer_product::<L>(factors, cut, &mut product));
        Ok(fields(row, product))
    }

    fn product_tables(
        &self,
        factors: &[[Operand<Self>; 2]],
        tiling: &Tiling,
        tile_weights: &TileWeights,
    ) -> Result<Self::Tables> {
        let product_tables = with_lanes!(self.isa, L => sumcheck::product_tables::<L>);
        Ok(product_tables(self, factors, tiling, &tile_weights.to_vec()))
    }

    fn fraction_tree(
        &self,
        columns: &[LeafColumn<Self>],
        beta: Scalar,
    ) -> Result<(Self::Tree, Vec<[Scalar; 2]>)> {
        with_lanes!(self.isa, L => sumcheck::fraction_tree::<L>(self, columns, beta))
    }

    fn next_level(
        &self,
        tree: &mut Self::Tree,
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Self::Tables> {
        tree.next(lambda, &tile_weights.to_vec())
    }

    fn round(
        &self,
        tables: &mut Self::Tables,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<RoundSums> {
        tables.round(challenge, point)
    }

    fn first_quadratic(&self, tables: &mut Self::Tables, point: &[Scalar]) -> Result<Scalar> {
        tables.first_quadratic(point)
    }

    fn finish(&self, tables: Self::Tables, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        tables.finish(challenge)
    }
}
