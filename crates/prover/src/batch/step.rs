//! One step: admits texts, runs their rows, and gives each its token or its failure.

use sworn_backend::Algebra;

use super::inputs::StoreLens;
use super::part::Part;
use super::room::Turn;
use super::{Batch, Progress, Text, choice};
use crate::{Error, Prover, Result};

impl<B: Algebra> Batch<B> {
    pub fn step(&mut self, prover: &mut Prover<B>) -> Vec<(u64, Progress)> {
        let mut progress = self.refuse_unfit(prover);
        if self.loan == Some(0) {
            return progress;
        }
        let most_slots = self.loan.unwrap_or_else(|| prover.planner().most_stored_rows());
        self.seat_slots = prover.planner().slots_of_a_seat();
        self.admit(most_slots, &mut progress);
        let horizons = self.short_horizons.get_or_insert_with(|| prover.program().short_horizons());
        self.shelves.reserve(horizons.iter().copied(), self.running.len());
        let turns = self.turns(most_slots);
        let Some(longest) = self.running.iter().map(Text::most_rows).max() else {
            return progress;
        };
        prover.recent.decoder = None;
        let mut outcomes = match self.keep_weights(prover, longest) {
            Ok(()) => self.run_or_blame(prover, &turns),
            Err(failure) => vec![(self.running.len() - 1, Err(failure))],
        };
        // From the last, so that a removal moves none that is still to come.
        outcomes.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        for (place, outcome) in outcomes {
            let Text { ticket, ref mut statement, .. } = self.running[place];
            if let Ok(token) = outcome {
                statement.tokens.push(token);
                progress.push((ticket, Progress::Token(token)));
            }
            if outcome.is_err() || statement.stop(prover.key.commitment()).is_some() {
                let whole = Box::new(self.remove(place));
                progress.push((ticket, Progress::Done(outcome.map(|_| whole))));
            }
        }
        progress
    }

    /// The next token of each text whose turn reaches its end.
    fn run(&mut self, prover: &Prover<B>, turns: &[Turn]) -> Result<Vec<(usize, Result<u32>)>> {
        let part = |&(place, rows): &Turn| {
            let Text { statement, slots, seat, stored, .. } = &self.running[place];
            let is_last = stored + rows == statement.tokens.len();
            Part {
                tokens: &statement.tokens[*stored..][..rows],
                slots: &slots[..stored + rows],
                seat,
                is_last,
            }
        };
        let parts: Vec<_> = turns.iter().map(part).collect();
        let ending = turns.iter().zip(&parts).filter(|(_, part)| part.is_last);
        let places: Vec<_> = ending.map(|((place, _), _)| *place).collect();
        let texts: Vec<_> = places.iter().map(|place| &self.running[*place].statement).collect();
        let lens = StoreLens { of_text: self.pages.slots(), short: self.shelves.lens() };
        let pass = || self.resident.logits(prover, &parts, &lens);
        let (circumstances, logits) = choice::circumstances_during(&prover.key, &texts, pass);
        let choose = |logits| choice::tokens(prover, &texts, circumstances, &logits);
        let tokens = logits?.map(choose).transpose()?;
        prover.check_ranges()?;
        for &(place, rows) in turns {
            let Text { seat, stored, .. } = &mut self.running[place];
            self.shelves.advance(seat, *stored..*stored + rows);
            *stored += rows;
        }
        Ok(places.into_iter().zip(tokens.unwrap_or_default()).collect())
    }

    /// The same, with each failure given to one text.
    fn run_or_blame(&mut self, prover: &Prover<B>, turns: &[Turn]) -> Vec<(usize, Result<u32>)> {
        match (self.run(prover, turns), turns) {
            (Ok(tokens), _) => tokens,
            (Err(fault @ Error::OutOfRange { .. }), [(place, _)]) => vec![(*place, Err(fault))],
            // A device says which tensor left its range, and not which row. The others' rows are
            // right, and running them again writes the same.
            (Err(Error::OutOfRange { .. }), _) => {
                let (first, second) = turns.split_at(turns.len() / 2);
                let mut tokens = self.run_or_blame(prover, first);
                if self.pages.slots() > 0 {
                    tokens.extend(self.run_or_blame(prover, second));
                }
                tokens
            }
            // A store may be lost. If memory ran out, the others have more without the newest.
            (Err(failure), _) => {
                self.evict();
                let newest = turns.iter().map(|(place, _)| *place).fold(0, usize::max);
                vec![(newest, Err(failure))]
            }
        }
    }

    /// Takes out the waiting requests that the model cannot run.
    fn refuse_unfit(&mut self, prover: &Prover<B>) -> Vec<(u64, Progress)> {
        let mut refused = Vec::new();
        self.waiting.retain(|Text { ticket, statement, .. }| {
            let refusal = statement.check_request(prover.key.commitment()).err();
            let refusal = refusal.map(|refusal| (*ticket, Progress::Done(Err(refusal.into()))));
            refusal.map(|refusal| refused.push(refusal)).is_none()
        });
        refused
    }

    fn keep_weights(&mut self, prover: &mut Prover<B>, longest: usize) -> Result<()> {
        // A batch beside the prover's own counts too.
        let (others, own) = (prover.batch.held(), self.held());
        prover.set_aside = (others + own) * prover.planner().stored_bytes_a_row();
        let demand = [longest, prover.set_aside];
        self.kept_stages.take_if(|(known, _)| *known != demand);
        let fitting = || prover.planner().stages_kept_in_decoding(longest, prover.stages());
        let (_, stages) = self.kept_stages.get_or_insert_with(|| (demand, fitting()));
        prover.keep_weights(stages.clone())
    }
}
