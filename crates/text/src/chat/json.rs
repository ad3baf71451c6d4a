//! transformers' `tojson`, which is Python's `json.dumps`. Jinja's own escapes HTML.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value};

/// The longest indent or separator, each of which is repeated for every item.
const FILLER_BYTES: usize = 8;

struct Writer {
    text: String,
    is_ascii: bool,
    is_sorted: bool,
    indent: Option<usize>,
    /// After an item, and after a key.
    separators: [String; 2],
}

pub(super) fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let flag = |name| options.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let indent: Option<usize> = options.get("indent")?;
    let separators = match options.get::<Option<Vec<String>>>("separators")? {
        Some(given) => given.try_into().map_err(|_| ErrorKind::InvalidOperation)?,
        None => [if indent.is_some() { "," } else { ", " }, ": "].map(String::from),
    };
    if separators.iter().map(String::len).chain(indent).any(|bytes| bytes > FILLER_BYTES) {
        return Err(ErrorKind::InvalidOperation.into());
    }
    let (is_ascii, is_sorted) = (flag("ensure_ascii")?, flag("sort_keys")?);
    options.assert_all_used()?;
    let mut writer = Writer { text: String::new(), is_ascii, is_sorted, indent, separators };
    writer.value(value, 0).map(|()| writer.text)
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value.kind() {
            ValueKind::None => self.text += "null",
            ValueKind::Bool => self.text += if value.is_true() { "true" } else { "false" },
            ValueKind::Number => self.text += &number(value)?,
            ValueKind::String => self.string(&value.to_string()),
            ValueKind::Seq => {
                let items = value.try_iter()?.map(|item| (None, item));
                self.items(['[', ']'], items.collect(), depth)?;
            }
            ValueKind::Map => {
                let pairs = value.as_object().and_then(|map| map.try_iter_pairs());
                let pairs = pairs.into_iter().flatten();
                let mut items: Vec<_> =
                    pairs.map(|(key, at)| (Some(key.to_string()), at)).collect();
                if self.is_sorted {
                    items.sort_by(|(left, _), (right, _)| left.cmp(right));
                }
                self.items(['{', '}'], items, depth)?;
            }
            _ => return Err(ErrorKind::BadSerialization.into()),
        }
        Ok(())
    }

    fn items(
        &mut self,
        [open, close]: [char; 2],
        items: Vec<(Option<String>, Value)>,
        depth: usize,
    ) -> Result<(), Error> {
        self.text.push(open);
        for (at, (key, item)) in items.iter().enumerate() {
            if at > 0 {
                self.text += &self.separators[0];
            }
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.text += &self.separators[1];
            }
            self.value(item, depth + 1)?;
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
        self.text.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.indent {
            self.text.push('\n');
            self.text += &" ".repeat(indent * depth);
        }
    }

    fn string(&mut self, text: &str) {
        for character in serde_json::Value::from(text).to_string().chars() {
            if self.is_ascii && character > '~' {
                let units = character.encode_utf16(&mut [0; 2]).to_vec();
                self.text.extend(units.iter().map(|unit| format!("\\u{unit:04x}")));
            } else {
                self.text.push(character);
            }
        }
    }
}

/// Python gives a small float an exponent, of at least two digits.
fn number(value: &Value) -> Result<String, Error> {
    let float = if value.is_integer() { 0.0 } else { f64::try_from(value.clone())? };
    Ok(match format!("{float:e}").split_once("e-") {
        Some((digits, exponent)) if float.abs() < 1e-4 => format!("{digits}e-{exponent:0>2}"),
        _ => value.to_string(),
    })
}
