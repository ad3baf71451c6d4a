//! The proof's heavy work: commitments, partial evaluations, fraction trees and sumcheck rounds.

use rayon::prelude::*;
use sworn_math::field::ZERO;
use sworn_math::{Axis, Cut, Encoding, Scalar, Shape, Tiling};

use crate::{Forward, Result, Spread, Tensor, TileWeights};

/// On a device with memory of its own, generators and the scratch memory of commitments take at
/// most the free memory over this.
pub const GENERATORS_SHARES: usize = 12;
pub const MOST_GENERATORS_BYTES: usize = 5 << 30;
/// Each takes this much even where that passes their share.
pub const LEAST_BYTES_A_GENERATOR: usize = 33 * 96;
/// The least for a GPU's sorted digits and partial sums of points, whatever the model's size.
pub const COMMITMENT_SCRATCH_BYTES: usize = 64 << 20;
/// With tiles up to this size, a GPU stores a tree's leaves too, which doubles it.
pub const SHORT_TILE_BITS: usize = 9;

/// Field elements on a device, in the storage order of their shape.
pub struct FieldTensor<B: Algebra> {
    pub shape: Shape,
    pub buffer: B::FieldBuffer,
}

/// A factor of a product. It has the axes of the tiling that it is read through, in any order.
pub enum Operand<'a, B: Algebra> {
    Integers(&'a Tensor<B>),
    Fields(&'a FieldTensor<B>),
}

/// Leaves p / q of a fraction tree, with q = `base` − x − β·y − `at_zero`·[x = 0].
/// Padding is 0 / 1. The tensors have the tiling's shape. They are nearly always within 32 bits.
pub struct LeafColumn<'a, B: Algebra> {
    pub tiling: &'a Tiling,
    pub base: Scalar,
    /// It costs least where it is zero, and next to nothing where x seldom is.
    pub at_zero: Scalar,
    /// Without it, x is the entry's offset.
    pub x: Option<&'a Tensor<B>>,
    /// Without it, y is 0.
    pub y: Option<&'a Tensor<B>>,
    /// p is minus the count. Without it, p is 1.
    pub counts: Option<&'a Tensor<B>>,
}

/// A round's quadratic h(X).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoundSums {
    pub at_zero: Scalar,
    /// Present in the first round of [`Algebra::product_tables`], where no claim implies it.
    pub at_one: Option<Scalar>,
    /// The coefficient of X².
    pub quadratic: Scalar,
}

/// New tiles, whose entries are old tiles of one entry.
pub struct Regrouping<'a> {
    /// For each position of each new tile, an old tile's number or [`NO_TILE`](Self::NO_TILE).
    pub sources: &'a [u32],
    /// Each column's value where there is no old tile.
    pub missing: &'a [Scalar],
    /// One for each new tile.
    pub tile_weights: &'a [Scalar],
}

impl Regrouping<'_> {
    pub const NO_TILE: u32 = u32::MAX;
}

/// Generator x of run r has the scalar `values[r ^ 1]·multiples[x]`, or zero if there is no such value.
#[derive(Clone, Copy)]
pub struct Halves<'a> {
    pub values: &'a [Scalar],
    /// A run has one generator for each.
    pub multiples: &'a [Scalar],
    /// The generators of all runs. The last run may be short.
    pub len: usize,
}

impl Halves<'_> {
    /// With zeros in the other runs.
    fn scalars(self, parity: usize) -> Vec<Scalar> {
        let Self { values, multiples, len } = self;
        let scalar = |generator: usize| {
            let (run, within) = (generator / multiples.len(), generator % multiples.len());
            let partner = values.get(run ^ 1).filter(|_| run % 2 == parity);
            partner.map_or(ZERO, |value| *value * multiples[within])
        };
        (0..len).into_par_iter().with_min_len(1024).map(scalar).collect()
    }
}

/// Sumcheck runs on *tables*: columns A_1, B_1, A_2, B_2, … made of tiles of one power-of-two
/// length, with a weight for each tile. The summand is Σ_k A_k·B_k. A round's variable is the top
/// bit of the position within a tile, so folding joins each tile's lower and upper half. What is
/// left when tiles have one entry is small, and the host finishes it.
pub trait Algebra: Forward {
    type FieldBuffer: Send + Sync;
    type Generators: Send + Sync;
    type Tables;
    type Tree;

    /// Prepares G_0, G_1, … and the blinding generator H for many commitments.
    fn generators(&self, points: &[Encoding], blinding: &Encoding) -> Result<Self::Generators>;

    /// For each tile of each tensor, in order: Σ_x entry(x)·G_x + blinder·H, over its positions x.
    /// The tensors have their tilings' shapes.
    fn commit_tiles(
        &self,
        generators: &Self::Generators,
        tensors: &[(&Tensor<Self>, &Tiling)],
        blinders: &[Scalar],
    ) -> Result<Vec<Encoding>>;

    /// For each `(values, blinder)`: Σ_x `values[x]`·G_x + blinder·H. Many values may be zero.
    fn commit_vectors(
        &self,
        generators: &Self::Generators,
        vectors: &[(&[Scalar], Scalar)],
    ) -> Result<Vec<Encoding>>;

