//! Makes states of a pattern's text.
//!
//! transformers reads a pattern with Oniguruma, and regex-syntax parses it here. So only the forms
//! that mean the same to both are taken. The states come from the syntax tree as it is written,
//! since regex-syntax's simpler tree joins the starts of alternatives, which changes their order.

use std::collections::BTreeMap;

use regex_syntax::ast::{
    self, Ast, ClassPerlKind, ClassSet, ClassSetItem, ClassUnicodeKind, GroupKind, HexLiteralKind,
    LiteralKind, RepetitionKind, RepetitionRange, Span,
};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::{END, State, StateId, States};
use crate::tokenizer::refused;
use crate::{Error, Result};

const DEPTH: u32 = 32;
/// In a list of states, it stands for whatever follows the part that is being built.
const ONWARD: StateId = StateId::MAX;
/// No letters of these fold to one character together, as `ss` does in Oniguruma alone.
const CASELESS: [&str; 2] = ["(?i:'s|'t|'re|'ve|'m|'ll|'d)", "(?i:[sdmt]|ll|ve|re)"];

pub(super) struct Builder<'a> {
    states: Vec<State>,
    source: &'a str,
    is_caseless: bool,
    /// By their offsets, since a counted repetition reads one many times.
    classes: BTreeMap<usize, ClassUnicode>,
}

impl<'a> Builder<'a> {
    pub fn new() -> Self {
        let end = State { characters: ClassUnicode::empty(), next: vec![] };
        Self { states: vec![end], source: "", is_caseless: false, classes: BTreeMap::new() }
    }

    /// The states that a match of this pattern can start with.
    pub fn add(&mut self, source: &'a str) -> Result<Vec<StateId>> {
        let tree = ast::parse::ParserBuilder::new().nest_limit(DEPTH).build().parse(source);
        let tree = tree.map_err(|error| unsupported(error.span()))?;
        (self.source, self.classes) = (source, BTreeMap::new());
        self.filled(&tree, &[END])
    }

    pub fn finish(self) -> Vec<State> {
        self.states
    }

    /// Adds a part's states, and gives those that it starts with.
    fn part(&mut self, tree: &Ast) -> Result<Vec<StateId>> {
        match tree {
            Ast::Empty(_) => Ok(vec![ONWARD]),
            Ast::Concat(parts) => parts
                .asts
                .iter()
                .rev()
                .try_fold(vec![ONWARD], |next, part| self.before(part, &next)),
            Ast::Alternation(parts) => {
                let each = parts.asts.iter().map(|part| self.part(part));
                Ok(distinct(each.collect::<Result<Vec<_>>>()?.concat()))
            }
            Ast::Group(group) => match &group.kind {
                GroupKind::CaptureIndex(_) => self.part(&group.ast),
                GroupKind::NonCapturing(flags) if flags.items.is_empty() => self.part(&group.ast),
                _ if CASELESS.contains(&self.text(&group.span)) => {
                    self.is_caseless = true;
                    let first = self.part(&group.ast);
                    self.is_caseless = false;
                    first
                }
                _ => Err(unsupported(&group.span)),
            },
            Ast::Repetition(repetition) => self.repetition(repetition),
            single => {
                if self.states.len() == States::BITS as usize {
                    return Err(problem("has more than 127 characters and classes"));
                }
                let characters = self.class(single).ok_or_else(|| unsupported(single.span()))?;
                self.states.push(State { characters, next: vec![ONWARD] });
                Ok(vec![(self.states.len() - 1) as StateId])
            }
        }
    }

    /// The same for a part that these states follow.
    fn before(&mut self, tree: &Ast, next: &[StateId]) -> Result<Vec<StateId>> {
        let own = self.states.len();
        let first = self.part(tree)?;
        self.link(own, next);
        Ok(linked(&first, next))
    }

    /// The same for one that may not be empty: engines differ on what an empty match leads to.
    fn filled(&mut self, tree: &Ast, next: &[StateId]) -> Result<Vec<StateId>> {
        let own = self.states.len();
        let first = self.part(tree)?;
        self.link(own, next);
        match first.contains(&ONWARD) {
            true => Err(problem("matches or repeats an empty text")),
            false => Ok(first),
        }
    }

    /// Makes `next` follow the part whose states are the last, from `own` on.
    fn link(&mut self, own: usize, next: &[StateId]) {
        self.states[own..].iter_mut().for_each(|state| state.next = linked(&state.next, next));
    }

