//! `sworn verify`

use std::path::PathBuf;

use sworn::internal::{Chain, FileKind, Link, has_usual_prompt_ids};
use sworn::openai::{Choice, RequestBody, ResponseBody};
use sworn::{Commitment, Expected, ModelId};

use crate::error::Result;
use crate::files::{expect_kind, read_text};
use crate::guidance::GuidanceOptions;
use crate::output::{Lines, Output, answer_json, id_list};
use crate::prompt::{PromptOptions, token_ids};
use crate::sampling::SamplingOptions;

pub const VERDICT: &str = "Verified: the committed model wrote this completion for this prompt.";
const CUT_VERDICT: &str = "Verified: the committed model wrote this completion for this prompt, but \
                           it was cut by a limit that the request did not set.";
const FREE_SEED: &str =
    "The server chose the draw, since the request has neither a seed nor a nonce.";
const UNUSUAL: &str =
    "Warning: the model was given these ids, which are not those of the prompt's text.";

/// Under this name clap takes a list as one value.
type Ids = Vec<u32>;

#[derive(clap::Args)]
#[command(after_help = "Each option must equal the proof's. With a prompt, the proof must also \
                        be greedy, honour the end token and have no stop string or schema, unless the \
                        options say otherwise.")]
pub struct Options {
    /// The commitment that the model's owner published
    commitment: PathBuf,
    /// The proof to check
    proof: PathBuf,
    /// An earlier proof that it continues; once for each link of the chain, in any order
    #[arg(long, value_name = "PROOF")]
    after: Vec<PathBuf>,
    /// The model id that the owner published
    #[arg(long, value_name = "HEX")]
    model_id: Option<ModelId>,
    /// The JSON body that was sent to a server
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// The body that the server sent back: JSON, or a stream's events
    #[arg(long, value_name = "FILE")]
    response: Option<PathBuf>,
    /// Which of the request's choices the proof must be of, from 0 [default: any one]
    #[arg(long, value_name = "N", requires = "request")]
    choice: Option<usize>,
    /// The bodies of an exchange with /v1/responses that the request refers to; oldest first
    #[arg(long, num_args = 2, value_names = ["REQUEST", "RESPONSE"], requires = "request")]
    earlier: Vec<PathBuf>,
    #[command(flatten)]
    prompt: PromptOptions,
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
    let commitment = Commitment::open(expect_kind(&options.commitment, FileKind::Commitment)?)?;
    let links: Vec<_> = options.after.into_iter().map(Link::File).collect();
    let answer = tracing::info_span!("verify").in_scope(|| {
        let chain = Chain::verify(&commitment, &links)?;
        chain.check(&chain.open(&options.proof)?, expected.clone())
    })?;
    let mut json = answer_json(&answer);
    json["verified"] = true.into();
    json["proof_id"] = answer.proof_id().map(|id| id.to_string()).into();
    let is_usual = has_usual_prompt_ids(&commitment, &answer);
    json["usual_prompt_ids"] = is_usual.into();
    let mut lines = Lines::default().answer(&answer);
    if !is_usual && expected.prompt.is_none() && expected.request.is_none() {
        lines = lines.field("prompt ids", id_list(answer.prompt_ids())).sentence(UNUSUAL);
    }
    let is_cut = expected.is_cut_by_prover(&answer);
    json["cut_by_prover"] = is_cut.into();
    let mut verdict = String::from(if is_cut { CUT_VERDICT } else { VERDICT });
    let is_seed_free = expected.is_seed_chosen_by_prover(&answer);
    json["seed_chosen_by_prover"] = is_seed_free.into();
    if is_seed_free {
        verdict += &format!(" {FREE_SEED}");
    }
    json["choice"] = answer.choice().map(|choice| choice.index).into();
    json["choices"] = answer.choice().map(|choice| choice.count).into();
    if let Some(Choice { index, count: count @ 2.., .. }) = answer.choice() {
        verdict +=
            &format!(" That is only choice {index} of {count}: each other needs its own proof.");
    }
    Ok(output.either(&json, &lines.sentence(verdict))?)
}
