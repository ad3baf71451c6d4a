//! A tree's leaves, as formulas in the integers that they are made from.

use sworn_backend::{LeafColumn, Result, Tensor};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::formulas::{Affine, Formulas, Integer, Multiple, Recipe, Span};
use super::keys::KeyTiles;
use crate::Cuda;
use crate::tensor::{TileMap, TileMaps};

struct Column {
    p: Affine,
    q: Affine,
    map: TileMap,
    tiles: usize,
}

impl Column {
    fn new(leaves: &LeafColumn<Cuda>, map: TileMap, beta: Scalar) -> Self {
        let &LeafColumn { tiling, base, at_zero, x, y, counts } = leaves;
        let entries = tiling.shape.entries();
        let entry = |tensor: &Tensor<Cuda>| {
            assert_eq!(tensor.shape.entries(), entries, "a leaf's tensors have its tiling's shape");
            Integer::Entry(tensor.clone())
        };
        let p = match counts {
            Some(counts) => {
                Affine { terms: vec![Multiple::new(-ONE, entry(counts))], ..Affine::default() }
            }
            None => Affine { constant: ONE, padding: ZERO, ..Affine::default() },
        };
        // With x last, threads that skip its flag stay in step with those that do not.
        let mut terms = Vec::from_iter(y.map(|y| Multiple::new(-beta, entry(y))));
        let integer = x.map_or(Integer::Offset(entries), entry);
        terms.push(Multiple { factor: -ONE, at_zero: -at_zero, integer });
        let q = Affine { constant: base, terms, padding: ONE, ..Affine::default() };
        Self { p, q, map, tiles: tiling.tiles() }
    }
}

pub struct Leaves {
    columns: Vec<Column>,
    pub tile_bits: usize,
}

impl Leaves {
    pub fn new(cuda: &Cuda, columns: &[LeafColumn<Cuda>], beta: Scalar) -> Result<Self> {
        let tile_bits = columns[0].tiling.tile_bits();
        assert!(tile_bits > 0, "a tree's tiles have two entries or more");
        let mut maps = TileMaps::default();
        let column = |own: &LeafColumn<Cuda>| {
            Ok(Column::new(own, maps.make(cuda, own.tiling, &own.tiling.shape)?, beta))
        };
        Ok(Self { columns: columns.iter().map(column).collect::<Result<_>>()?, tile_bits })
    }

    pub fn maps(&self) -> Vec<TileMap> {
        self.columns.iter().map(|column| column.map.clone()).collect()
    }

    /// The columns p and q.
    pub fn fractions(&self, cuda: &Cuda, keys: Option<&KeyTiles>) -> Result<Formulas> {
        let recipes = self.recipes(keys, |Column { p, q, .. }| [p.clone(), q.clone()]);
        Formulas::new(cuda, recipes, 2, self.tile_bits, Span::Whole)
    }

    /// The columns p_0, q_1, q_0 and p_1 + λ·q_1.
    pub fn tables(&self, cuda: &Cuda, keys: Option<&KeyTiles>, lambda: Scalar) -> Result<Formulas> {
        let recipes = self.recipes(keys, |Column { p, q, .. }| {
            [p.clone(), q.clone(), q.clone(), p.plus(lambda, q)]
        });
        Formulas::new(cuda, recipes, 4, self.tile_bits, Span::Halves)
    }

    /// The tiles of `keys` are not read through formulas, so a run of them gets one blank recipe.
    fn recipes<const N: usize>(
        &self,
        keys: Option<&KeyTiles>,
        formulas: impl Fn(&Column) -> [Affine; N],
    ) -> Vec<Recipe> {
        let is_of_keys = |at: usize| keys.is_some_and(|keys| keys.has_column[at]);
        let numbered = Vec::from_iter(self.columns.iter().enumerate());
        let runs = numbered.chunk_by(|(last, _), (next, _)| is_of_keys(*last) && is_of_keys(*next));
        let recipe = |run: &[(usize, &Column)]| {
            let (at, first) = run[0];
            Recipe {
                columns: match is_of_keys(at) {
                    true => vec![Affine::default(); N],
                    false => formulas(first).into(),
                },
                maps: [first.map.clone(), first.map.clone()],
                tiles: run.iter().map(|(_, column)| column.tiles).sum(),
                has_unit_numerators: first.p.terms.is_empty(),
            }
        };
        runs.map(recipe).collect()
    }
}
