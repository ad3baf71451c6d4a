//! One sumcheck's tables, from its first round to their last entries.

use sworn_backend::{Regrouping, Result, RoundSums};
use sworn_math::Scalar;

use super::columns::Columns;
use super::constants::Element;
use super::keys::KeyRounds;
use super::round::{Round, Summation, Sums, TileList};
use super::stored::{Gathering, Stored};
use super::unstored::Unstored;
use crate::Cuda;
use crate::runtime::DeviceArray;

#[expect(clippy::large_enum_variant, reason = "few tables exist at a time")]
pub(super) enum State {
    Stored(Stored),
    Unstored(Unstored),
}

impl State {
    /// # Safety
    /// After the fold, if any, the round's tiles must be among these, and have their length.
    unsafe fn round(&mut self, cuda: &Cuda, round: Round, challenge: Option<Scalar>) -> Result<()> {
        // SAFETY: the caller vouches for the sizes.
        let folded = unsafe {
            match self {
                Self::Stored(stored) => return stored.round(cuda, round, challenge),
                Self::Unstored(unstored) => unstored.round(cuda, round, challenge)?,
            }
        };
        if let Some(folded) = folded {
            *self = Self::Stored(folded);
        }
        Ok(())
    }

    fn stored(&self) -> &Stored {
        match self {
            Self::Stored(stored) => stored,
            Self::Unstored(_) => unreachable!("tables are stored in their third round"),
        }
    }
}

pub struct Tables {
    state: State,
    /// The tiles that `state` does not have yet.
    keys: Option<KeyRounds>,
    summation: Summation,
    tile_bits: usize,
    needs_one: bool,
}

impl Tables {
    pub(super) fn new(
        cuda: &Cuda,
        state: State,
        keys: Option<KeyRounds>,
        tile_bits: usize,
        tile_weights: DeviceArray<Scalar>,
    ) -> Result<Self> {
        let summation = Summation::new(cuda, tile_weights)?;
        Ok(Self { state, keys, summation, tile_bits, needs_one: false })
    }

    /// For a sum that is not known yet: the first round gives h(1) too.
    pub(super) fn needing_one(self) -> Self {
        Self { needs_one: true, ..self }
    }

    pub(crate) fn round(
        &mut self,
        cuda: &Cuda,
        challenge: Option<Scalar>,
        point: &[Scalar],
    ) -> Result<RoundSums> {
        let wanted = if std::mem::take(&mut self.needs_one) { Sums::AtOne } else { Sums::AtZero };
        assert!(wanted == Sums::AtZero || challenge.is_none(), "a first round follows no other");
        let sums = self.sums(cuda, challenge, point, wanted)?;
        Ok(RoundSums { quadratic: sums[0], at_zero: sums[1], at_one: sums.get(2).copied() })
    }

    pub(crate) fn first_quadratic(&mut self, cuda: &Cuda, point: &[Scalar]) -> Result<Scalar> {
        self.needs_one = false;
        Ok(self.sums(cuda, None, point, Sums::Quadratic)?[0])
    }

    fn sums(
        &mut self,
        cuda: &Cuda,
        challenge: Option<Scalar>,
        point: &[Scalar],
        wanted: Sums,
    ) -> Result<Vec<Scalar>> {
        let folds = usize::from(challenge.is_some());
        assert_eq!(self.tile_bits, folds + 1 + point.len(), "the point spans the lower bits");
        self.tile_bits -= folds;
        let Self { state, keys, summation, .. } = self;
        // SAFETY: the tiles' length was checked.
        let of_keys =
            |keys: &mut KeyRounds| unsafe { keys.round(cuda, summation, challenge, point) };
        let of_keys = keys.as_mut().map_or(Ok(None), of_keys)?;
        let all = || vec![TileList::all(summation.tiles())];
        let lists = keys.as_ref().map_or_else(all, KeyRounds::lists);
        // SAFETY: the round has a weight for each tile, and the tiles' length was checked.
        let launch = |list: usize, round| unsafe {
            match keys.as_ref().zip(list.checked_sub(1)) {
                Some((keys, part)) => keys.store(cuda, part, round, state.stored()),
                None => state.round(cuda, round, challenge),
            }
        };
        // SAFETY: each of these kernels publishes its sums.
        let mut sums = unsafe { summation.run(cuda, point, wanted, &lists, launch) }?;
        match of_keys {
            Some(of_keys) => sums.iter_mut().zip(of_keys).for_each(|(sum, more)| *sum += more),
            None => *keys = None,
        }
        Ok(sums)
    }

    pub(crate) fn regroup(
        &mut self,
        cuda: &Cuda,
        challenge: Option<Scalar>,
        &Regrouping { sources, missing, tile_weights }: &Regrouping,
    ) -> Result<()> {
        let stored = self.ending(challenge);
        let exists = |tile: &u32| (*tile as usize) < self.summation.tiles();
        assert!(sources.iter().all(|tile| exists(tile) || *tile == Regrouping::NO_TILE));
        let tile_bits = (sources.len() / tile_weights.len()).ilog2() as usize;
        assert_eq!(tile_weights.len() << tile_bits, sources.len(), "new tiles have one length");

        let count = stored.columns();
        let (memory, columns) = Columns::allocate(cuda, count, tile_weights.len(), tile_bits)?;
        let on_device = cuda.to_device(sources)?;
        let gathering = Gathering {
            missing: std::array::from_fn(|column| Element(missing[column % count])),
            sources: on_device.pointer(),
            target: memory.pointer(),
            entries: sources.len() as u32,
        };
        // SAFETY: the sources were checked, and the new columns have an entry for each.
        unsafe { stored.gather(cuda, gathering, challenge) }?;
        self.summation.reweigh(cuda, tile_weights)?;
        self.state = State::Stored(Stored::new(memory, columns, count));
        self.tile_bits = tile_bits;
        Ok(())
    }

    pub(crate) fn finish(self, cuda: &Cuda, challenge: Option<Scalar>) -> Result<Vec<Vec<Scalar>>> {
        let (stored, tiles) = (self.ending(challenge), self.summation.tiles());
        let launch = |target| {
            let gathering = Gathering { target, entries: tiles as u32, ..Gathering::default() };
            // SAFETY: these are the tiles in order, and there is room for each column.
            unsafe { stored.gather(cuda, gathering, challenge) }
        };
        // SAFETY: the kernel writes every entry of its columns.
        let entries = unsafe { cuda.read_back(stored.columns() * tiles, launch) }?;
        Ok((0..stored.columns())
            .map(|column| entries[column * tiles..][..tiles].to_vec())
            .collect())
    }

    /// The tables, which the fold with `challenge`, if any, leaves with one entry a tile.
    fn ending(&self, challenge: Option<Scalar>) -> &Stored {
        assert_eq!(self.tile_bits, usize::from(challenge.is_some()), "one entry a tile is left");
        self.state.stored()
    }
}
