//! A table of tiles, and the rounds on it.

use ark_ff::Field;
use bytemuck::Zeroable;
use sworn_backend::{Error, Result, RoundSums};
use sworn_math::Scalar;
use sworn_math::field::{ONE, ZERO};

use super::Source;
use super::round::{Round, Wanted};
use super::rows::{AHEAD, MOST_FOLDS, Row, Update, shrink};
use crate::field::{Constant, Residue};
use crate::parallel;
use crate::pool::{Block, Pool};
use crate::simd::Lanes;

/// In entries of all columns.
const SHORT_TILE: usize = 256;

pub enum Rows<L: Lanes, const C: usize> {
    Unmade(Box<dyn Source<L, C>>),
    /// Each group has an equal share, which starts with its rows.
    Stored(Block<Row<L, C>>),
}

pub struct Table<L: Lanes, const C: usize> {
    pool: Pool,
    rows: Rows<L, C>,
    /// The rows that a tile has left.
    len: usize,
    /// For each group.
    weights: Vec<Residue<L>>,
    /// What entries lack of their value: the product of 1 − r over the folds.
    scale: Scalar,
    /// Since the entries were last small.
    folds: usize,
    /// A level's, until it is applied to stored rows.
    pub lambda: Option<Scalar>,
}

impl<L: Lanes, const C: usize> Table<L, C> {
    /// There is a weight for each tile, in the order of the lanes.
    pub fn new(pool: &Pool, rows: Rows<L, C>, len: usize, weights: &[Scalar]) -> Self {
        let gather = |own: &[Scalar]| Residue::gather(own.iter().copied().map(Residue::of));
        let weights = weights.chunks(L::WIDTH).map(gather).collect();
        Self { pool: pool.clone(), rows, len, weights, scale: ONE, folds: 0, lambda: None }
    }

    /// The sums of what the residues stand for. Those that are not wanted are zero or `None`.
    pub fn round(
        &mut self,
        challenge: Option<Scalar>,
        point: &[Scalar],
        wanted: Wanted,
    ) -> Result<RoundSums> {
        let half = 1 << point.len();
        let folded = match (&self.rows, challenge) {
            (Rows::Unmade(source), Some(challenge)) => source.folded(challenge),
            _ => None,
        };
        let update = self.update(challenge.filter(|_| folded.is_none()))?;

        let mut made = None;
        let (source, stored, stored_parts) = match &mut self.rows {
            Rows::Stored(stored) => (None, &mut stored[..], self.len / half),
            Rows::Unmade(source) if challenge.is_some() => {
                let stored = made.insert(self.pool.take(self.weights.len() * 2 * half)?);
                (Some(folded.as_deref().unwrap_or(&**source)), &mut stored[..], 2)
            }
            Rows::Unmade(source) => (Some(&**source), &mut [][..], 0),
        };
        let round = Round::new(source, update, point, &self.weights, wanted);
        let [quadratic, at_zero, at_one] =
            round.run(stored, stored_parts).map(|sum| sum * self.scale.square());

        self.len = 2 * half;
        if let Some(made) = made {
            self.rows = Rows::Stored(made);
        }
        if matches!(self.rows, Rows::Stored(_)) && wanted != Wanted::Nowhere {
            self.lambda = None;
        }
        Ok(RoundSums {
            at_zero,
            at_one: (wanted == Wanted::AtZeroAndOne).then_some(at_one),
            quadratic,
        })
    }

    /// For each column, what each lane's last entry stands for, times `scale`.
    pub fn finish(mut self, challenge: Option<Scalar>, scale: Scalar) -> Result<[Vec<Scalar>; C]> {
        let (update, groups) = (self.update(challenge)?, self.weights.len());
        let scale = scale * self.scale;
        let mut columns = std::array::from_fn(|_| vec![ZERO; groups * L::WIDTH]);
        let mut chunks = columns.each_mut().map(|column| column.chunks_mut(L::WIDTH));
        let tasks = (0..groups).map(|group| {
            (group, chunks.each_mut().map(|own| own.next().expect("each group has a chunk")))
        });
        let workers = parallel::workers_for(groups * 4 * C * L::PRODUCT_NANOS);
        parallel::for_each(workers, tasks, |(group, ends)| {
            let mut rows = [[Residue::zeroed(); C]; 2];
            match &self.rows {
                Rows::Unmade(source) => source.fill(group, 0, &mut rows[..self.len]),
                Rows::Stored(stored) => {
                    let own = &stored[group * (stored.len() / groups)..];
                    rows[..self.len].copy_from_slice(&own[..self.len]);
                }
            }
            // Rows are updated two at a time.
            let ([mut row, mut spare], upper) = ([rows[0]; 2], &rows[1..]);
            L::run(
                #[inline(always)]
                || update.apply([&mut row, &mut spare], [upper; 2], 0),
            );
            row.iter().zip(ends).for_each(|(entry, ends)| entry.export(&scale, ends));
        });
        Ok(columns)
    }

    /// Readies the table for a fold with r, and returns r/(1 − r).
    fn start_fold(&mut self, challenge: Scalar) -> Result<Scalar> {
        let rest = ONE - challenge;
        let inverse = rest.inverse().ok_or_else(|| Error::Device("a challenge is one".into()))?;
        if let (Rows::Stored(rows), MOST_FOLDS) = (&mut self.rows, self.folds) {
            let (groups, len) = (self.weights.len(), self.len);
            let share = (rows.len() / groups.max(1)).max(1);
            let workers = parallel::workers_for(groups * len * C * L::PRODUCT_NANOS);
            parallel::for_each(workers, rows.chunks_mut(share), |own| {
                shrink(own[..len].as_flattened_mut());
            });
            self.folds = 0;
        }
        (self.scale, self.folds) = (self.scale * rest, self.folds + 1);
        Ok(challenge * inverse)
    }

    fn update(&mut self, challenge: Option<Scalar>) -> Result<Update<L>> {
        let challenge = challenge.map(|own| self.start_fold(own)).transpose()?;
        // A short tile is over too soon to ask for its own rows, so it asks for the next group's.
        let ahead = match &self.rows {
            Rows::Stored(rows) if self.len * C <= SHORT_TILE => {
                size_of_val(&**rows) / self.weights.len().max(1)
            }
            Rows::Stored(_) => AHEAD,
            // Rows are made a grain at a time, before they are summed.
            Rows::Unmade(source) => source.grain() * size_of::<Row<L, C>>(),
        };
        let [challenge, lambda] = [challenge, self.lambda].map(|own| own.map(Constant::new));
        Ok(Update { challenge, lambda, ahead })
    }
}
