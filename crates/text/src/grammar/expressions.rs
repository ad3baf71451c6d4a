//! Regular expressions over bytes, with intersection and complement, within limits on work.

use std::cell::{Cell, RefCell};

use derivre::raw::DerivCache;
use derivre::{AlphabetInfo, ExprRef, JsonQuoteOptions, RegexAst, RegexBuilder};
use indexmap::IndexSet;
use sworn_verifier::{Constraint, State};

use super::{minimal, refused};
use crate::{Error, Result};

/// The schemas that are read, each time that one is referred to.
const VISITS: usize = 1 << 14;
const BYTES_READ: usize = 1 << 24;
/// In derivre's own units.
const COST: u64 = 1 << 23;
/// States times classes of bytes, before the automaton is made minimal.
const FIRST_ENTRIES: usize = 1 << 21;
/// With these it fits a proof's header.
const STATES: usize = 1 << 14;
const ENTRIES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    Json,
    /// A string has its own quotes and no escapes, and a key needs no quotes.
    Gemma,
}

pub(super) struct Expressions {
    builder: RefCell<RegexBuilder>,
    visits: Cell<usize>,
    bytes_read: Cell<usize>,
    pub notation: Cell<Notation>,
}

impl Default for Expressions {
    fn default() -> Self {
        Self {
            builder: RegexBuilder::new().into(),
            visits: Cell::new(0),
            bytes_read: Cell::new(0),
            notation: Cell::new(Notation::Json),
        }
    }
}

impl Expressions {
    /// Counts one step of the work, and fails past the limits.
    pub fn visit(&self) -> Result<()> {
        self.visits.set(self.visits.get() + 1);
        let is_within =
            self.visits.get() <= VISITS && self.builder.borrow().exprset().cost() <= COST;
        is_within.then_some(()).ok_or_else(too_large)
    }

    /// The same for a step that reads so many bytes of keywords.
    pub fn read(&self, bytes: usize) -> Result<()> {
        self.bytes_read.set(self.bytes_read.get().saturating_add(bytes));
        if self.bytes_read.get() <= BYTES_READ { self.visit() } else { Err(too_large()) }
    }

    fn make(&self, node: RegexAst) -> ExprRef {
        self.builder.borrow_mut().mk(&node).expect("only a requester's pattern can be malformed")
    }

    /// One of Sworn's own patterns.
    pub fn fixed(&self, pattern: &str) -> ExprRef {
        self.make(RegexAst::Regex(pattern.into()))
    }

    /// The texts in which a stranger's pattern is found, if it is one.
    pub fn search(&self, pattern: &str) -> Option<ExprRef> {
        self.builder.borrow_mut().mk(&RegexAst::SearchRegex(pattern.into())).ok()
    }

    pub fn literal(&self, text: &str) -> ExprRef {
        self.make(RegexAst::Literal(text.into()))
    }

    pub fn concat(&self, parts: &[ExprRef]) -> ExprRef {
        self.make(RegexAst::Concat(nodes(parts)))
    }

    pub fn or(&self, parts: &[ExprRef]) -> ExprRef {
        self.make(RegexAst::Or(nodes(parts)))
    }

    pub fn and(&self, parts: &[ExprRef]) -> ExprRef {
        self.make(RegexAst::And(nodes(parts)))
    }

    pub fn not(&self, part: ExprRef) -> ExprRef {
        self.make(RegexAst::Not(RegexAst::ExprRef(part).into()))
    }

    /// A `most` of `u32::MAX` is no limit.
    pub fn repeat(&self, part: ExprRef, least: u32, most: u32) -> ExprRef {
        match least <= most {
            true => self.make(RegexAst::Repeat(RegexAst::ExprRef(part).into(), least, most)),
            false => ExprRef::NO_MATCH,
        }
    }

    pub fn optional(&self, part: ExprRef) -> ExprRef {
        self.or(&[ExprRef::EMPTY_STRING, part])
    }

