//! Downloads a model from the Hugging Face Hub into the cache that transformers uses.
//!
//! `hf-hub` is not used: it neither checks a download nor resumes one.

mod cache;
mod client;
mod digest;
mod download;
mod environment;
mod retry;

use std::path::{Path, PathBuf};

use sworn_models::adapter;
use sworn_models::tensors::{SHARD_INDEX, WHOLE_FILE, shard_names};

use super::names::CONFIG;
use crate::{Error, Result, refused};
use cache::Repository;
use client::{Client, Remote};
use digest::is_commit;
use retry::Failure;

const NO_SAFETENSORS: &str = "pickled and GGUF weights are not read, so choose a revision with \
    safetensors (the Hub's own conversions are pull requests, such as refs/pr/1), or load the \
    model in transformers and commit what `save_pretrained` writes";

/// Whether a text has the form `name` or `owner/name`.
fn is_id(text: &str) -> bool {
    text.split('/').count() <= 2 && is_path_of_names(text)
}

/// Ids and revisions become parts of a URL and of a path in the cache.
fn is_path_of_names(text: &str) -> bool {
    text.split('/').all(|name| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|next| next.is_ascii_alphanumeric() || "-_.".contains(next))
    })
}

/// One commit of a model, in the cache.
pub(super) struct Snapshot {
    id: String,
    commit: String,
    repository: Repository,
    folder: PathBuf,
    /// Or why only the cache can be used.
    client: std::result::Result<Client, Failure>,
}

