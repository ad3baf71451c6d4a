//! Finds a checkpoint's adapter, and the model that it belongs to.

use std::path::Path;

use sworn_models::adapter::{CONFIG, PICKLED, Settings, WEIGHTS};
use sworn_models::is_entry;
use sworn_models::tensors::Checkpoint;

use super::source::Source;
use super::{folder, names};
use crate::{Error, Result, refused};

pub(super) fn settings(source: &Source) -> Result<Option<Settings>> {
    let path = source.folder().join(CONFIG);
    if source.fetch(CONFIG)? {
        let text = folder::optional_text(&path)?.unwrap_or_default();
        return Settings::parse(&text).map(Some).map_err(refused);
    }
    let weights = [WEIGHTS, PICKLED].map(|name| source.folder().join(name));
    match weights.into_iter().find(|path| is_entry(path)) {
        Some(weights) => Err(unusable(format!(
            "{} has no {CONFIG} beside it; add the one that peft saved with it, or move it away \
             to commit the model without it",
            weights.display()
        ))),
        None => Ok(None),
    }
}

/// None if the weights are beside the adapter. As in transformers, only a folder's count: an
/// adapter on the Hub belongs to the model that it names. `name` is the source's path or id.
pub(super) fn base(name: &Path, source: &Source, settings: &Settings) -> Result<Option<Source>> {
    let has_own = matches!(source, Source::Folder(folder)
        if is_entry(&folder.join(names::CONFIG)) && Checkpoint::is_in(folder));
    let base = settings.base.as_deref().map(Path::new);
    if has_own || base == Some(name) {
        tracing::info!("note: the adapter in {} is merged into its weights", name.display());
        return Ok(None);
    }
    let way_out = format!("set `base_model_name_or_path` in {CONFIG} to its folder or id");
    let base =
        base.ok_or_else(|| unusable(format!("the adapter names no base model; {way_out}")))?;
    tracing::info!("note: {} is an adapter, and is merged into {}", name.display(), base.display());

    let revision = settings.base_revision.as_deref().filter(|_| !base.exists());
    let source = Source::open(base, revision).map_err(|error| match error {
        Error::NoSuchModel(_) => unusable(format!("the adapter's base model {error}; {way_out}")),
        other => other,
    })?;
    if self::settings(&source)?.is_some() {
        return Err(unusable(format!(
            "the adapter's base model {} has an adapter too; merge that one with peft's \
             `merge_and_unload`, save the result, and {way_out}",
            base.display()
        )));
    }
    Ok(Some(source))
}

fn unusable(cause: String) -> Error {
    Error::Model(cause.into())
}
