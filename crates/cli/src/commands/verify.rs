//! `sworn verify`

use std::path::{Path, PathBuf};

use sworn::internal::fields::{messages_json, verdict_json};
use sworn::internal::{Chain, FileKind, Link, check_model, conversation, has_usual_prompt_ids};
use sworn::openai::{Choice, RequestBody, ResponseBody};
use sworn::{Answer, Commitment, Expected, ModelId, Request};

use super::certificate;

use crate::error::{Error, Result};
use crate::files::{expect_kind, read_text};
use crate::options::guidance::GuidanceOptions;
use crate::options::prompt::{PromptOptions, token_ids};
use crate::options::sampling::SamplingOptions;
use crate::options::score::ScoreOptions;
use crate::options::secrecy::SecrecyOptions;
use crate::output::{Lines, Output};

pub const VERDICT: &str = "Verified: the committed model wrote this completion for this prompt";
const CUT: &str = "but it was cut by a limit that the request did not set";
const REPLACED: &str = "The stream's pieces are not that text: its last event replaced them.";
const FREE_SEED: &str =
    "The server chose the draw, since the request has neither a seed nor a nonce.";
const SCORE_VERDICT: &str = "Verified: the committed model gives this score to this continuation, \
                             which was given and not generated";
const PREFIX_VERDICT: &str = "Verified: this is a hidden system prompt of the committed model";
const UNOPENED: &str = "The prompt is hidden, and was not checked.";

/// Under this name clap takes a list as one value.
type Ids = Vec<u32>;

#[derive(clap::Args)]
#[command(after_help = "Each option must equal the proof's. With a prompt, the proof must also \
                        be greedy, honour the end token and have no stop string or schema, unless the \
                        options say otherwise.")]
