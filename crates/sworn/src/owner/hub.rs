//! Downloads a model from the Hugging Face Hub into the cache that transformers uses.
//!
//! `hf-hub` is not used: its small releases trust only their own bundled certificates, and its
//! current one brings an asynchronous runtime for what is two kinds of request.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use sworn_models::tensors::{SHARD_INDEX, WHOLE_FILE, shard_names};
use ureq::http::{self, Method, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::chat_template::SPECIAL_TOKENS;
use super::description::{CHAT_TEMPLATE, CONFIG, GENERATION_CONFIG};
use super::draft::{Draft, Readers, failure};
use super::model::refused;
use super::tokenizer_files::{OLDER_FILES, SETTINGS, TOKENIZER};
use crate::{Cause, Error, Result};

const PATIENCE: Duration = Duration::from_secs(300);
const PROGRESS_BYTES: u64 = 1 << 20;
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

fn is_hash(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// One commit of a model, in the cache.
pub(super) struct Snapshot {
    id: String,
    commit: String,
    folder: PathBuf,
    /// Or why only the cache can be used.
    agent: std::result::Result<Agent, Cause>,
}

impl Snapshot {
    /// With its `config.json`. If the Hub is out of reach, what the cache has for the revision.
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
        let repository = cache().join(format!("models--{}", id.replace('/', "--")));
        let reference = repository.join("refs").join(revision);
        let known = if is_hash(revision) {
            Some(revision.to_lowercase())
        } else {
            fs::read_to_string(&reference).ok().map(|text| text.trim().to_owned())
        };
        let (commit, agent) = match (resolve(id, revision), known.clone()) {
            (Ok((commit, agent)), _) => (commit, Ok(agent)),
            (Err(cause), Some(commit)) if is_hash(&commit) => {
                tracing::info!("only the cached files of {id} are used, since {cause}");
                (commit, Err(cause))
            }
            (Err(cause), _) => {
                return Err(failed(id, format!("it is not in the cache, and {cause}")));
            }
        };
        let folder = repository.join("snapshots").join(&commit);
        let snapshot = Self { id: id.into(), commit, folder, agent };
        snapshot.require(CONFIG)?;
        if known.as_ref() != Some(&snapshot.commit) {
            let mut draft = draft(&reference)?;
            draft.write(snapshot.commit.as_bytes())?;
            draft.finish(true)?;
        }
        Ok(snapshot)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The tokenizer, the chat template and the end tokens, where it has them.
    pub fn fetch_description(&self) -> Result<()> {
        let fetch_all =
            |names: &[&str]| names.iter().try_for_each(|name| self.fetch(name).map(drop));
        fetch_all(&[GENERATION_CONFIG, SETTINGS, CHAT_TEMPLATE, SPECIAL_TOKENS])?;
        if !self.fetch(TOKENIZER)? {
            fetch_all(&OLDER_FILES)?;
        }
        Ok(())
    }

    pub fn fetch_weights(&self) -> Result<()> {
        if self.fetch(WHOLE_FILE)? {
            return Ok(());
        }
        if !self.fetch(SHARD_INDEX)? {
            return Err(self.lacks(WHOLE_FILE, NO_SAFETENSORS));
        }
        let shards = shard_names(&self.folder.join(SHARD_INDEX)).map_err(refused)?;
        shards.iter().try_for_each(|name| self.require(name))
    }

    fn require(&self, name: &str) -> Result<()> {
        let missing = || self.lacks(name, "choose another revision");
        self.fetch(name)?.then_some(()).ok_or_else(missing)
    }

    fn lacks(&self, name: &str, way_out: &str) -> Error {
        let cause = match &self.agent {
            Ok(_) => format!("this revision has no {name}; {way_out}"),
            Err(cause) => format!("{name} is not in the cache, and {cause}"),
        };
        failed(&self.id, cause)
    }

    /// Whether the file exists.
    fn fetch(&self, name: &str) -> Result<bool> {
        let path = self.folder.join(name);
        let Some(agent) = self.agent.as_ref().ok().filter(|_| !path.exists()) else {
            return Ok(path.exists());
        };
        let _span = tracing::info_span!("download").entered();
        let body = match request(agent, Method::GET, &self.id, &self.commit, name) {
            Err(ureq::Error::StatusCode(404)) => return Ok(false),
            response => response.map_err(|cause| failed(&self.id, explain(cause)))?.into_body(),
        };
        let (mut draft, mut done, total) = (draft(&path)?, 0, body.content_length());
        let mut reader = body.into_reader();
        loop {
            sworn_prover::Interrupt::check().map_err(Error::prover)?;
            let copied = io::copy(&mut reader.by_ref().take(PROGRESS_BYTES), draft.file());
            match copied.map_err(|cause| failed(&self.id, format!("{name}: {cause}")))? {
                0 => return draft.finish(true).map(|()| true),
                copied => done += copied,
            }
            tracing::info!(done, total);
        }
    }
}

/// The commit that a revision names today.
fn resolve(id: &str, revision: &str) -> std::result::Result<(String, Agent), Cause> {
    let is_set = |value: String| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase());
    let switches = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"];
    if let Some(name) = switches.iter().find(|name| variable(name).is_some_and(is_set)) {
        return Err(format!("{name} is set").into());
    }
    #[allow(deprecated, reason = "the other provider is a large C library, slow to build")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("sworn/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(PATIENCE / 10))
        .timeout_recv_response(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE));
    let agent = config.build().into();
    let revision = revision.replace('/', "%2F");
    let response = request(&agent, Method::HEAD, id, &revision, CONFIG).map_err(explain)?;
    let commit = response.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
    // It becomes a folder's name.
    let commit = commit.filter(|commit| is_hash(commit)).ok_or("the reply names no commit")?;
    if is_hash(&revision) && !commit.eq_ignore_ascii_case(&revision) {
        return Err(format!("the Hub answered with another commit, {commit}").into());
    }
    Ok((commit.into(), agent))
}

