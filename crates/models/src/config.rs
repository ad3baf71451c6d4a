//! Reads `config.json`, and keeps apart the fields that were read and those that were not.
//!
//! Those that were read compile to the same program again, and hold no free text: a commitment
//! publishes them alone.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sworn_program::limits;

use crate::{Error, Result, quote_non_finite};

/// Usual fields that need no note, since they leave a causal language model's logits alone:
/// provenance, training, other heads, and the generation defaults that transformers 4 wrote here.
const INERT: &str = "\
    add_cross_attention attn_implementation bad_words_ids begin_suppress_tokens bos_token_id \
    chunk_size_feed_forward cross_attention_hidden_size decoder_start_token_id diversity_penalty \
    do_sample dtype early_stopping encoder_no_repeat_ngram_size eos_token_id \
    exponential_decay_length_penalty finetuning_task forced_bos_token_id forced_eos_token_id \
    gradient_checkpointing id2label initializer_range is_decoder label2id length_penalty \
    max_length min_length name_or_path no_repeat_ngram_size num_beam_groups num_beams num_labels \
    num_return_sequences output_attentions output_hidden_states output_past output_scores \
    pad_token_id prefix problem_type pruned_heads remove_invalid_values repetition_penalty \
    return_dict return_dict_in_generate sep_token_id suppress_tokens task_specific_params \
    temperature tf_legacy_loss tie_encoder_decoder tokenizer_class top_k top_p torch_dtype \
    torchscript transformers.js_config transformers_version typical_p unsloth_fixed \
    unsloth_version use_bfloat16 use_cache";

/// A null counts as absent.
pub(crate) struct Config {
    /// What goes before a field's name in a message: nothing, or the enclosing field and a dot.
    path: String,
    /// Those that have not been taken yet.
    fields: Map<String, Value>,
    nulls: Vec<String>,
    reading: Reading,
}