pub struct Options {
    /// The commitment that the model's owner published
    commitment: PathBuf,
    /// The proof or the certificate to check
    proof: PathBuf,
    /// The prefix that it must follow, or an earlier proof that it continues; once for each link of the chain, in any order
    #[arg(long, value_name = "PROOF")]
    after: Vec<PathBuf>,
    /// The model id that the owner published
    #[arg(long, value_name = "HEX")]
    model_id: Option<ModelId>,
    /// The file of requests that a certificate must answer, in their order
    #[arg(long, value_name = "FILE")]
    requests: Option<PathBuf>,
    /// The JSON body that was sent to a server
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// The body that the server sent back: JSON, or a stream's events
    #[arg(long, value_name = "FILE")]
    response: Option<PathBuf>,
    /// Which of the request's choices the proof must be of, from 0 [default: 0]
    #[arg(long, value_name = "N", requires = "request")]
    choice: Option<usize>,
    /// The bodies of an exchange with /v1/responses that the request refers to; oldest first
    #[arg(long, num_args = 2, value_names = ["REQUEST", "RESPONSE"], requires = "request")]
    earlier: Vec<PathBuf>,
    #[command(flatten)]
    prompt: PromptOptions,
    #[command(flatten)]
    secrecy: SecrecyOptions,
    #[command(flatten)]
    score: ScoreOptions,
    /// The completion, as a UTF-8 file of its exact text, with or without the end token
    #[arg(long, value_name = "FILE")]
    completion_file: Option<PathBuf>,
    /// The completion, as token ids, with the end token
    #[arg(long, value_name = "1,2,3", value_parser = token_ids)]
    completion_ids: Option<Ids>,
    /// The token limit
    #[arg(long, value_name = "N")]
    max_new_tokens: Option<usize>,
    /// Generation went on past the end-of-text token
    #[arg(long)]
    ignore_eos: bool,
    #[command(flatten)]
    sampling: SamplingOptions,
    /// A stop string; once for each, in any order
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    #[command(flatten)]
    guidance: GuidanceOptions,
    /// The nonce that was sent with the request
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    nonce: Option<String>,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let mut expected = Expected::default();
    expected.model_id = options.model_id;
    // If the server refused the request, its own words say best why.
    expected.response = options.response.map(ResponseBody::open).transpose()?;
    expected.request = options.request.map(RequestBody::open).transpose()?;
    expected.choice = options.choice;
    for [request, response] in options.earlier.as_chunks().0 {
        expected.earlier.push((RequestBody::open(request)?, ResponseBody::open(response)?));
    }
    expected.guidance = options.guidance.read()?;
    expected.prompt = options.prompt.read()?;
    expected.completion = options.completion_file.as_deref().map(read_text).transpose()?;
    expected.completion_ids = options.completion_ids;
    expected.max_new_tokens = options.max_new_tokens;
    expected.ignore_eos = options.ignore_eos;
    expected.temperature = options.sampling.temperature;
    expected.seed = options.sampling.seed;
    expected.top_k = options.sampling.top_k;
    expected.top_p = options.sampling.top_p;
    expected.stop_strings = options.stop;
    expected.nonce = options.nonce;
    expected.salt = options.secrecy.read()?;
    expected.score = options.score.read();
    let requests = options.requests.map(Request::read_all).transpose()?;
    let commitment = Commitment::open(expect_kind(&options.commitment, FileKind::Commitment)?)?;
    let kind = options.proof.is_file().then(|| FileKind::of(&options.proof).ok().flatten());
    if requests.is_some() || kind == Some(Some(FileKind::Certificate)) {
        let path = expect_kind(&options.proof, FileKind::Certificate)?;
        check_model(&commitment, expected.model_id.take())?;
        // An option that is passed over would seem to have been checked.
        if expected != Expected::default() || !options.after.is_empty() {
            return Err(Error::OfOneProof(path.into()));
        }
        return certificate::verify(&commitment, path, requests.as_deref(), output);
    }
    let links: Vec<_> = options.after.into_iter().map(Link::File).collect();
    let (answer, prefix_file) = tracing::info_span!("verify").in_scope(|| {
        let chain = Chain::verify(&commitment, &links)?;
        let answer = chain.check(&chain.open(&options.proof)?, expected.clone());
        answer.map(|answer| (answer, chain.prefix_file))
    })?;
    let mut json = verdict_json(&answer, &expected);
    json["verified"] = true.into();
    let is_usual = has_usual_prompt_ids(&commitment, &answer);
    json["usual_prompt_ids"] = is_usual.into();
    let mut lines = Lines::default().answer(&answer);
    if !is_usual && expected.prompt.is_none() && expected.request.is_none() {
        lines = lines.unusual_prompt(&answer);
    }
    let messages = conversation(&commitment, &answer);
    json["messages"] = messages_json(messages.as_deref());
    if let Some(messages) = messages {
        lines = lines.conversation(&messages);
    }
    let verdict = verdict(&answer, &expected, prefix_file.as_deref());
    Ok(output.either(&json, &lines.sentence(verdict))?)
}

fn verdict(answer: &Answer, expected: &Expected, prefix_file: Option<&Path>) -> String {
    let mut verdict = String::from(match answer.max_new_tokens() {
        0 if answer.is_prefix() => PREFIX_VERDICT,
        0 => SCORE_VERDICT,
        _ => VERDICT,
    });
    // A provider can hand over a fresh prefix in place of an earlier turn's proof.
    if let Some(file) = prefix_file.filter(|_| !answer.is_prefix()) {
        verdict += &format!(
            ", after the hidden system prompt in {}, which must be the file that the model's owner \
             published",
            file.display()
        );
    }
    if expected.is_cut_by_prover(answer) {
        verdict += &format!(", {CUT}");
    }
    verdict += ".";
    if answer.is_stream_replaced() {
        verdict += &format!(" {REPLACED}");
    }
    if answer.is_prompt_hidden() && answer.prompt_ids().is_empty() {
        verdict += &format!(" {UNOPENED}");
    }
    if expected.is_seed_chosen_by_prover(answer) {
        verdict += &format!(" {FREE_SEED}");
    }
    if let Some(Choice { index, count: count @ 2.., .. }) = answer.choice() {
        verdict +=
            &format!(" That is only choice {index} of {count}: each other needs its own proof.");
    }
    verdict
}