fn request(
    agent: &Agent,
    method: Method,
    id: &str,
    revision: &str,
    name: &str,
) -> std::result::Result<Response<Body>, ureq::Error> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let url = format!("{}/{id}/resolve/{revision}/{name}", endpoint.trim_end_matches('/'));
    let mut request = http::Request::builder().method(method).uri(url);
    if let Some(token) = token() {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    agent.run(request.body(())?)
}

fn explain(cause: ureq::Error) -> Cause {
    let ureq::Error::StatusCode(status @ (401 | 403 | 404)) = cause else {
        return format!("the request failed ({cause})").into();
    };
    let advice = match (status, token()) {
        (404, _) => "the revision, and that the model has a config.json",
        (_, None) => "and set HF_TOKEN if the model is gated or private",
        (_, Some(_)) => {
            "that the token is valid, and that its account has accepted the model's terms"
        }
    };
    format!("the Hub answered {status}; check the id or the folder's name, {advice}").into()
}

/// From the environment, or where `hf auth login` keeps it.
fn token() -> Option<String> {
    let path = || variable("HF_TOKEN_PATH").map_or_else(|| home().join("token"), PathBuf::from);
    let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(path()).ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn failed(id: &str, cause: impl Into<Cause>) -> Error {
    Error::Download { model: id.into(), cause: cause.into() }
}

fn draft(path: &Path) -> Result<Draft> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failure(path))?;
    Draft::new(path, Readers::Anyone)
}

fn cache() -> PathBuf {
    let chosen = variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE"));
    chosen.map_or_else(|| home().join("hub"), PathBuf::from)
}

fn home() -> PathBuf {
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache"));
    variable("HF_HOME").map_or_else(|| caches.join("huggingface"), PathBuf::from)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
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
