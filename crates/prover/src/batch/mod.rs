//! Generates many texts at once. They join and leave between any two steps.
//!
//! A *step* is one pass of the model over the next row of each text that is being written, and over
//! a stretch of the prompts that wait. Integer sums do not depend on their order, and a row reads
//! only its own text, so a text has the same tokens in any company.

mod choice;
mod groups;
mod pages;
mod pass;

use std::collections::VecDeque;

use pages::Pages;
use pass::Part;
use sworn_backend::Algebra;
use sworn_verifier::{Layout, Statement};

use crate::decoder::PROMPT_ROWS;
use crate::forward::Cache;
use crate::{Earlier, Error, Prover, Result};

/// More would make a step no faster for each of them.
const MOST_TEXTS: usize = 256;

/// What a step did for one text.
#[derive(Debug)]
pub enum Progress {
    Token(u32),
    /// The text has left the batch.
    Done(Result<Box<Statement>>),
}

struct Text {
    ticket: u64,
    statement: Statement,
    /// For each position, its slice of the stores.
    slots: Vec<u32>,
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
    /// What later rows read of all running texts.
    stores: Cache<B>,
}

impl<B: Algebra> Default for Batch<B> {
    fn default() -> Self {
        let (waiting, running, pages, stores) = Default::default();
        Self { waiting, running, pages, stores }
    }
}

/// A running text's place in the list, and how many rows it has in this step.
type Turn = (usize, usize);

impl<B: Algebra> Batch<B> {
    /// The most slots that the running texts can come to need. None is ever short of one.
    fn promised(&self) -> usize {
        self.running.iter().map(|text| Pages::whole(text.most_rows())).sum()
    }

    /// Oldest first. A text that passes the limit by itself runs alone.
    fn admit(&mut self, most_slots: usize) {
        let mut promised = self.promised();
        while let Some(text) = self.waiting.front().filter(|_| self.running.len() < MOST_TEXTS) {
            promised += Pages::whole(text.most_rows());
            if promised > most_slots && !self.running.is_empty() {
                break;
            }
            self.running.extend(self.waiting.pop_front());
        }
    }

    /// Those of one row come first.
    fn turns(&mut self, most_slots: usize) -> Vec<Turn> {
        let (mut turns, mut room) = (Vec::new(), PROMPT_ROWS);
        let most_slots = most_slots.max(self.promised());
        for (place, text) in self.running.iter_mut().enumerate() {
            let mut rows = text.statement.tokens.len() - text.stored;
            if rows > 1 {
                rows = rows.min(room);
                room -= rows;
            }
            self.pages.extend(&mut text.slots, text.stored + rows, most_slots);
            turns.extend((rows > 0).then_some((place, rows)));
        }
        turns.sort_by_key(|(_, rows)| *rows > 1);
        turns
    }

    /// The next token of each text whose turn reaches its end.
    fn run(&mut self, prover: &Prover<B>, turns: &[Turn]) -> Result<Vec<(usize, Result<u32>)>> {
        let part = |&(place, rows): &Turn| {
            let Text { statement, slots, stored, .. } = &self.running[place];
            let is_last = stored + rows == statement.tokens.len();
            Part {
                tokens: &statement.tokens[*stored..][..rows],
                slots: &slots[..stored + rows],
                is_last,
            }
        };
        let parts: Vec<_> = turns.iter().map(part).collect();
        let logits = pass::logits(prover, &parts, &mut self.stores, self.pages.slots())?;
        let ending = turns.iter().zip(&parts).filter(|(_, part)| part.is_last);
        let places: Vec<_> = ending.map(|((place, _), _)| *place).collect();
        let texts: Vec<_> = places.iter().map(|place| &self.running[*place].statement).collect();
        let tokens = logits.map(|logits| choice::tokens(prover, &texts, &logits)).transpose()?;
        turns.iter().for_each(|(place, rows)| self.running[*place].stored += rows);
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
        (self.pages, self.stores) = Default::default();
        self.running.iter_mut().for_each(|text| (text.slots, text.stored) = (vec![], 0));
    }

    fn remove(&mut self, place: usize) -> Text {
        let text = self.running.remove(place);
        self.pages.free(&text.slots);
        if self.running.is_empty() {
            self.evict();
        }
        text
    }
}

impl<B: Algebra> Prover<B> {
    /// Adds a request to the batch. The caller has had it [admitted](crate::Key::admit), and gives
    /// each a ticket of its own.
    pub fn join(&mut self, ticket: u64, statement: Statement) {
        self.batch.waiting.push_back(Text { ticket, statement, slots: vec![], stored: 0 });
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
        let mut progress = self.refuse_unfit();
        let most_slots = self.most_stored_rows();
        self.batch.admit(most_slots);
        let turns = self.batch.turns(most_slots);
        let Some(longest) = self.batch.running.iter().map(Text::most_rows).max() else {
            return progress;
        };
        self.recent = None;
        self.set_stores_aside();
        let loaded = self.keep_weights(self.stages_kept_in_decoding(longest, self.stages()));

        let mut batch = std::mem::take(&mut self.batch);
        let mut outcomes = match loaded {
            Ok(()) => batch.run_or_blame(self, &turns),
            Err(failure) => vec![(batch.running.len() - 1, Err(failure))],
        };
        // From the last, so that a removal moves none that is still to come.
        outcomes.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        for (place, outcome) in outcomes {
            let Text { ticket, ref mut statement, .. } = batch.running[place];
            if let Ok(token) = outcome {
                statement.tokens.push(token);
                progress.push((ticket, Progress::Token(token)));
            }
            if outcome.is_err() || statement.stop(self.key.commitment()).is_some() {
                let whole = Box::new(batch.remove(place).statement);
                progress.push((ticket, Progress::Done(outcome.map(|_| whole))));
            }
        }
        self.batch = batch;
        self.set_stores_aside();
        progress
    }

    /// Takes out the waiting requests that the model cannot run.
    fn refuse_unfit(&mut self) -> Vec<(u64, Progress)> {
        let mut refused = Vec::new();
        self.batch.waiting.retain(|Text { ticket, statement, .. }| {
            let refusal = statement.check_request(self.key.commitment()).err();
            let refusal = refusal.map(|refusal| (*ticket, Progress::Done(Err(refusal.into()))));
            refusal.map(|refusal| refused.push(refusal)).is_none()
        });
        refused
    }

    /// A layout that fits beside the batch's stores, or else one that fits once they are freed.
    pub fn make_room(
        &mut self,
        statement: &Statement,
        earlier: Option<&Earlier>,
    ) -> Result<Layout> {
        match self.layout_after(statement, earlier) {
            Err(Error::TooLittleMemory { .. }) if self.set_aside > 0 => {
                self.batch.evict();
                self.set_stores_aside();
                self.layout_after(statement, earlier)
            }
            outcome => outcome,
        }
    }

    fn set_stores_aside(&mut self) {
        self.set_aside = self.batch.pages.slots() * self.stored_bytes_a_row();
    }
}