    fn repetition(&mut self, repetition: &ast::Repetition) -> Result<Vec<StateId>> {
        let ast::Repetition { op, greedy, ast: tree, .. } = repetition;
        let (mut least, most) = match op.kind {
            RepetitionKind::ZeroOrOne => (0, Some(1)),
            RepetitionKind::ZeroOrMore => (0, None),
            RepetitionKind::OneOrMore => (1, None),
            RepetitionKind::Range(RepetitionRange::Exactly(count)) => (count, Some(count)),
            RepetitionKind::Range(RepetitionRange::AtLeast(least)) => (least, None),
            RepetitionKind::Range(RepetitionRange::Bounded(least, most)) => (least, Some(most)),
        };
        // To Oniguruma `a++` is possessive, `a{2}?` is optional and `a{ 2 }` is a text.
        let is_shared = !matches!(**tree, Ast::Repetition(_))
            && (*greedy || most != Some(least))
            && !self.text(&op.span).contains(char::is_whitespace);
        if !is_shared || most == Some(0) {
            return Err(unsupported(&op.span));
        }
        let optional = |first: &[StateId]| match greedy {
            true => [first, &[ONWARD]].concat(),
            false => [&[ONWARD], first].concat(),
        };
        // It is built from its end: what may come, and then what must. Each copy adds a state.
        let mut first = vec![ONWARD];
        if let Some(most) = most {
            for _ in least..most {
                first = optional(&self.filled(tree, &first)?);
            }
        } else {
            let own = self.states.len();
            let again = self.filled(tree, &first)?;
            self.link(own, &optional(&again));
            first = if least == 0 { optional(&again) } else { again };
            least = least.saturating_sub(1);
        }
        (0..least).try_fold(first, |next, _| self.filled(tree, &next))
    }

    /// None unless it takes one character, and the same ones in Oniguruma.
    fn class(&mut self, tree: &Ast) -> Option<ClassUnicode> {
        let offset = tree.span().start.offset;
        if let Some(known) = self.classes.get(&offset) {
            return Some(known.clone());
        }
        let is_shared = match tree {
            Ast::Dot(_) => true,
            Ast::Literal(literal) => is_shared_literal(literal),
            Ast::ClassPerl(class) => class.kind != ClassPerlKind::Word,
            Ast::ClassUnicode(class) => is_shared_property(class),
            Ast::ClassBracketed(class) => is_shared_set(&class.kind),
            _ => false,
        };
        let mut translator = TranslatorBuilder::new().case_insensitive(self.is_caseless).build();
        let simple = is_shared.then(|| translator.translate(self.source, tree))?.ok()?;
        let class = match simple.into_kind() {
            HirKind::Class(Class::Unicode(class)) => class,
            HirKind::Literal(bytes) => {
                let characters = str::from_utf8(&bytes.0).ok()?.chars();
                ClassUnicode::new(characters.map(|one| ClassUnicodeRange::new(one, one)))
            }
            _ => return None,
        };
        Some(self.classes.entry(offset).or_insert(class).clone())
    }

    fn text(&self, span: &Span) -> &'a str {
        &self.source[span.start.offset..span.end.offset]
    }
}

/// To Oniguruma `\xE9` is a byte.
fn is_shared_literal(literal: &ast::Literal) -> bool {
    use {HexLiteralKind::*, LiteralKind::*};
    match literal.kind {
        Verbatim | Meta | Superfluous | Special(_) | HexBrace(X) | HexFixed(UnicodeShort) => true,
        HexFixed(X) => literal.c.is_ascii(),
        _ => false,
    }
}

/// A general category by its short name, or a script.
fn is_shared_property(class: &ast::ClassUnicode) -> bool {
    let ClassUnicodeKind::Named(name) = &class.kind else { return false };
    let property = if name.len() <= 2 { "gc" } else { "sc" };
    regex_syntax::parse(&format!(r"\p{{{property}={name}}}")).is_ok()
}

fn is_shared_set(set: &ClassSet) -> bool {
    matches!(set, ClassSet::Item(item) if is_shared_item(item))
}

fn is_shared_item(item: &ClassSetItem) -> bool {
    match item {
        ClassSetItem::Literal(literal) => is_shared_literal(literal),
        ClassSetItem::Range(range) => [&range.start, &range.end].into_iter().all(is_shared_literal),
        ClassSetItem::Perl(class) => class.kind != ClassPerlKind::Word,
        ClassSetItem::Unicode(class) => is_shared_property(class),
        ClassSetItem::Bracketed(class) => is_shared_set(&class.kind),
        ClassSetItem::Union(union) => union.items.iter().all(is_shared_item),
        ClassSetItem::Empty(_) | ClassSetItem::Ascii(_) => false,
    }
}

/// With `next` in the place of [`ONWARD`].
fn linked(ids: &[StateId], next: &[StateId]) -> Vec<StateId> {
    match ids.iter().position(|id| *id == ONWARD) {
        Some(at) => distinct([&ids[..at], next, &ids[at + 1..]].concat()),
        None => ids.into(),
    }
}

/// A state that has failed once would fail again.
fn distinct(mut ids: Vec<StateId>) -> Vec<StateId> {
    let mut is_seen = [false; 1 << StateId::BITS];
    ids.retain(|id| !std::mem::replace(&mut is_seen[usize::from(*id)], true));
    ids
}

fn unsupported(span: &Span) -> Error {
    problem(&format!("has a form that is not supported at byte {}", span.start.offset))
}

fn problem(what: &str) -> Error {
    refused(format!("the pattern of a Split step {what}"))
}
