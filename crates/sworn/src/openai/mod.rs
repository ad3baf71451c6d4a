//! The bodies of OpenAI's API, as `sworn serve` reads and writes them.
//!
//! A requester checks a proof against the bytes that it sent and received:
//!
//! ```no_run
//! # fn main() -> sworn::Result<()> {
//! use sworn::openai::{RequestBody, ResponseBody};
//! use sworn::{Commitment, Expected, Proof};
//!
//! let mut expected = Expected::default();
//! expected.request = Some(RequestBody::open("request.json")?);
//! expected.response = Some(ResponseBody::open("response.json")?);
//! let commitment = Commitment::open("smol.commitment")?;
//! let proof = Proof::open_for("answer.proof", &commitment)?;
//! let answer = sworn::verify(&commitment, &proof, &expected)?;
//! println!("{:?}, cut: {}", answer.reply(), expected.is_cut_by_prover(&answer));
//! # Ok(())
//! # }
//! ```

mod choices;
mod claims;
mod events;
pub(crate) mod exchange;
mod json;
mod logprobs;
pub(crate) mod notice;
mod proven;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is for the server")]
pub mod report;
mod request;
mod response;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is for the server")]
pub mod responses;

pub use exchange::Choice;
#[doc(hidden)]
pub use logprobs::Extras;
pub use request::{Endpoint, Refusal, RequestBody};
pub use response::ResponseBody;