impl Snapshot {
    /// If the Hub is out of reach or refuses, what the cache has for the revision.
    pub fn open(id: &str, revision: &str) -> Result<Self> {
        if !is_id(id) {
            return Err(Error::NoSuchModel(id.into()));
        }
        if !is_path_of_names(revision) {
            return Err(failed(
                id,
                format!("`{revision}` is not a branch, a tag or a commit's hash"),
            ));
        }
        let repository = Repository::new(id);
        let known = repository.commit_of(revision);
        let (commit, client) = match (resolve(id, revision), known.clone()) {
            (Ok((commit, client)), _) => (commit, Ok(client)),
            (Err(Failure::Local(error)), _) => return Err(error),
            (Err(cause), Some(commit)) => {
                tracing::info!("only the cached files of {id} are used, since {cause}");
                (commit, Err(cause))
            }
            (Err(cause), None) => {
                return Err(failed(id, format!("it is not in the cache, and {cause}")));
            }
        };
        if known.as_ref() != Some(&commit) {
            repository.set_commit_of(revision, &commit)?;
        }
        let folder = repository.snapshot(&commit);
        Ok(Self { id: id.into(), commit, repository, folder, client })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the commit has the file, which is then in the folder. A file that is merely not
    /// cached never counts as absent: without it, the others would make another model.
    pub fn fetch(&self, name: &str) -> Result<bool> {
        let _span = tracing::info_span!("download").entered();
        let outcome = if self.folder.join(name).exists() {
            self.check_cached(name).map(|()| true)
        } else if self.repository.is_known_absent(&self.commit, name) {
            Ok(false)
        } else {
            self.download(name)
        };
        outcome.map_err(|failure| self.explain(name, failure))
    }

    /// Whether the file is cached or, if the Hub is in reach, there.
    pub fn has(&self, name: &str) -> Result<bool> {
        let is_cached = self.folder.join(name).exists();
        match &self.client {
            Ok(client) if !is_cached && !self.repository.is_known_absent(&self.commit, name) => {
                let found =
                    self.look_up(client, name).map_err(|failure| self.explain(name, failure));
                Ok(found?.is_some())
            }
            _ => Ok(is_cached),
        }
    }

    fn look_up(&self, client: &Client, name: &str) -> retry::Outcome<Option<Remote>> {
        let remote = client.look_up(&self.commit, name)?.file;
        if remote.is_none() {
            self.repository.note_absent(&self.commit, name);
        }
        Ok(remote)
    }

    fn explain(&self, name: &str, failure: Failure) -> Error {
        match failure {
            Failure::Local(error) => error,
            cause => failed(&self.id, format!("{name}: {cause}")),
        }
    }

    pub fn fetch_weights(&self) -> Result<()> {
        if self.fetch(WHOLE_FILE)? {
            return Ok(());
        }
        if !self.fetch(SHARD_INDEX)? {
            return Err(self.lacks_safetensors());
        }
        for name in shard_names(&self.folder.join(SHARD_INDEX)).map_err(refused)? {
            if !self.fetch(&name)? {
                return Err(self.lacks(&name, "choose another revision"));
            }
        }
        Ok(())
    }

    pub fn lacks_safetensors(&self) -> Error {
        self.lacks(WHOLE_FILE, NO_SAFETENSORS)
    }

    fn lacks(&self, name: &str, way_out: &str) -> Error {
        failed(&self.id, format!("this revision has no {name}; {way_out}"))
    }

    fn download(&self, name: &str) -> retry::Outcome<bool> {
        let client = self.client.as_ref().map_err(|cause| {
            let advice = format!(
                "try again with the Hub, which also records what the model lacks, or give the \
                 folder {} to take it as it is",
                self.folder.display()
            );
            Failure::Local(failed(
                &self.id,
                format!("{name} is not in the cache, and {cause}; {advice}"),
            ))
        })?;
        let Some(remote) = self.look_up(client, name)? else { return Ok(false) };
        let blob = match &remote.digest {
            Some(digest) => digest.to_string(),
            None => {
                tracing::warn!(
                    "note: the Hub states no hash of {name}, so only its size is checked"
                );
                format!("{}-{name}", self.commit)
            }
        };
        let _lock = self.repository.lock(&blob)?;
        let path = self.repository.blob(&blob);
        if path.exists() {
            check(&path, &remote)?;
        } else {
            download::download(client, &remote, &path)?;
        }
        Ok(self.repository.link(&blob, &self.folder.join(name)).map(|()| true)?)
    }

    /// Other programs fill the cache too, and check no hash.
    fn check_cached(&self, name: &str) -> retry::Outcome<()> {
        let path = self.folder.join(name);
        match (cache::linked_blob(&path), &self.client) {
            (Some((blob, digest)), _) => {
                digest.matches(&path)?.then_some(()).ok_or_else(|| differs(&blob))
            }
            (None, Ok(client)) => check(
                &path,
                &client.look_up(&self.commit, name)?.file.ok_or_else(|| differs(&path))?,
            ),
            (None, Err(_)) => Ok(()),
        }
    }
}

fn check(cached: &Path, remote: &Remote) -> retry::Outcome<()> {
    remote.is_at(cached)?.then_some(()).ok_or_else(|| differs(cached))
}

/// The file is left alone, since its owner may have edited it.
fn differs(cached: &Path) -> Failure {
    Failure::Lasting(format!(
        "the cached {} is not the Hub's file; delete it to download it again or, if you changed it \
         on purpose, give the snapshot's folder in place of the id",
        cached.display()
    ))
}

/// The commit that a revision names today.
fn resolve(id: &str, revision: &str) -> retry::Outcome<(String, Client)> {
    if let Some(switch) = environment::offline_switch() {
        return Err(Failure::Lasting(format!("{switch} is set")));
    }
    let client = Client::new(id);
    for name in [CONFIG, adapter::CONFIG] {
        let reply = client.look_up(revision, name)?;
        if reply.file.is_none() {
            continue;
        }
        // It becomes a folder's name.
        let commit = reply.commit.filter(|commit| is_commit(commit));
        let commit = commit.ok_or(Failure::Lasting("the reply names no commit".into()))?;
        if is_commit(revision) && !commit.eq_ignore_ascii_case(revision) {
            return Err(Failure::Lasting(format!(
                "the Hub answered with another commit, {commit}"
            )));
        }
        return Ok((commit.to_lowercase(), client));
    }
    Err(client::not_found())
}

fn failed(id: &str, cause: String) -> Error {
    Error::Download { model: id.into(), cause: cause.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_not_ids() {
        assert!(["gpt2", "HuggingFaceTB/SmolLM2-135M", "meta/llama-3.1_8b"].into_iter().all(is_id));
        assert!(
            !["", "./gpt2", "../gpt2", "/gpt2", "gpt2/", "a/b/c", "a?b"].into_iter().any(is_id)
        );
    }
}
