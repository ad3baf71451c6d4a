//! Tables that stay integers for three rounds, and are stored at a quarter of their length.

use sworn_backend::Result;
use sworn_math::Scalar;

use super::columns::{Columns, UnitTiles};
use super::constants::Element;
use super::formulas::{Formulas, FormulasView};
use super::joined::Joined;
use super::round::{Round, Sums};
use super::stored::Stored;
use crate::Cuda;
use crate::runtime::{DeviceArray, Kernel, constant};

const MODULE: &str = "sumcheck/unstored.cu";
const SUM: Kernel<Arguments> = Kernel::new(MODULE, "sum_formulas");
const FOLD: Kernel<Arguments> = Kernel::new(MODULE, "fold_formulas");
const STORE: Kernel<Arguments> = Kernel::new(MODULE, "fold_and_store_formulas");
const OF_INTEGERS: &str = "sumcheck/integers.cu";
const SLOPES: Kernel<Arguments> = Kernel::new(OF_INTEGERS, "sum_word_slopes");
const PRODUCTS_64: Kernel<Arguments> = Kernel::new(OF_INTEGERS, "sum_products_i64");
const PRODUCTS_128: Kernel<Arguments> = Kernel::new(OF_INTEGERS, "sum_products_i128");

/// A block stays within one tile, so shorter tiles are stored from the start.
pub const LEAST_TILE_BITS: usize = sworn_backend::SHORT_TILE_BITS;
const STORING_WIDTH: usize = constant!("sumcheck/unstored.cuh", STORING_WIDTH);

#[repr(C)]
struct Arguments {
    round: Round,
    formulas: FormulasView,
    weights: [Element; STORING_WIDTH],
    units: UnitTiles,
    folded: Columns,
}

pub struct Unstored {
    formulas: Formulas,
    joined: Joined,
    /// For products: the widest factor's.
    signed_bits: u32,
    /// `units` points into these.
    unit_flags: Option<DeviceArray<u8>>,
    units: UnitTiles,
}

impl Unstored {
    /// No factor has more than `signed_bits`.
    pub fn products(formulas: Formulas, signed_bits: u32) -> Self {
        let units = UnitTiles::default();
        Self { formulas, joined: Joined::default(), signed_bits, unit_flags: None, units }
    }

    /// `mu` is 1/λ. The short cut of unit tiles needs it, so for λ = 0 no tile takes that.
    pub fn leaves(cuda: &Cuda, formulas: Formulas, mu: Option<Scalar>) -> Result<Self> {
        let flags = cuda.allocate(formulas.tiles())?;
        let units = mu.map(|mu| UnitTiles::new(&flags, mu)).unwrap_or_default();
        let joined = Joined::default();
        Ok(Self { formulas, joined, signed_bits: 0, unit_flags: Some(flags), units })
    }

    /// Returns the folded tables, once they are stored.
    ///
    /// # Safety
    /// After the fold, if any, the tiles must be the round's in number and length.
    pub unsafe fn round(
        &mut self,
        cuda: &Cuda,
        round: Round,
        challenge: Option<Scalar>,
    ) -> Result<Option<Stored>> {
        self.joined.fold(challenge);
        let Self { formulas, joined, .. } = &*self;
        let kernel = match (joined.width(), round.sums) {
            (1, Sums::AtOne) if self.signed_bits <= 64 => &PRODUCTS_64,
            (1, Sums::AtOne) => &PRODUCTS_128,
            (1, Sums::AtZero) => &SUM,
            (1, Sums::Quadratic) => &SLOPES,
            (STORING_WIDTH, _) => &STORE,
            _ => &FOLD,
        };
        let kernel = &kernel.for_band(formulas.is_banded);
        let allocate =
            || Columns::allocate(cuda, formulas.columns, formulas.tiles(), round.tile_bits());
        let (memory, folded) =
            (joined.width() == STORING_WIDTH).then(allocate).transpose()?.unzip();
        let arguments = Arguments {
            round: round.within_tiles(),
            formulas: formulas.view(),
            weights: joined.weights(),
            units: self.units,
            folded: folded.unwrap_or_default(),
        };
        // SAFETY: the caller vouches for the sizes, `self` holds the integers and the flags, and
        // the kernel that stores has columns with the round's tiles.
        unsafe { cuda.launch(kernel, arguments.round.grid(), &arguments) }?;
        Ok(memory.map(|memory| {
            let stored = Stored::new(memory, arguments.folded, self.formulas.columns);
            stored.with_units(self.units, self.unit_flags.take())
        }))
    }
}
