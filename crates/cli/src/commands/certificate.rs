//! `sworn prove --requests`, and `sworn verify` of what that writes.

use std::path::Path;

use indicatif::BinaryBytes;
use serde_json::{Value, json};
use sworn::internal::fields::answer_json;
use sworn::internal::{self, Certified};
use sworn::{Answer, Certificate, Commitment, Prover, Request};

use crate::error::Result;
use crate::output::{Lines, Output};
use crate::phases::time;

pub fn prove(
    (mut prover, device): (Prover, String),
    requests: &[Request],
    path: &Path,
    force: bool,
    output: Output,
) -> Result<()> {
    let made = time(|| internal::certify(&mut prover, &[requests], path, force))?;
    let Certified { certificate, resumed, packs } = made.value;
    let answers = certificate.answers_to(requests)?;
    let bytes = path.metadata().map_or(0, |metadata| metadata.len());
    let mut lines =
        Lines::default().field("model", prover.commitment().id()).field("answers", answers.len());
    if resumed > 0 {
        lines = lines.field("resumed", format_args!("{resumed} were proved by an earlier run"));
    }
    let lines = lines.sentence(format_args!(
        "Proved in {:.1} s: {} ({}).",
        made.seconds,
        path.display(),
        BinaryBytes(bytes)
    ));
    let mut json = list(prover.commitment(), &answers);
    json["resumed"] = resumed.into();
    json["packs"] = packs.into();
    json["prove_seconds"] = made.seconds.into();
    json["certificate_bytes"] = bytes.into();
    json["device"] = device.into();
    Ok(output.either(&json, &lines)?)
}

pub fn verify(
    commitment: &Commitment,
    path: &Path,
    requests: Option<&[Request]>,
    output: Output,
) -> Result<()> {
    let certificate =
        tracing::info_span!("verify").in_scope(|| Certificate::verify(commitment, path))?;
    let answers = match requests {
        Some(requests) => certificate.answers_to(requests)?,
        None => certificate.answers()?.into(),
    };
    let mut json = list(commitment, &answers);
    json["verified"] = true.into();
    let mut lines = Lines::default().field("model", commitment.id());
    for (index, answer) in answers.iter().enumerate() {
        lines = lines.sentence("").field("answer", index + 1).exchange(answer);
        let is_usual = internal::has_usual_prompt_ids(commitment, answer);
        json["answers"][index]["usual_prompt_ids"] = is_usual.into();
        if !is_usual && requests.is_none() {
            lines = lines.unusual_prompt(answer);
        }
    }
    let verdict = format!(
        "Verified: these are all {} answers of the certificate, each from the committed model.",
        answers.len()
    );
    Ok(output.either(&json, &lines.sentence("").sentence(verdict))?)
}

fn list(commitment: &Commitment, answers: &[Answer]) -> Value {
    let answers: Value = answers.iter().map(answer_json).collect();
    json!({ "model_id": commitment.id().to_string(), "answers": answers })
}
