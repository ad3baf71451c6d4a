//! The first four rounds on a level's tiles of keys: the twin of `sumcheck/keys/store.cu`.

use std::sync::Arc;

use sworn_backend::Result;
use sworn_math::Scalar;

use super::super::columns::{Columns, UnitTiles};
use super::super::constants::{Element, FixedFactor};
use super::super::joined::Joined;
use super::super::round::{Round, Summation, TileList};
use super::super::stored::Stored;
use super::forms::Forms;
use super::gram::{CORNERS, Gram};
use super::parts::{LOOKUPS, Nodes, PADDED, Part, RANGE_PARENTS, RANGES};
use super::tiles::{KeyTiles, KeyTilesView, Kind};
use crate::Cuda;
use crate::runtime::{DeviceArray, Kernel, Pointer};

#[repr(C)]
struct Arguments {
    round: Round,
    tiles: KeyTilesView,
    forms: Pointer<Forms>,
    weights: [Element; CORNERS],
    lambda: FixedFactor,
    units: UnitTiles,
    folded: Columns,
}

pub struct KeyRounds {
    keys: Arc<KeyTiles>,
    parts: Vec<Part>,
    /// The level's other tiles, which `keys` holds.
    others: TileList,
    lambda: Scalar,
    joined: Joined,
    gram: Option<Gram>,
}

impl KeyRounds {
    /// Unit tiles need a λ that is not zero.
    pub fn of_leaves(cuda: &Cuda, keys: &Arc<KeyTiles>, lambda: Scalar) -> Result<Self> {
        let nodes = keys.groups.iter().map(|group| match group.kind {
            Kind::Ranges => RANGES,
            Kind::Lookups => LOOKUPS,
            Kind::Padded => PADDED,
        });
        Self::new(cuda, keys, nodes.enumerate(), &keys.others, lambda)
    }

    /// For the level above the leaves. None if all of it is stored.
    pub fn of_parents(cuda: &Cuda, keys: &Arc<KeyTiles>, lambda: Scalar) -> Result<Option<Self>> {
        let ranges = keys.groups.iter().position(|group| group.kind == Kind::Ranges);
        let new = |group| {
            Self::new(cuda, keys, [(group, RANGE_PARENTS)], &keys.with_stored_parents, lambda)
        };
        ranges.map(new).transpose()
    }

    fn new(
        cuda: &Cuda,
        keys: &Arc<KeyTiles>,
        groups: impl IntoIterator<Item = (usize, Nodes)>,
        others: &DeviceArray<u32>,
        lambda: Scalar,
    ) -> Result<Self> {
        let part = |(group, nodes): (usize, Nodes)| {
            let fractions = keys.leaves.iter().map(nodes.fraction);
            let (summands, forms): (Vec<_>, Vec<_>) =
                fractions.map(|own| (own.summand(lambda), own.forms(lambda))).unzip();
            Ok(Part {
                group,
                nodes,
                summands: cuda.to_device(&summands)?,
                forms: cuda.to_device(&forms)?,
            })
        };
        Ok(Self {
            keys: Arc::clone(keys),
            parts: groups.into_iter().map(part).collect::<Result<_>>()?,
            others: TileList::of(others),
            lambda,
            joined: Joined::default(),
            gram: None,
        })
    }

    /// Folds, and returns these tiles' X² coefficient and h(0). In the fourth round it returns
    /// none, and [`store`](Self::store) must sum them.
    ///
    /// # Safety
    /// The summation and the point must be of this level.
    pub unsafe fn round(
        &mut self,
        cuda: &Cuda,
        summation: &Summation,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<Option<[Scalar; 2]>> {
        self.joined.fold(challenge);
        if self.joined.width() == CORNERS {
            return Ok(None);
        }
        if self.joined.width() == 1 {
            let weights = summation.tile_weights();
            // SAFETY: the caller vouches for the sizes.
            self.gram = Some(unsafe { Gram::new(cuda, &self.keys, &self.parts, weights, point) }?);
        }
        let gram = self.gram.as_mut().expect("a first round follows no other");
        challenge.into_iter().for_each(|challenge| gram.fold(challenge));
        Ok(Some(gram.sums(point)))
    }

    /// What this round launches: the level's other tiles, and in the fourth round each part's.
    pub fn lists(&self) -> Vec<TileList> {
        let parts = self.parts.iter().filter(|_| self.joined.width() == CORNERS);
        let lists = parts.map(|part| TileList::of(&self.keys.groups[part.group].on_device));
        [self.others].into_iter().chain(lists).collect()
    }

    /// Puts a part's folded tiles among the level's others.
    ///
    /// # Safety
    /// The round must be the fourth, on this part's tiles, and `stored` of this level.
    pub unsafe fn store(
        &self,
        cuda: &Cuda,
        part: usize,
        round: Round,
        stored: &Stored,
    ) -> Result<()> {
        let Part { group, nodes, forms, .. } = &self.parts[part];
        let (group, round) = (&self.keys.groups[*group], round.within_tiles());
        let (folded, units) = stored.target();
        let arguments = Arguments {
            round,
            tiles: self.keys.view(group),
            forms: forms.pointer(),
            weights: self.joined.weights(),
            lambda: FixedFactor::new(self.lambda),
            units,
            folded,
        };
        let kernel = Kernel::new("sumcheck/keys/store.cu", nodes.store).for_band(group.is_banded);
        // SAFETY: the caller vouches for the sizes, and `self` holds the keys.
        unsafe { cuda.launch(&kernel, round.grid(), &arguments) }
    }
}