#[derive(Default)]
pub(crate) struct Reading {
    pub read: Map<String, Value>,
    /// The names of the other fields, except those that are known to be inert.
    pub unread: Vec<String>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let fields = serde_json::from_str(&quote_non_finite(text)).map_err(Error::ConfigSyntax)?;
        Ok(Self::new(String::new(), fields))
    }

    fn new(path: String, mut fields: Map<String, Value>) -> Self {
        let nulls = fields.iter().filter(|(_, value)| value.is_null());
        let nulls = nulls.map(|(field, _)| field.clone()).collect();
        fields.retain(|_, value| !value.is_null());
        Self { path, fields, nulls, reading: Reading::default() }
    }

    /// A field that has not been taken, and stays so.
    pub fn peek(&self, field: &str) -> Option<&Value> {
        self.fields.get(field)
    }

    pub fn peek_mut(&mut self, field: &str) -> Option<&mut Value> {
        self.fields.get_mut(field)
    }

    /// Gives a value to a field that is not stated at all.
    pub fn assume(&mut self, field: &str, value: impl Into<Value>) {
        if !self.is_null(field) {
            self.fields.entry(field).or_insert(value.into());
        }
    }

    /// For the few fields whose default is not what a null means.
    pub fn is_null(&mut self, field: &str) -> bool {
        let is_null = self.nulls.iter().any(|null| null == field);
        if is_null {
            self.reading.read.insert(field.into(), Value::Null);
        }
        is_null
    }

    pub fn optional<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>> {
        if let Some(value) = self.fields.get(field) {
            self.reading.read.insert(field.into(), value.clone());
        }
        self.unrecorded(field)
    }

    /// Takes a field that the program does not follow from.
    pub fn unrecorded<T: DeserializeOwned>(&mut self, field: &str) -> Result<Option<T>> {
        let Some(value) = self.fields.remove(field) else { return Ok(None) };
        T::deserialize(&value).map(Some).map_err(|cause| self.refuse(field, value, cause))
    }

    /// Which of a field's two names to read: the first one, if it is there.
    pub fn either<'a>(&mut self, first: &'a str, second: &'a str) -> &'a str {
        if !self.fields.contains_key(first) {
            return second;
        }
        self.ignore_at(second, self.fields[first].clone());
        first
    }

    pub fn required<T: DeserializeOwned>(&mut self, field: &str) -> Result<T> {
        self.optional(field)?.ok_or_else(|| Error::MissingField(format!("{}{field}", self.path)))
    }

    /// `default` is what transformers assumes.
    pub fn or<T: DeserializeOwned>(&mut self, field: &str, default: T) -> Result<T> {
        Ok(self.optional(field)?.unwrap_or(default))
    }

    /// The length of an axis.
    pub fn size(&mut self, field: &str, default: usize) -> Result<usize> {
        self.count(field, default, limits::AXIS_LEN)
    }

    /// The number of blocks.
    pub fn depth(&mut self, field: &str, default: usize) -> Result<usize> {
        self.count(field, default, limits::STAGES - 2)
    }

    /// The length of a sliding window. A null means that there is none.
    pub fn window(&mut self, field: &str, default: usize) -> Result<Option<usize>> {
        (!self.is_null(field)).then(|| self.count(field, default, u32::MAX as usize)).transpose()
    }

    /// A size that goes evenly into `whole`.
    pub fn divisor(&mut self, field: &str, default: usize, whole: usize) -> Result<usize> {
        let size = self.size(field, default)?;
        if !whole.is_multiple_of(size) {
            return Err(self.refuse(field, size, format!("it must divide {whole}")));
        }
        Ok(size)
    }

    fn count(&mut self, field: &str, default: usize, most: usize) -> Result<usize> {
        let count = self.or(field, default)?;
        if !(1..=most).contains(&count) {
            return Err(self.refuse(field, count, format!("it must be from 1 to {most}")));
        }
        Ok(count)
    }

    /// A norm's epsilon.
    pub fn epsilon(&mut self, field: &str, default: f64) -> Result<f64> {
        self.within(field, default, 0.0..=1.0)
    }

    pub fn within(&mut self, field: &str, default: f64, range: RangeInclusive<f64>) -> Result<f64> {
        let value = self.or(field, default)?;
        if !range.contains(&value) {
            let expected = format!("it must be from {} to {}", range.start(), range.end());
            return Err(self.refuse(field, value, expected));
        }
        Ok(value)
    }

    /// A field that may be absent, or else has the one value that is implemented.
    pub fn only<T>(&mut self, field: &str, supported: T) -> Result<()>
    where
        T: DeserializeOwned + PartialEq + Into<Value>,
    {
        match self.optional::<T>(field)? {
            Some(value) if value != supported => {
                Err(self.refuse(field, value, format!("only {} is", supported.into())))
            }
            _ => Ok(()),
        }
    }

    /// What `read` makes of an object's fields and of those around it, or none if it is absent.
    pub fn nested<T>(
        &mut self,
        field: &str,
        read: impl FnOnce(&mut Self, &mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(fields) = self.unrecorded(field)? else { return Ok(None) };
        let mut inner = Self::new(format!("{}{field}.", self.path), fields);
        let value = read(&mut inner, self)?;
        let Reading { read, unread } = inner.finish();
        self.reading.read.insert(field.into(), read.into());
        self.reading.unread.extend(unread);
        Ok(Some(value))
    }

    /// Drops inert fields with no note.
    pub fn ignore(&mut self, fields: &[&str]) {
        self.fields.retain(|field, _| !fields.contains(&field.as_str()));
    }

    pub fn ignore_rest(&mut self) {
        self.fields.clear();
    }

    /// Drops a field with no note, if it only states what is done anyway.
    pub fn ignore_at(&mut self, field: &str, usual: impl Into<Value>) {
        let usual = usual.into();
        let is_usual =
            |value: &Value| *value == usual || usual.as_f64().is_some_and(|at| *value == at);
        if self.peek(field).is_some_and(is_usual) {
            self.fields.remove(field);
        }
    }

    pub fn refuse(&self, field: &str, value: impl Into<Value>, expected: impl ToString) -> Error {
        Error::UnsupportedValue {
            field: format!("{}{field}", self.path),
            value: value.into().to_string(),
            expected: expected.to_string(),
        }
    }

    /// A leading underscore marks transformers' own bookkeeping.
    pub fn finish(mut self) -> Reading {
        let is_inert = |field: &str| {
            field.starts_with('_') || INERT.split_whitespace().any(|inert| inert == field)
        };
        let left = self.fields.keys().filter(|field| !is_inert(field));
        self.reading.unread.extend(left.map(|field| format!("{}{field}", self.path)));
        self.reading.unread.sort();
        self.reading
    }
}
