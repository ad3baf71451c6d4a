//! The first three rounds on a level's tiles of keys.

use std::sync::Arc;

use sworn_backend::Result;
use sworn_math::Scalar;
use sworn_math::field::ZERO;

use super::super::columns::{Columns, UnitTiles};
use super::super::constants::Element;
use super::super::joined::{Joined, STORING_WIDTH};
use super::super::round::{Round, Sums, TileList};
use super::super::stored::Stored;
use super::forms::{Leaf, LevelForms};
use super::tiles::{Group, KeyTiles, KeyTilesView, Kind};
use crate::Cuda;
use crate::runtime::{DeviceArray, Kernel, Pointer};

/// The second round keeps its forms for 64 rows of 64 items.
const MOST_WEIGHTED_BLOCK_BITS: u32 = 12;

const MODULES: [&str; 3] =
    ["sumcheck/keys/slopes.cu", "sumcheck/keys/fold.cu", "sumcheck/keys/store.cu"];
/// A kernel of each module.
type Kernels = [&'static str; 3];
const RANGES: Kernels = ["slopes_of_ranges", "fold_ranges", "store_ranges"];
const LOOKUPS: Kernels = ["slopes_of_lookups", "fold_lookups", "store_lookups"];
const PADDED: Kernels = ["slopes_of_padded", "fold_padded", "store_padded"];
const RANGE_PARENTS: Kernels =
    ["slopes_of_range_parents", "fold_range_parents", "store_range_parents"];

#[repr(C)]
struct Arguments {
    round: Round,
    tiles: KeyTilesView,
    forms: Pointer<LevelForms>,
    weights: [Element; STORING_WIDTH],
    is_first: u32,
    units: UnitTiles,
    folded: Columns,
}

/// What one launch of a round takes.
struct Part {
    group: usize,
    kernels: Kernels,
    forms: DeviceArray<LevelForms>,
}

pub struct KeyRounds {
    keys: Arc<KeyTiles>,
    parts: Vec<Part>,
    /// The level's other tiles, which `keys` holds.
    others: TileList,
    pub joined: Joined,
    /// What the kernels' h(0) has too much: μ for each weight of a unit tile.
    pub excess: Scalar,
}

impl KeyRounds {
    /// `mu` is 1/λ.
    pub fn of_leaves(
        cuda: &Cuda,
        keys: &Arc<KeyTiles>,
        [lambda, mu]: [Scalar; 2],
        tile_weights: &[Scalar],
    ) -> Result<Self> {
        let mut rounds = Self::new(keys, &keys.others);
        for (number, Group { kind, tiles, .. }) in keys.groups.iter().enumerate() {
            let kernels = match kind {
                Kind::Ranges => RANGES,
                Kind::Lookups => LOOKUPS,
                Kind::Padded => PADDED,
            };
            rounds.add(cuda, number, kernels, |leaf| {
                LevelForms::of_leaves(leaf, *kind, lambda, mu)
            })?;
            if *kind != Kind::Padded {
                let weights = tiles.iter().map(|tile| tile_weights[*tile as usize]);
                rounds.excess += mu * weights.sum::<Scalar>();
            }
        }
        Ok(rounds)
    }

    /// For the level above the leaves. None if all of it is stored.
    pub fn of_parents(cuda: &Cuda, keys: &Arc<KeyTiles>, lambda: Scalar) -> Result<Option<Self>> {
        let Some(group) = keys.groups.iter().position(|group| group.kind == Kind::Ranges) else {
            return Ok(None);
        };
        let mut rounds = Self::new(keys, &keys.with_stored_parents);
        rounds
            .add(cuda, group, RANGE_PARENTS, |leaf| LevelForms::of_range_parents(leaf, lambda))?;
        Ok(Some(rounds))
    }

    fn new(keys: &Arc<KeyTiles>, others: &DeviceArray<u32>) -> Self {
        let (keys, others) = (Arc::clone(keys), TileList::of(others));
        Self { keys, parts: Vec::new(), others, joined: Joined::default(), excess: ZERO }
    }

    fn add(
        &mut self,
        cuda: &Cuda,
        group: usize,
        kernels: Kernels,
        forms: impl Fn(&Leaf) -> LevelForms,
    ) -> Result<()> {
        let forms = cuda.to_device(&Vec::from_iter(self.keys.leaves.iter().map(forms)))?;
        self.parts.push(Part { group, kernels, forms });
        Ok(())
    }

    /// The level's other tiles, and then those of each part.
    pub fn lists(&self) -> Vec<TileList> {
        let of_part = |part: &Part| TileList::of(&self.keys.groups[part.group].on_device);
        [self.others].into_iter().chain(self.parts.iter().map(of_part)).collect()
    }

    /// `stored` has the level's other tiles, and gets these in the third round.
    ///
    /// # Safety
    /// The round must have this part's tiles, at their length after the folds so far.
    pub unsafe fn launch(
        &self,
        cuda: &Cuda,
        part: usize,
        round: Round,
        stored: Option<&Stored>,
    ) -> Result<()> {
        let Part { group, kernels, forms } = &self.parts[part];
        let (group, round) = (&self.keys.groups[*group], round.within_tiles());
        let (step, round, (folded, units)) = if self.joined.is_stored() {
            (2, round, stored.expect("the third round stores every tile").target())
        } else if round.sums == Sums::Quadratic {
            (0, round, Default::default())
        } else {
            (1, round.in_blocks_up_to(MOST_WEIGHTED_BLOCK_BITS), Default::default())
        };
        let kernel = Kernel::new(MODULES[step], kernels[step]).for_band(group.is_banded);
        let arguments = Arguments {
            round,
            tiles: self.keys.view(group),
            forms: forms.pointer(),
            weights: self.joined.weights(),
            is_first: (self.joined.width() == 1).into(),
            units,
            folded,
        };
        // SAFETY: the caller vouches for the sizes, `self` holds the keys, and the stored columns
        // have room for every tile.
        unsafe { cuda.launch(&kernel, round.grid(), &arguments) }
    }
}
