//! `sworn demo`

use std::path::PathBuf;

use indicatif::BinaryBytes;
use sworn::internal::fields::answer_json;
use sworn::{Commitment, Expected, Key, Model, ModelOptions, Proof, Prover, Request, internal};

use super::verify::VERDICT;
use crate::error::{Error, Result};
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};
use crate::phases::time;

const PROMPT: &str = "The capital of France is";
const NEW_TOKENS: usize = 8;

#[derive(clap::Args)]
pub struct Options {
    /// A checkpoint's folder, or an id on the Hugging Face Hub
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: PathBuf,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let say = |sentence: &str| output.lines(&Lines::default().sentence(sentence));
    let device = options.device.open()?;
    say(&format!("1. The owner commits to {}.", options.model.display()))?;
    let model = Model::open(options.model, &ModelOptions::default())?;
    let key = time(|| Key::ephemeral(&model, &device))?;
    say(&format!("   Done in {:.1} s. The commitment shows nothing of the weights.", key.seconds))?;

    say(&format!("2. The owner answers {PROMPT:?}, and proves the answer."))?;
    let mut prover = Prover::new(key.value, device)?;
    let mut request = Request::new(PROMPT);
    request.max_new_tokens = Some(NEW_TOKENS);
    prover.prepare(&request)?;
    let answer = prover.generate(&request, |_| ())?;
    let proof = time(|| prover.prove_unchecked(&answer))?;
    let size = BinaryBytes(proof.value.as_bytes().len() as u64);
    say(&format!("   Done in {:.1} s. The proof has {size}.", proof.seconds))?;

    say("3. Anyone checks the proof, with the commitment and no weights.")?;
    let (commitment, any) = (prover.commitment(), Expected::default());
    internal::check_new(commitment, &proof.value, None)?;
    let lines = Lines::default().sentence("").answer(&answer).sentence(format_args!("{VERDICT}."));
    output.lines(&lines.sentence(""))?;

    say("4. A forger changes the completion's first token, and the proof is checked again.")?;
    let forgery = forge(commitment, &proof.value);
    let verdict =
        tracing::info_span!("verify").in_scope(|| sworn::verify(commitment, &forgery, &any));
    let rejection = match verdict {
        Err(sworn::Error::Rejected(rejection)) => rejection.to_string(),
        Err(other) => return Err(other.into()),
        Ok(_) => return Err(Error::ForgeryAccepted),
    };
    let mut json = answer_json(&answer);
    json["verified"] = true.into();
    json["forgery_rejected"] = rejection.as_str().into();
    Ok(output
        .either(&json, &Lines::default().sentence(format_args!("   Rejected: {rejection}.")))?)
}

/// A true proof with another first token of its completion. That is no end token, so that nothing
/// but the cryptography can object to it.
fn forge(commitment: &Commitment, proof: &Proof) -> Proof {
    let mut forgery = sworn_verifier::Proof::from_bytes(proof.as_bytes()).expect("it has verified");
    let first = &mut forgery.header.statement.tokens[forgery.header.statement.prompt_len];
    let mut others = (*first + 1..commitment.vocabulary() as u32).chain(0..*first);
    *first = others.find(|id| !commitment.end_tokens().contains(id)).unwrap_or(*first + 1);
    Proof::from_bytes(forgery.to_bytes())
}