    /// The two sums of a halving round, with no blinder: that over the odd runs of generators, and
    /// that over the even ones.
    fn commit_halves(
        &self,
        generators: &Self::Generators,
        halves: Halves,
    ) -> Result<Vec<Encoding>> {
        let [odd, even] = [1, 0].map(|parity| halves.scalars(parity));
        self.commit_vectors(generators, &[(&odd, ZERO), (&even, ZERO)])
    }

    fn upload_fields(&self, values: &[Scalar], shape: &Shape) -> Result<FieldTensor<Self>>;

    /// Σ factor · tensor, for one or more tensors of one shape.
    fn download_sum(&self, terms: &[(Scalar, &FieldTensor<Self>)]) -> Result<Vec<Scalar>>;

    /// Sums each of the tensors, which have one shape, along the given axes with one weight for
    /// each coordinate. The results' shape is the [`Shape::filter`] of the other axes.
    fn contract(
        &self,
        tensors: &[&Tensor<Self>],
        weights: &[(Axis, Vec<Scalar>)],
    ) -> Result<Vec<FieldTensor<Self>>>;

    /// Sums each of the spreads, which have one shape, into `[expert, term]`, with one weight for
    /// each choice of each row.
    fn contract_spreads(
        &self,
        spreads: &[Spread<Self>],
        weights: &[Scalar],
    ) -> Result<Vec<FieldTensor<Self>>> {
        spreads.iter().map(|spread| spread.densely_contracted(self, weights)).collect()
    }

    /// Each tensor's first axis is the `EARLIER` of `pairs`, and its result's is their `TOKEN`.
    /// Slice i is Σ `weights[j]` · slice j, over the j that row i reaches.
    fn running_sums(
        &self,
        tensors: Vec<FieldTensor<Self>>,
        weights: &[Scalar],
        pairs: &Shape,
    ) -> Result<Vec<FieldTensor<Self>>>;

    /// Σ factor · weight · tile, over the `(factor, tensor)` and the `(tile number, weight)`
    /// given. The result has the one axis of `row`, and is zero past a tile's length.
    fn sum_tiles(
        &self,
        tensors: &[(Scalar, &Tensor<Self>)],
        tiling: &Tiling,
        tiles: &[(usize, Scalar)],
        row: &Shape,
    ) -> Result<FieldTensor<Self>>;

    /// The row-major outer product of `factors`, whose lengths are powers of two. It is zero
    /// where the cut leaves out the last two coordinates, as a row and a column. The result has
    /// the one axis of `row`, and is zero past the product's length.
    fn outer_product(
        &self,
        factors: &[Vec<Scalar>],
        cut: &Cut,
        row: &Shape,
    ) -> Result<FieldTensor<Self>>;

    /// Tables A, B: the tiles of the first two factors, then of the next two, and so on.
    /// Padding is zero.
    fn product_tables(
        &self,
        factors: &[[Operand<Self>; 2]],
        tiling: &Tiling,
        tile_weights: &TileWeights,
    ) -> Result<Self::Tables>;

    /// Adds up each tile of the columns, whose tiles have one length, above 1. A level's entry x
    /// is (p_0·q_1 + p_1·q_0) / (q_0·q_1), from entry x of the lower (0) and the upper (1) half of
    /// the level below. Returns each tile's `[p, q]` too.
    fn fraction_tree(
        &self,
        columns: &[LeafColumn<Self>],
        beta: Scalar,
    ) -> Result<(Self::Tree, Vec<[Scalar; 2]>)>;

    /// Takes the next level, from the one with two entries a tile down to the leaves, as the
    /// tables p_0, q_1, q_0, p_1 + λ·q_1. Their tiles have half of that level's length.
    fn next_level(
        &self,
        tree: &mut Self::Tree,
        lambda: Scalar,
        tile_weights: &TileWeights,
    ) -> Result<Self::Tables>;

    /// The same tables for a level on the host, whose tiles each have a lower and an upper `[p, q]`.
    /// They are for [`regroup`](Self::regroup), so a device that does not do that returns none.
    fn upload_level(
        &self,
        _level: &[[[Scalar; 2]; 2]],
        _lambda: Scalar,
        _tile_weights: &TileWeights,
    ) -> Result<Option<Self::Tables>> {
        Ok(None)
    }

    /// Folds with the last round's `challenge` r, if any, to lower + r·(upper − lower). Then
    /// returns h(X) = Σ_tiles weight · Σ_x eq(`point`, x) · summand(X, x), where X is the top bit
    /// and x the bits under it, the lowest first. Each round's point is the start of the first one's.
    fn round(
        &self,
        tables: &mut Self::Tables,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<RoundSums>;

    /// Stands for the first round on a tree's level, where the level above has given h(0).
    fn first_quadratic(&self, tables: &mut Self::Tables, point: &[Scalar]) -> Result<Scalar> {
        Ok(self.round(tables, None, point)?.quadratic)
    }

    /// Folds as [`finish`](Self::finish) does, and makes new tiles of the entries, so that more
    /// rounds can follow. A device that is no faster than the host does nothing, and returns false.
    fn regroup(
        &self,
        _tables: &mut Self::Tables,
        _challenge: Option<Scalar>,
        _regrouping: &Regrouping,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Folds as a round does, which leaves one entry a tile, and returns the columns.
    fn finish(&self, tables: Self::Tables, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>>;
}
