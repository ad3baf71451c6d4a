//! How values are spelt: as JSON, or as the arguments of Gemma 4's calls.

use derivre::ExprRef;

use super::expressions::{Expressions, Notation, decimal};
use crate::json::Json;
use crate::reply::literals::{GEMMA_PUNCTUATION, GEMMA_QUOTE};

impl Expressions {
    pub fn written_in<T>(&self, notation: Notation, write: impl FnOnce() -> T) -> T {
        let outer = self.notation.replace(notation);
        let written = write();
        self.notation.set(outer);
        written
    }

    pub fn is_json(&self) -> bool {
        self.notation.get() == Notation::Json
    }

    /// The same texts within a string.
    pub fn escaped(&self, texts: ExprRef) -> ExprRef {
        if self.is_json() { self.escaped_for_json(texts) } else { texts }
    }

    /// The strings of these escaped texts.
    pub fn quoted(&self, texts: ExprRef) -> ExprRef {
        if self.is_json() {
            return self.between("\"", texts, "\"");
        }
        let whole = self.and(&[texts, self.not(self.containing(GEMMA_QUOTE))]);
        self.between(GEMMA_QUOTE, whole, GEMMA_QUOTE)
    }

    /// A key has one spelling, so that it cannot be another's in disguise.
    pub fn any_key(&self) -> ExprRef {
        if self.is_json() {
            return self.quoted(self.escaped(self.any_text()));
        }
        self.fixed(&format!(r"[^\x00- {}]+", regex_syntax::escape(GEMMA_PUNCTUATION)))
    }

    pub fn key(&self, name: &str) -> ExprRef {
        let is_plain = |next| next > ' ' && !GEMMA_PUNCTUATION.contains(next);
        let is_bare = !self.is_json() && !name.is_empty() && name.chars().all(is_plain);
        if is_bare { self.literal(name) } else { self.json(&name.into()) }
    }

    pub fn comma(&self) -> ExprRef {
        self.fixed(", ?")
    }

    pub fn pair(&self, key: ExprRef, value: ExprRef) -> ExprRef {
        self.concat(&[key, self.fixed(": ?"), value])
    }

    pub fn member(&self, name: &str, value: ExprRef) -> ExprRef {
        self.pair(self.key(name), value)
    }

    /// Just this value.
    pub fn json(&self, value: &Json) -> ExprRef {
        let joined = |parts: Vec<ExprRef>| {
            let separated = parts.into_iter().flat_map(|part| [self.comma(), part]);
            self.concat(&separated.skip(1).collect::<Vec<_>>())
        };
        match value {
            Json::Array(items) => {
                self.between("[", joined(items.iter().map(|item| self.json(item)).collect()), "]")
            }
            Json::Object(entries) => {
                let members = entries.iter().map(|(name, item)| self.member(name, self.json(item)));
                self.between("{", joined(members.collect()), "}")
            }
            Json::Number(number) => self.literal(&decimal(number)),
            Json::String(text) if !self.is_json() => self.quoted(self.literal(text)),
            scalar => self.literal(&scalar.to_string()),
        }
    }
}
