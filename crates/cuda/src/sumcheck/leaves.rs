//! A tree's leaves, as formulas in the integers that they are made from.

use sworn_backend::{LeafColumn, Result, Tensor};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::formulas::{Affine, Formulas, Integer, Multiple, Recipe, Span};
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

    fn recipe(&self, columns: Vec<Affine>) -> Recipe {
        let has_unit_numerators = self.p.terms.is_empty();
        Recipe {
            columns,
            maps: [self.map.clone(), self.map.clone()],
            tiles: self.tiles,
            has_unit_numerators,
        }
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
    pub fn fractions(&self, cuda: &Cuda) -> Result<Formulas> {
        let recipe = |column: &Column| column.recipe(vec![column.p.clone(), column.q.clone()]);
        let recipes = self.columns.iter().map(recipe).collect();
        Formulas::new(cuda, recipes, 2, self.tile_bits, Span::Whole)
    }

    /// The columns p_0, q_1, q_0 and p_1 + λ·q_1.
    pub fn tables(&self, cuda: &Cuda, lambda: Scalar) -> Result<Formulas> {
        let recipe = |column @ Column { p, q, .. }: &Column| {
            column.recipe(vec![p.clone(), q.clone(), q.clone(), p.plus(lambda, q)])
        };
        let recipes = self.columns.iter().map(recipe).collect();
        Formulas::new(cuda, recipes, 4, self.tile_bits, Span::Halves)
    }
}
