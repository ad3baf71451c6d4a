//! The ids that end a completion.

use std::path::Path;

use serde::Deserialize;
use sworn_text::{PROMPT_BYTES, Tokenizer};
use sworn_verifier::Description;

use super::names::GENERATION_CONFIG;
use super::{folder, tokenizer_files};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Generation {
    eos_token_id: Option<Ids>,
    /// Beside a vision tower.
    text_config: Option<Box<Self>>,
}

impl Generation {
    fn ids(self) -> Option<Ids> {
        self.eos_token_id.or_else(|| self.text_config?.ids())
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token_id` must be a token id or a list of them")]
enum Ids {
    One(u32),
    Several(Vec<u32>),
}

/// Those of the first file that states any.
pub(super) fn read(paths: &[&Path]) -> Result<Vec<u32>> {
    for &path in paths {
        let generation: Option<Generation> = folder::optional_json(path)?;
        match generation.and_then(Generation::ids) {
            Some(Ids::One(id)) => return Ok(vec![id]),
            Some(Ids::Several(ids)) if ids.len() > Description::END_TOKENS => {
                let cause = format!("`eos_token_id` has over {} ids", Description::END_TOKENS);
                return Err(Error::ModelFile { path: path.into(), cause: cause.into() });
            }
            Some(Ids::Several(ids)) => return Ok(ids),
            None => {}
        }
    }
    Ok(vec![])
}

/// Many a model that was tuned for chat still has its base model's end tokens. transformers goes by
/// those, so Sworn does, and only the owner knows whether that is meant.
pub(super) fn compare(folder: &Path, tokenizer: &Tokenizer, end_tokens: &[u32]) -> Result<()> {
    let mut named = tokenizer_files::named_tokens(folder)?.into_iter();
    let Some((_, name)) = named.find(|(role, _)| role == "eos_token") else { return Ok(()) };
    if let Ok(&[id]) = tokenizer.encode(&name, "end token", PROMPT_BYTES).as_deref()
        && !end_tokens.contains(&id)
    {
        tracing::warn!(
            "note: the tokenizer's end token {name:?} (id {id}) is not among the model's, \
             {end_tokens:?}, so an answer runs on past it; to stop there, add {id} to \
             `eos_token_id` in {GENERATION_CONFIG} and commit again"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_models_own_end_tokens_count_where_none_stand_beside_them() {
        for (outer, ids) in [("null", vec![5, 6]), ("7", vec![7])] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let inner = r#""text_config": {"eos_token_id": [5, 6]}"#;
            std::fs::write(&file, format!(r#"{{"eos_token_id": {outer}, {inner}}}"#)).unwrap();
            assert_eq!(read(&[file.path()]).unwrap(), ids);
        }
    }
}
