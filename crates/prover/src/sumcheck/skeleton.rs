//! The part of a binary tree that lies above the tiles which exist.

use std::sync::Arc;

use sworn_backend::{Regrouping, TileWeights};
use sworn_math::Scalar;

/// The host takes a round on this many tiles in about the time of a round trip to a GPU.
const HOST_TILES: usize = 128;
/// Groups have at most this many positions for each tile.
const MOST_SPARSITY: usize = 16;

/// Which children a node has, and where the first of them is in the level below.
#[derive(Clone, Copy)]
pub(super) struct Children {
    first: usize,
    exist: [bool; 2],
}

impl Children {
    pub fn of<T: Copy>(self, level: &[T], missing: T) -> [T; 2] {
        let [lower, upper] = self.exist;
        let child = |exists, at| if exists { level[at] } else { missing };
        [child(lower, self.first), child(upper, self.first + usize::from(lower))]
    }
}

/// eq(z, place) over the bits that a level has.
pub(super) struct Weights {
    pub nodes: Vec<Scalar>,
    /// The sum over the places with no node.
    pub missing: Scalar,
}

/// The tiles under each node of one level, as the positions of a larger tile.
pub(super) struct Groups {
    pub bits: usize,
    pub sources: Vec<u32>,
}

impl Groups {
    fn new(places: &[usize], levels: &[Arc<[Children]>]) -> Option<Self> {
        let mut nodes = places.len();
        let worthwhile = levels.iter().zip(1..).take_while(|(level, bits)| {
            std::mem::replace(&mut nodes, level.len()) > HOST_TILES
                && level.len() << bits <= MOST_SPARSITY * places.len()
        });
        let (level, bits) = worthwhile.last()?;
        let mut sources = vec![Regrouping::NO_TILE; level.len() << bits];
        let groups = places.chunk_by(|a, b| a >> bits == b >> bits).enumerate();
        let slots = groups.flat_map(|(group, places)| {
            // Rounds take a place's lowest bit first, and a position's highest.
            let position = move |place: &usize| place.reverse_bits() >> (usize::BITS - bits);
            places.iter().map(move |place| (group << bits) + position(place))
        });
        slots.zip(0..).for_each(|(slot, tile)| sources[slot] = tile);
        Some(Self { bits: bits as usize, sources })
    }
}

#[derive(Clone)]
pub(crate) struct Skeleton {
    /// From the tiles' parents up to the root.
    levels: Vec<Arc<[Children]>>,
    /// Those of the tiles, and then of each level's nodes.
    places: Vec<Arc<[usize]>>,
    groups: Option<Arc<Groups>>,
}

impl Skeleton {
    /// The tiles' places rise, and are under 2^`variables`.
    pub fn new(tiles: Vec<usize>, variables: usize) -> Self {
        let (mut levels, mut places) = (Vec::new(), vec![Arc::<[_]>::from(tiles)]);
        for height in 0..variables {
            let mut first = 0;
            let families = places[height].chunk_by(|a, b| a / 2 == b / 2).map(|family| {
                let exist = [family[0] % 2 == 0, family[family.len() - 1] % 2 == 1];
                first += family.len();
                (Children { first: first - family.len(), exist }, family[0] / 2)
            });
            let (level, above): (Vec<_>, Vec<_>) = families.unzip();
            levels.push(level.into());
            places.push(above.into());
        }
        Self { levels, places, groups: None }.with_groups()
    }

    pub(super) fn with_groups(self) -> Self {
        Self { groups: Groups::new(&self.places[0], &self.levels).map(Arc::new), ..self }
    }

    pub(super) fn tile_weights(&self, z: &[Scalar]) -> TileWeights {
        TileWeights::of_places(Arc::clone(&self.places[0]), z)
    }

    pub(super) fn groups(&self) -> Option<&Groups> {
        self.groups.as_deref()
    }

    pub(super) fn levels(&self) -> &[Arc<[Children]>] {
        &self.levels
    }

    /// Without its lowest levels, and with no groups.
    pub(super) fn above(&self, levels: usize) -> Self {
        let places = self.places[levels..].to_vec();
        Self { levels: self.levels[levels..].to_vec(), places, groups: None }
    }

    /// `weights` has those of the root and of some levels under it. Adds the next, down to the level
    /// that is `height` above the tiles.
    pub(super) fn extend_weights(&self, weights: &mut Vec<Weights>, z: &[Scalar], height: usize) {
        let between = height..self.levels.len() + 1 - weights.len();
        for (level, z) in self.levels[between.clone()].iter().zip(&z[between]).rev() {
            let above = &weights[weights.len() - 1];
            let (mut nodes, mut missing) = (Vec::with_capacity(2 * level.len()), above.missing);
            for (children, weight) in level.iter().zip(&above.nodes) {
                let upper = *weight * z;
                for (weight, exists) in [*weight - upper, upper].into_iter().zip(children.exist) {
                    if exists { nodes.push(weight) } else { missing += weight }
                }
            }
            weights.push(Weights { nodes, missing });
        }
    }
}
