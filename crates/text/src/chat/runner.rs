//! Runs a compiled template on one chat after another, within one budget.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use minijinja::machinery::{self, Instructions};
use minijinja::{AutoEscape, ErrorKind};

use super::environment::{self, FUEL};
use super::{Message, Variables, explain, meter};
use crate::Result;

/// What the instructions of one run may pay together.
const WORK: u64 = 1 << 29;
/// What all runs may, with their fuel.
const TOTAL_WORK: u64 = 2 * WORK;
const WORK_OF_FUEL: u64 = 32;

pub(super) struct Runner<'a> {
    program: Instructions<'a>,
    pub variables: &'a Variables,
    work_left: u64,
}

impl<'a> Runner<'a> {
    /// The program must be metered.
    pub fn new(program: Instructions<'a>, variables: &'a Variables) -> Self {
        Self { program, variables, work_left: TOTAL_WORK }
    }

    pub fn run(&mut self, messages: &[Message]) -> Result<String> {
        self.run_with(messages, self.variables)
    }

    pub fn run_with(&mut self, messages: &[Message], variables: &Variables) -> Result<String> {
        self.require_work()?;
        let mut environment = environment::new();
        let paid = meter::install(&mut environment, WORK.min(self.work_left));
        let (mut text, blocks) = (String::new(), BTreeMap::new());
        let output = &mut machinery::make_string_output(&mut text);
        let outcome = machinery::eval(
            &environment,
            &self.program,
            variables.with(messages),
            &blocks,
            output,
            AutoEscape::None,
        );
        // A run that fails does not say how much fuel it took.
        let levels = outcome.as_ref().ok().and_then(|(_, state)| state.fuel_levels());
        let work =
            paid.load(Ordering::Relaxed) + WORK_OF_FUEL * levels.map_or(FUEL, |(used, _)| used);
        self.work_left = self.work_left.saturating_sub(work);
        outcome.map_err(explain)?;
        Ok(text)
    }

    /// Fails once the budget is spent.
    pub fn require_work(&self) -> Result<()> {
        if self.work_left == 0 { Err(explain(ErrorKind::OutOfFuel.into())) } else { Ok(()) }
    }
}
