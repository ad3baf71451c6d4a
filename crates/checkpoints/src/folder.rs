//! Reads the text files of a checkpoint's folder.

use std::io;
use std::path::Path;

use serde::de::DeserializeOwned;
use sworn_text::tokenizer::Definition;

use crate::{Error, Result, refused};

/// Without the byte-order mark that some editors add.
pub(super) fn text(path: &Path, limit: usize) -> Result<String> {
    sworn_models::refuse_stand_in(path).map_err(refused)?;
    let text = sworn_files::read_text(path, "file of this name", limit as u64)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

pub(super) fn optional_text(path: &Path) -> Result<Option<String>> {
    match text(path, Definition::MAX_BYTES) {
        Err(Error::File(sworn_files::Error::Read { cause, .. }))
            if cause.kind() == io::ErrorKind::NotFound =>
        {
            Ok(None)
        }
        read => read.map(Some),
    }
}

pub(super) fn optional_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    optional_text(path)?.map(|text| parse(path, &text)).transpose()
}

pub(super) fn parse<T: DeserializeOwned>(path: &Path, json: &str) -> Result<T> {
    serde_json::from_str(&sworn_models::quote_non_finite(json))
        .map_err(|cause| Error::ModelFile { path: path.into(), cause: cause.into() })
}
