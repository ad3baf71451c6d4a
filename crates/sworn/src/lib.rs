//! Zero-knowledge proofs that a text is exactly what a committed language model wrote.
//!
//! The model's owner commits once, publishes the [`Commitment`] and keeps the [`Key`]:
//!
//! ```no_run
//! # #[cfg(feature = "prover")]
//! # fn main() -> sworn::Result<()> {
//! use sworn::{CommitOptions, Device, Key, Model, ModelOptions, Prover, Request};
//!
//! let device = Device::cpu();
//! let model = Model::open("openai-community/gpt2", &ModelOptions::default())?;
//! sworn::commit(&model, "gpt2", &CommitOptions::default(), &device)?;
//!
//! let mut prover = Prover::new(Key::open("gpt2.key")?, device)?;
//! let request = Request::new("The capital of France is");
//! let answer = prover.generate(&request, |text| print!("{text}"))?;
//! prover.prove(&answer)?.save("answer.proof")
//! # }
//! # #[cfg(not(feature = "prover"))]
//! # fn main() {}
//! ```
//!
//! Anyone can then check an answer, with no weights and no GPU:
//!
//! ```no_run
//! # fn main() -> sworn::Result<()> {
//! use sworn::{Commitment, Expected, Proof};
//!
//! let commitment = Commitment::open("gpt2.commitment")?;
//! let proof = Proof::open_for("answer.proof", &commitment)?;
//! let expected = Expected::for_prompt("The capital of France is");
//! let answer = sworn::verify(&commitment, &proof, &expected)?;
//! println!("{:?}", answer.completion());
//! # Ok(())
//! # }
//! ```
//!
//! A chat's next turn need not be proved from its start. The owner puts the last proof in
//! [`Request::after`], and the reader puts what [`verify`] gave for that proof in
//! [`Expected::after`].
//!
//! [`Request::salt`] hides a prompt, and `Prover::prefix` a system prompt. [`Request::score`] proves
//! a given text's log-probability. `Prover::certify` proves many requests in one [`Certificate`].
//!
//! With `default-features = false` only that second half is built. The features are `prover`,
//! `cuda`, `hub` (downloads), and `groth16` and `tensors` (the modules of those names).
//!
//! [`openai`] checks a proof against a server's request and response. [`operators`] proves programs
//! of your own over tensors.
//!
//! Long work reports itself through `tracing`: a span for each phase, and events with the fields
//! `done` and `total`. A span with the field `parallel` is entered by many threads at once, within
//! another phase.
//!
//! What these pages show keeps working in every later release. The words of messages and of spans
//! may change, and so may all that is hidden from these pages.

#![forbid(unsafe_code)]
#![warn(missing_debug_implementations, missing_docs)]

/// `Debug` for types whose contents are secret or huge.
macro_rules! debug_by_name {
    ($($name:ident),*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

mod answer;
mod certificate;
mod commitment;
mod decoding;
mod difference;
mod error;
#[cfg(feature = "groth16")]
pub mod groth16;
mod guidance;
mod hidden;
#[doc(hidden)]
pub mod internal;
mod model_id;
pub mod openai;
pub mod operators;
mod past;
mod proof;
mod request;
mod salt;
mod score;
mod screened;
mod seed;
mod stop_strings;
mod stream;
#[cfg(feature = "tensors")]
pub mod tensors;
mod verify;
mod wording;

#[cfg(feature = "prover")]
mod batch;
#[cfg(feature = "prover")]
mod certify;
#[cfg(feature = "prover")]
mod commit;
#[cfg(feature = "prover")]
mod device;
#[cfg(feature = "prover")]
mod evaluation;
#[cfg(feature = "prover")]
mod file_kind;
#[cfg(feature = "prover")]
mod key;
#[cfg(feature = "prover")]
mod key_index;
#[cfg(feature = "prover")]
mod model;
#[cfg(feature = "prover")]
mod output;
#[cfg(feature = "prover")]
mod prefix;
#[cfg(feature = "prover")]
mod prepared;
#[cfg(feature = "prover")]
mod prover;
#[cfg(feature = "prover")]
mod recalled;
#[cfg(feature = "prover")]
mod save;
#[cfg(feature = "prover")]
mod self_check;

pub use answer::{Answer, Prompt, Stop};
pub use certificate::Certificate;
pub use commitment::Commitment;
pub use decoding::Decoding;
pub use error::{Cause, Error, Rejection, Result};
pub use guidance::Guidance;
pub use model_id::ModelId;
pub use past::{Past, ProofId};
pub use proof::{Claim, Proof};
pub use request::Request;
pub use salt::Salt;
#[doc(hidden)]
pub use score::Logprobs;
pub use score::{Continuation, TokenScore};
pub use sworn_text::Message;
pub use verify::{Expected, verify};
#[cfg(feature = "prover")]
pub use {
    commit::{CommitOptions, commit},
    device::Device,
    evaluation::{Evaluation, RangeUse},
    key::Key,
    model::{Model, ModelOptions},
    prover::Prover,
};
