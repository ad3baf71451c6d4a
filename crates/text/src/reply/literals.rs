//! Calls whose arguments are not JSON, Gemma 4's and Python's, and the JSON that they stand for.

use serde_json::Value;
use serde_json::value::RawValue;

use super::{Call, SPACE, after};

/// It opens and closes a string, which has no escapes.
pub const GEMMA_QUOTE: &str = "<|\"|>";
/// What a key of Gemma's cannot have, unless it is in quotes.
pub const GEMMA_PUNCTUATION: &str = ":,<[]{}";
/// That of serde_json, which reads the arguments when they come back.
const DEPTH: usize = 127;

pub(super) fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.:/".contains(character)
}

/// `name{key:value,…}`, and the text after it.
pub(super) fn gemma_call(text: &str) -> Option<(Call, &str)> {
    let mut cursor = Cursor { rest: text, is_python: false };
    let name = cursor.word(is_in_name)?.into();
    Some((Call { name, arguments: cursor.value(DEPTH)? }, cursor.rest))
}

/// `[name(key=value, …), …]`, and the text after it.
pub(super) fn python_calls(text: &str) -> Option<(Vec<Call>, &str)> {
    let mut cursor = Cursor { rest: text, is_python: true };
    let calls = cursor.items(["[", "]"], |cursor| {
        let name = cursor.word(is_in_name)?.into();
        let members = cursor.items(["(", ")"], |cursor| {
            let key = quoted(cursor.word(|next| is_in_name(next) || !next.is_ascii())?);
            cursor.member(&key, "=", DEPTH - 1)
        })?;
        Some(Call { name, arguments: format!("{{{}}}", members.join(", ")) })
    })?;
    Some((calls, cursor.rest))
}

/// Each method takes what it reads from the text, and gives it as JSON.
struct Cursor<'a> {
    rest: &'a str,
    is_python: bool,
}

impl<'a> Cursor<'a> {
    fn value(&mut self, depth: usize) -> Option<String> {
        if after("[", self.rest).is_some() {
            let inner = depth.checked_sub(1)?;
            let items = self.items(["[", "]"], |cursor| cursor.value(inner))?;
            return Some(format!("[{}]", items.join(", ")));
        }
        if after("{", self.rest).is_some() {
            let inner = depth.checked_sub(1)?;
            let members = self.items(["{", "}"], |cursor| {
                let key = cursor.key()?;
                cursor.member(&key, ":", inner)
            })?;
            return Some(format!("{{{}}}", members.join(", ")));
        }
        if self.is_at_string() { self.string() } else { self.scalar() }
    }

    fn items<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.take(open)?;
        let mut items = Vec::new();
        while self.take(close).is_none() {
            items.push(item(self)?);
            self.take(",").or(after(close, self.rest).map(drop))?;
        }
        Some(items)
    }

    fn member(&mut self, key: &str, sign: &str, depth: usize) -> Option<String> {
        self.take(sign)?;
        Some(format!("{key}: {}", self.value(depth)?))
    }

    fn key(&mut self) -> Option<String> {
        if self.is_python || self.is_at_string() {
            return self.string();
        }
        Some(quoted(self.word(|next| !GEMMA_PUNCTUATION.contains(next))?.trim_end_matches(SPACE)))
    }

    /// A number keeps its spelling.
    fn scalar(&mut self) -> Option<String> {
        let word = self.word(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))?;
        Some(match word {
            "True" | "False" => word.to_ascii_lowercase(),
            "None" => "null".into(),
            _ => serde_json::from_str::<&RawValue>(word).ok()?.get().into(),
        })
    }

    fn is_at_string(&self) -> bool {
        let quotes: &[_] = if self.is_python { &["\"", "'"] } else { &[GEMMA_QUOTE] };
        quotes.iter().any(|quote| after(quote, self.rest).is_some())
    }

    fn string(&mut self) -> Option<String> {
        if self.is_python {
            return self.python_string().map(|text| quoted(&text));
        }
        let (text, rest) = after(GEMMA_QUOTE, self.rest)?.split_once(GEMMA_QUOTE)?;
        self.rest = rest;
        Some(quoted(text))
    }

    /// None for an escape by octal digits or by name.
    fn python_string(&mut self) -> Option<String> {
        let (mut text, mut rest) = (String::new(), self.rest.trim_start_matches(SPACE).chars());
        let quote = rest.next().filter(|first| ['"', '\''].contains(first))?;
        loop {
            match rest.next()? {
                '\\' => {}
                next if next == quote => break,
                next => {
                    text.push(next);
                    continue;
                }
            }
            match rest.next()? {
                '\n' => {}
                '0'..='7' | 'N' => return None,
                own @ ('\\' | '\'' | '"') => text.push(own),
                width @ ('x' | 'u' | 'U') => {
                    let mut digits = 0..2 << "xuU".find(width)?;
                    let code =
                        digits.try_fold(0, |code, _| Some(code << 4 | rest.next()?.to_digit(16)?));
                    text.push(char::from_u32(code?)?);
                }
                // Python keeps the backslash before any other character.
                letter => match "abtnvfr".find(letter) {
                    Some(place) => text.push(char::from(b'\x07' + place as u8)),
                    None => text.extend(['\\', letter]),
                },
            }
        }
        self.rest = rest.as_str();
        Some(text)
    }

    fn take(&mut self, marker: &str) -> Option<()> {
        after(marker, self.rest).map(|rest| self.rest = rest)
    }

    fn word(&mut self, is_part: impl Fn(char) -> bool) -> Option<&'a str> {
        let start = self.rest.trim_start_matches(SPACE);
        self.rest = start.trim_start_matches(is_part);
        Some(&start[..start.len() - self.rest.len()]).filter(|word| !word.is_empty())
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
