//! What JavaScript can ask for. A file is named by its place among the call's files, and a value
//! that is kept here by its handle.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use sworn::internal::options::{Failure, Options};
use sworn::internal::{self, Chain, Link, fields};
use sworn::openai::{RequestBody, ResponseBody};
use sworn::{Answer, Certificate, Commitment, Expected, Proof, Request};

type Result<T> = std::result::Result<T, Failure>;
type Handle = u64;
type File = usize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Commitment {
        keep_as: Handle,
        file: File,
    },
    Verify {
        keep_as: Handle,
        commitment: Handle,
        proof: File,
        checks: Box<Checks>,
    },
    /// What helps a reader of a verified answer, and has no bearing on the verdict.
    Present {
        commitment: Handle,
        answer: Handle,
    },
    Certificate {
        commitment: Handle,
        file: File,
        model_id: Option<String>,
        requests: Requests,
    },
    /// The token limit that a server must keep to.
    Limit {
        commitment: Handle,
        options: String,
        prefix: Option<Handle>,
    },
    /// Where a proof says that it stands in a chain.
    Place {
        proof: File,
    },
    Release {
        handle: Handle,
    },
}

#[derive(Deserialize)]
struct Checks {
    options: String,
    after: Vec<Earlier>,
    request: Option<File>,
    response: Option<File>,
    earlier: Vec<(File, File)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Earlier {
    Answer(Handle),
    Proof(File),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Requests {
    Any,
    Each(Vec<String>),
    Lines(String),
}

#[derive(Default)]
pub struct Store {
    commitments: HashMap<Handle, Commitment>,
    answers: HashMap<Handle, Answer>,
}

impl Store {
    pub fn run(&mut self, call: &[u8], mut files: Vec<Vec<u8>>) -> Result<Value> {
        let call = serde_json::from_slice(call).map_err(|it| Failure::Request(it.to_string()))?;
        Ok(match call {
            Call::Commitment { keep_as, file } => {
                let commitment = Commitment::from_bytes(&files[file])?;
                let (id, context) = (commitment.id().to_string(), commitment.context());
                self.commitments.insert(keep_as, commitment);
                json!({ "modelId": id, "context": context })
            }
            Call::Verify { keep_as, commitment, proof, checks } => {
                let mut take = |file: File| Proof::from_bytes(std::mem::take(&mut files[file]));
                let link = |earlier: &Earlier| match earlier {
                    Earlier::Answer(handle) => Link::Verified(self.answers[handle].clone().into()),
                    Earlier::Proof(file) => Link::Proof(take(*file)),
                };
                let (links, proof) = (Vec::from_iter(checks.after.iter().map(link)), take(proof));
                let expected = checks.expected(&files)?;
                let chain = Chain::verify(&self.commitments[&commitment], &links)?;
                let answer = chain.check(&proof, expected.clone())?;
                let json = with_exact_seed(fields::verdict_json(&answer, &expected));
                self.answers.insert(keep_as, answer);
                json
            }
            Call::Present { commitment, answer } => {
                let (commitment, answer) = (&self.commitments[&commitment], &self.answers[&answer]);
                let messages = internal::conversation(commitment, answer);
                json!({
                    "usual_prompt_ids": internal::has_usual_prompt_ids(commitment, answer),
                    "messages": fields::messages_json(messages.as_deref()),
                })
            }
            Call::Certificate { commitment, file, model_id, requests } => {
                let (commitment, requests) = (&self.commitments[&commitment], requests.read()?);
                internal::check_model(commitment, model_id.map(|hex| hex.parse()).transpose()?)?;
                let certificate = Certificate::verify_bytes(commitment, &files[file])?;
                let answers = match requests {
                    Some(requests) => certificate.answers_to(&requests)?,
                    None => certificate.answers()?.into(),
                };
                Value::from_iter(answers.iter().map(|answer| {
                    let mut json = fields::verdict_json(answer, &Expected::default());
                    json["usual_prompt_ids"] =
                        internal::has_usual_prompt_ids(commitment, answer).into();
                    with_exact_seed(json)
                }))
            }
            Call::Limit { commitment, options, prefix } => {
                let request = Options::parse(&options)?.request()?;
                let prefix = prefix.map(|handle| &self.answers[&handle]);
                let statement =
                    internal::statement(&self.commitments[&commitment], &request, prefix);
                statement?.max_new_tokens.into()
            }
            Call::Place { proof } => {
                let proof = Proof::from_bytes(files.swap_remove(proof));
                let claim = proof.claim()?;
                json!({
                    "id": proof.id().to_string(),
                    "earlierId": claim.past.map(|past| past.proof_id.to_string()),
                    "isPrefix": claim.prompt_len == 0,
                })
            }
            Call::Release { handle } => {
                self.commitments.remove(&handle);
                self.answers.remove(&handle);
                Value::Null
            }
        })
    }
}

impl Checks {
    fn expected(self, files: &[Vec<u8>]) -> Result<Expected> {
        let request = |file: File| RequestBody::from_bytes(&files[file]);
        let response = |file: File| ResponseBody::from_bytes(&files[file]);
        let mut expected = Options::parse(&self.options)?.expected()?;
        // If the server refused the request, its own words say best why.
        expected.response = self.response.map(response).transpose()?;
        expected.request = self.request.map(request).transpose()?;
        for (sent, received) in self.earlier {
            expected.earlier.push((request(sent)?, response(received)?));
        }
        Ok(expected)
    }
}

impl Requests {
    fn read(self) -> Result<Option<Vec<Request>>> {
        let parse = |json: &String| Options::parse(json)?.request();
        Ok(match self {
            Self::Any => None,
            Self::Each(all) => Some(all.iter().map(parse).collect::<Result<_>>()?),
            Self::Lines(text) => Some(Request::read_lines(&text, Path::new("the requests"))?),
        })
    }
}

/// JavaScript would round a number of over 53 bits.
fn with_exact_seed(mut json: Value) -> Value {
    json["seed"] = json["seed"].as_u64().map(|seed| seed.to_string()).into();
    json
}
