//! Generates many texts at once. They join and leave between any two steps.
//!
//! A *step* is one pass of the model over the next row of each text that is being written, and over
//! a stretch of the prompts that wait. Integer sums do not depend on their order, and a row reads
//! only its own text, so a text has the same tokens in any company.

mod choice;
mod finished;
mod groups;
mod inputs;
mod loan;
mod lookbacks;
mod pages;
mod pass;
mod shelves;

use std::collections::VecDeque;
use std::ops::Range;

use finished::Finished;
pub use finished::Parties;
use inputs::{Part, StoreLens};
use pages::Pages;
use pass::Resident;
use shelves::{Seat, Shelves};
use sworn_backend::Algebra;
use sworn_verifier::Statement;

use crate::decoder::PROMPT_ROWS;
use crate::{Error, Prover, Result};

/// More would make a step no faster for each of them.
const MOST_TEXTS: usize = 256;

/// What a step did for one text.
#[derive(Debug)]
pub enum Progress {
    /// So many tokens of its prompt were in the cache of a finished text.
    Found(usize),
    Token(u32),
    /// The text has left the batch.
    Done(Result<Box<Statement>>),
}

struct Text {
    ticket: u64,
    statement: Statement,
    parties: Parties,
    /// For each position, its slice of the stores.
    slots: Vec<u32>,
    seat: Seat,
    /// How many of its rows the stores have.
    stored: usize,
}

impl Text {
    fn most_rows(&self) -> usize {
        self.statement.prompt_len + self.statement.max_new_tokens - 1
    }
}

pub(crate) struct Batch<B: Algebra> {
    waiting: VecDeque<Text>,
    running: Vec<Text>,
    pages: Pages,
    shelves: Shelves,
    /// A seat counts as so many slots, which take as much memory.
    seat_slots: usize,
    finished: Finished,
    resident: Resident<B>,
    /// While a proof is lent the device: the most slots that the batch may have.
    loan: Option<usize>,
    /// The stages whose weights fit, for a longest text and the bytes that are set aside.
    kept_stages: Option<([usize; 2], Range<usize>)>,
}

impl<B: Algebra> Default for Batch<B> {
    fn default() -> Self {
        let (waiting, running, pages, shelves, finished, resident) = Default::default();
        let (seat_slots, loan, kept_stages) = Default::default();
        Self { waiting, running, pages, shelves, seat_slots, finished, resident, loan, kept_stages }
    }
}

/// A running text's place in the list, and how many rows it has in this step.
type Turn = (usize, usize);

impl<B: Algebra> Batch<B> {
    /// The most slots that the running texts can come to need. None is ever short of one.
    fn promised(&self) -> usize {
        let pages: usize = self.running.iter().map(|text| Pages::whole(text.most_rows())).sum();
        pages + self.seated()
    }

    /// The slots that the seats count as.
    fn seated(&self) -> usize {
        self.seat_slots * self.shelves.seats().max(self.running.len())
    }

    /// The slots that its stores take now.
    fn held(&self) -> usize {
        self.pages.slots() + self.seated()
    }

    /// Oldest first. A text that passes the limit by itself runs alone, with no proof beside it.
    fn admit(&mut self, most_slots: usize, progress: &mut Vec<(u64, Progress)>) {
        let mut promised = self.promised();
        while let Some(text) = self.waiting.front().filter(|_| self.running.len() < MOST_TEXTS) {
            let needs_seat = self.running.len() >= self.shelves.seats();
            promised += Pages::whole(text.most_rows()) + self.seat_slots * usize::from(needs_seat);
            if promised > most_slots && (self.loan.is_some() || !self.running.is_empty()) {
                break;
            }
            let mut text = self.waiting.pop_front().expect("it is the first");
            let (_, start) = text.statement.tokens.split_last().expect("a prompt has a token");
            let found =
                text.parties.finds.and_then(|own| self.finished.take(&mut self.pages, own, start));
            if let Some(found) = found {
                (text.stored, text.slots) = found;
                progress.push((text.ticket, Progress::Found(text.stored)));
            }
            self.running.push(text);
        }
    }

