//! A tree's lowest levels, for the leaves that nearly all trees are made of: those with no count,
//! whose x and y each fit a word. Less their lower bounds these are *keys*.
//!
//! Each kind of tile has kernels of its own, in which a node is an affine form in a few words. One
//! makes the three levels above the leaves. One pass on the tensor cores gives the first three
//! rounds on the leaves, and the fourth stores them at an eighth of their length. Over two keys of a
//! range, p and q are affine in a + b and a·b, so that level gets the same rounds, and is never
//! stored whole. All other tiles are read through [formulas](super::formulas).

mod forms;
mod gram;
mod parts;
mod rounds;
mod tiles;

use sworn_backend::Result;

use super::levels::Climb;
use crate::Cuda;
use crate::runtime::{Kernel, Pointer};
use forms::ClimbForms;
use tiles::{KeyTilesView, Kind};

pub use rounds::KeyRounds;
pub use tiles::KeyTiles;

#[repr(C)]
struct ClimbArguments {
    tiles: KeyTilesView,
    forms: Pointer<ClimbForms>,
    climb: Climb,
    block_bits: u32,
}

impl KeyTiles {
    /// Fills these tiles of the three levels above the leaves, but for the first of ranges.
    ///
    /// # Safety
    /// The levels must be those of the tree with these leaves.
    pub unsafe fn climb(&self, cuda: &Cuda, climb: Climb) -> Result<()> {
        let forms = cuda.to_device(&Vec::from_iter(self.leaves.iter().map(ClimbForms::new)))?;
        for group in &self.groups {
            let name = match group.kind {
                Kind::Ranges => "climb_from_ranges",
                Kind::Lookups => "climb_from_lookups",
                Kind::Padded => "climb_from_padded",
            };
            let kernel = Kernel::new("sumcheck/keys/climb.cu", name).for_band(group.is_banded);
            let (grid, block_bits) = climb.within_tiles(group.tiles.len());
            let arguments = ClimbArguments {
                tiles: self.view(group),
                forms: forms.pointer(),
                climb,
                block_bits,
            };
            // SAFETY: `self` holds the keys, and the caller vouches for the levels.
            unsafe { cuda.launch(&kernel, grid, &arguments) }?;
        }
        Ok(())
    }
}
