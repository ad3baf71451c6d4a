//! The tables of a sum of products.

use sworn_backend::{Operand, Result, TileWeights};
use sworn_math::Tiling;
use sworn_math::field::ONE;

use super::formulas::{Affine, Formulas, Integer, Multiple, Recipe, Span};
use super::stored::Stored;
use super::tables::{State, Tables};
use super::unstored::{LEAST_TILE_BITS, Unstored};
use super::weights;
use crate::Cuda;
use crate::tensor::TileMaps;

impl Tables {
    pub(crate) fn products(
        cuda: &Cuda,
        operands: &[[Operand<Cuda>; 2]],
        tiling: &Tiling,
        tile_weights: &TileWeights,
    ) -> Result<Self> {
        let state = first_state(cuda, operands, tiling)?;
        let tile_weights =
            weights::multiply_out(cuda, tile_weights, operands.len() * tiling.tiles())?;
        Self::new(cuda, state, None, tiling.tile_bits(), tile_weights).map(Self::needing_one)
    }
}

fn first_state(cuda: &Cuda, operands: &[[Operand<Cuda>; 2]], tiling: &Tiling) -> Result<State> {
    let mut maps = TileMaps::default();
    let mut describe = |operand: &Operand<Cuda>| {
        let mut column = Affine::default();
        let shape = match operand {
            Operand::Integers(tensor) => {
                column.terms.push(Multiple::new(ONE, Integer::Entry((*tensor).clone())));
                &tensor.shape
            }
            Operand::Fields(tensor) => {
                column.fields = tensor.buffer.pointer();
                &tensor.shape
            }
        };
        let has_axis = |dim| tiling.shape.dims.contains(dim);
        assert!(shape.dims.iter().all(has_axis), "a factor has its tiling's axes");
        maps.make(cuda, tiling, shape).map(|map| (column, map))
    };
    let tiles = tiling.tiles();
    let recipes = operands.iter().map(|pair| {
        let ((a, of_a), (b, of_b)) = (describe(&pair[0])?, describe(&pair[1])?);
        Ok(Recipe { columns: vec![a, b], maps: [of_a, of_b], tiles, has_unit_numerators: false })
    });
    let recipes = recipes.collect::<Result<_>>()?;
    let formulas = Formulas::new(cuda, recipes, 2, tiling.tile_bits(), Span::Whole)?;
    let widest = operands.as_flattened().iter().try_fold(0, |widest, operand| match operand {
        Operand::Integers(tensor) => Some(tensor.bounds.signed_bits().max(widest)),
        Operand::Fields(_) => None,
    });
    if let Some(signed_bits) = widest.filter(|_| formulas.tile_bits >= LEAST_TILE_BITS) {
        return Ok(State::Unstored(Unstored::products(formulas, signed_bits)));
    }
    // SAFETY: the operands are borrowed.
    let (memory, columns) = unsafe { formulas.expand(cuda) }?;
    Ok(State::Stored(Stored::new(memory, columns, 2)))
}