    /// So many items, with a separator between each two.
    pub fn list(&self, item: ExprRef, separator: ExprRef, least: u32, most: u32) -> ExprRef {
        let more = self.concat(&[separator, item]);
        let some = match most {
            0 => ExprRef::NO_MATCH,
            _ => self.concat(&[item, self.repeat(more, least.saturating_sub(1), fewer(most, 1))]),
        };
        if least == 0 { self.optional(some) } else { some }
    }

    pub fn between(&self, open: &str, inner: ExprRef, close: &str) -> ExprRef {
        self.concat(&[self.literal(open), inner, self.literal(close)])
    }

    pub fn any_text(&self) -> ExprRef {
        self.fixed("(?s:.*)")
    }

    pub fn containing(&self, marker: &str) -> ExprRef {
        self.concat(&[self.any_text(), self.literal(marker), self.any_text()])
    }

    /// After any white space.
    pub fn starting(&self, marker: &str) -> ExprRef {
        self.concat(&[self.fixed("[ \t\n\r]*"), self.literal(marker), self.any_text()])
    }

    /// The same texts within a JSON string, each in just one spelling, so that a complement of them
    /// is exact. That leaves out the control characters with no short escape.
    pub fn escaped_for_json(&self, texts: ExprRef) -> ExprRef {
        let options = JsonQuoteOptions::no_unicode_raw();
        self.make(RegexAst::JsonQuote(RegexAst::ExprRef(texts).into(), options))
    }

    /// None if the expression matches nothing. A state is a derivative (Brzozowski 1964).
    pub fn automaton(&self, whole: ExprRef) -> Result<Option<Constraint>> {
        let own = self.builder.borrow().exprset().clone();
        let (alphabet, mut set, start) = AlphabetInfo::from_exprset(own, &[whole]);
        let (mut known, mut cache) = (IndexSet::from([start[0]]), DerivCache::new());
        let (classes, mut states) =
            (Vec::from_iter((0..=u8::MAX).map(|byte| alphabet.map(byte))), Vec::new());
        // Any byte of a class stands for it.
        let mut bytes = vec![0; alphabet.len()];
        classes.iter().zip(0..=u8::MAX).for_each(|(class, byte)| bytes[*class] = byte);
        while let Some(&from) = known.get_index(states.len()) {
            let step = |byte: &u8| {
                let to = cache.derivative(&mut set, from, *byte);
                let is_within = set.cost() <= COST && known.len() * alphabet.len() <= FIRST_ENTRIES;
                let next = (to != ExprRef::NO_MATCH).then(|| known.insert_full(to).0 as u32);
                is_within.then_some(next).ok_or_else(too_large)
            };
            let next = bytes.iter().map(step).collect::<Result<_>>()?;
            states.push(State { accepts: set.is_nullable(from), next });
        }
        match minimal::canonical(&classes, states) {
            Some(least)
                if least.states().len() > STATES.min(ENTRIES / least.states()[0].next.len()) =>
            {
                Err(too_large())
            }
            least => Ok(least),
        }
    }
}

/// A limit on a count, once so many are spent.
pub(super) fn fewer(most: u32, spent: u32) -> u32 {
    if most == u32::MAX { most } else { most - spent }
}

/// With no exponent, and no zero at the end of a fraction.
pub(super) fn decimal(number: &serde_json::Number) -> String {
    // Adding zero takes the sign from −0.
    let float = || (number.as_f64().unwrap_or_default() + 0.0).to_string();
    number.as_i128().map_or_else(float, |whole| whole.to_string())
}

fn nodes(parts: &[ExprRef]) -> Vec<RegexAst> {
    parts.iter().copied().map(RegexAst::ExprRef).collect()
}

fn too_large() -> Error {
    refused(format!(
        "it is too large for an automaton of {STATES} states; drop a large `maxLength` or \
         `maxItems`, give a type to values that have none, or use fewer properties"
    ))
}