    /// Those of one row come first.
    fn turns(&mut self, most_slots: usize) -> Vec<Turn> {
        // A GPU has less left over at the end of a larger product, and tiles of rows stay whole.
        let writing =
            self.running.iter().filter(|text| text.statement.tokens.len() == text.stored + 1);
        let mut room =
            if B::HAS_OWN_MEMORY { 2 * PROMPT_ROWS - writing.count() } else { PROMPT_ROWS };
        let mut turns = Vec::new();
        let most_slots = most_slots.max(self.promised()) - self.seated();
        for (place, text) in self.running.iter_mut().enumerate() {
            let mut rows = text.statement.tokens.len() - text.stored;
            if rows > 1 {
                rows = rows.min(room).min(PROMPT_ROWS);
                room -= rows;
            }
            // The stores grow to keep finished texts only up to half of their limit.
            while !self.pages.has_room(&text.slots, text.stored + rows, most_slots / 2)
                && self.finished.free_oldest(&mut self.pages)
            {}
            self.pages.extend(&mut text.slots, text.stored + rows, most_slots);
            self.shelves.extend(&mut text.seat, text.stored..text.stored + rows);
            turns.extend((rows > 0).then_some((place, rows)));
        }
        turns.sort_by_key(|(_, rows)| *rows > 1);
        turns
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

    /// Frees the stores. The running texts then go through again from their starts.
    fn evict(&mut self) {
        (self.pages, self.shelves, self.finished, self.resident) = Default::default();
        self.running
            .iter_mut()
            .for_each(|text| (text.slots, text.seat, text.stored) = Default::default());
    }

    fn remove(&mut self, place: usize) -> Statement {
        let Text { statement, parties, slots, seat, stored, .. } = self.running.remove(place);
        // A seat is of a text's end alone, and takes too much memory to keep for a later turn.
        let can_go_on = stored > 0 && seat.is_empty();
        self.shelves.free(seat);
        match parties.leaves.filter(|_| can_go_on) {
            Some(party) => {
                self.finished.keep(&mut self.pages, party, &statement.tokens[..stored], slots)
            }
            None => self.pages.free(&slots),
        }
        if self.running.is_empty() && self.finished.is_empty() {
            self.evict();
        }
        statement
    }

    pub fn join(&mut self, ticket: u64, statement: Statement, parties: Parties) {
        let (slots, seat, stored) = Default::default();
        self.waiting.push_back(Text { ticket, statement, parties, slots, seat, stored });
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

    /// For when the memory has changed.
    pub fn forget_plan(&mut self) {
        self.kept_stages = None;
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

    pub fn step(&mut self, prover: &mut Prover<B>) -> Vec<(u64, Progress)> {
        let mut progress = self.refuse_unfit(prover);
        if self.loan == Some(0) {
            return progress;
        }
        let most_slots = self.loan.unwrap_or_else(|| prover.planner().most_stored_rows());
        self.seat_slots = prover.planner().slots_of_a_seat();
        self.admit(most_slots, &mut progress);
        self.shelves.reserve(prover.program().short_horizons(), self.running.len());
        let turns = self.turns(most_slots);
        let Some(longest) = self.running.iter().map(Text::most_rows).max() else {
            return progress;
        };
        prover.recent = None;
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
}

impl<B: Algebra> Prover<B> {
    /// Adds a request to the batch. The caller has had it [admitted](crate::Key::admit), and gives
    /// each a ticket of its own.
    pub fn join(&mut self, ticket: u64, statement: Statement, parties: Parties) {
        self.batch.join(ticket, statement, parties);
    }

    /// No more progress comes for this ticket.
    pub fn leave(&mut self, ticket: u64) {
        self.batch.waiting.retain(|text| text.ticket != ticket);
        if let Some(place) = self.batch.running.iter().position(|text| text.ticket == ticket) {
            self.batch.remove(place);
            self.set_stores_aside();
        }
    }

    /// Whether no text is in the batch.
    pub fn is_idle(&self) -> bool {
        self.batch.running.is_empty() && self.batch.waiting.is_empty()
    }

    /// One step for the texts that have joined. Other work may come between two steps.
    pub fn step(&mut self) -> Vec<(u64, Progress)> {
        let mut batch = std::mem::take(&mut self.batch);
        let progress = batch.step(self);
        self.batch = batch;
        self.set_stores_aside();
        progress
    }

    pub(crate) fn set_stores_aside(&mut self) {
        self.set_aside = self.batch.held() * self.planner().stored_bytes_a_row();
    }
}
