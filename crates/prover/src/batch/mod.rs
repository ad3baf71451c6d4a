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
mod part;
mod pass;
mod room;
mod shelves;
mod step;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use finished::Finished;
pub use finished::Parties;
use pages::Pages;
use pass::Resident;
use shelves::{Seat, Shelves};
use sworn_backend::Algebra;
use sworn_program::Horizon;
use sworn_verifier::Statement;

use crate::{Prover, Result};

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
    /// The program's, from the first step on.
    short_horizons: Option<BTreeSet<Horizon>>,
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
        Self {
            waiting: VecDeque::new(),
            running: Vec::new(),
            pages: Pages::default(),
            shelves: Shelves::default(),
            short_horizons: None,
            seat_slots: 0,
            finished: Finished::default(),
            resident: Resident::default(),
            loan: None,
            kept_stages: None,
        }
    }
}

impl<B: Algebra> Batch<B> {
    pub fn join(&mut self, ticket: u64, statement: Statement, parties: Parties) {
        let (slots, seat, stored) = Default::default();
        self.waiting.push_back(Text { ticket, statement, parties, slots, seat, stored });
    }

    /// For when the memory has changed.
    pub fn forget_plan(&mut self) {
        self.kept_stages = None;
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
