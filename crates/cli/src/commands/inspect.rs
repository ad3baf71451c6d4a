//! `sworn inspect`

use std::path::PathBuf;

use indicatif::{BinaryBytes, HumanCount};
use serde_json::{Value, json};
use sworn::internal::fields::{if_any, with_decoding, with_past};
use sworn::internal::{self, Contents, FileKind};
use sworn::{Claim, Commitment, Key, ProofId};

use crate::error::{Error, Result};
use crate::output::{Lines, Output, id_list};

const UNVERIFIED: &str = "This is only what the file claims. Check it with `sworn verify`.";

#[derive(clap::Args)]
pub struct Options {
    /// A commitment, a key, a proof or a certificate
    file: PathBuf,
}

pub fn run(Options { file }: Options, output: Output) -> Result<()> {
    let (contents, bytes) = internal::inspect(&file)?;
    let size = bytes.map(|bytes| format!(", {}", BinaryBytes(bytes))).unwrap_or_default();
    let heading = |kind: FileKind| Lines::default().field("file", kind.name().to_owned() + &size);
    let (kind, (mut json, lines)) = match contents {
        Contents::Commitment(it) => {
            (FileKind::Commitment, commitment(&it, heading(FileKind::Commitment)))
        }
        Contents::Key(it) => (FileKind::Key, key(&it, heading(FileKind::Key))),
        Contents::Proof(claim, layout, id) => {
            (FileKind::Proof, proof(&claim, &layout, id, heading(FileKind::Proof)))
        }
        Contents::Certificate(model) => {
            let lines = heading(FileKind::Certificate).field("model", model).sentence(UNVERIFIED);
            (FileKind::Certificate, (json!({ "model_id": model.to_string() }), lines))
        }
        Contents::TensorProof => return Err(Error::TensorProof(file)),
        Contents::Unknown => return Err(Error::UnknownFile(file)),
    };
    json["kind"] = kind.name().into();
    json["bytes"] = bytes.into();
    Ok(output.either(&json, &lines)?)
}

fn commitment(commitment: &Commitment, lines: Lines) -> (Value, Lines) {
    let parameters = u64::try_from(commitment.parameters()).unwrap_or(u64::MAX);
    let matches = commitment.program_matches_config();
    let verdict = if matches { "is" } else { "is NOT" };
    let end_tokens = id_list(commitment.end_tokens());
    let tokenizer = if commitment.has_tokenizer() { "included" } else { "none" };
    let problem = internal::check_tokenizer(commitment).err().map(|error| error.to_string());
    let lines = lines
        .field("model", commitment.id())
        .field("parameters", format_args!("{}, counted from the program", HumanCount(parameters)))
        .field("blocks", commitment.blocks())
        .field("context", format_args!("{} tokens", commitment.context()))
        .field("vocabulary", format_args!("{} tokens", commitment.vocabulary()))
        .field("end tokens", if end_tokens.is_empty() { "none" } else { &end_tokens })
        .field("tokenizer", problem.as_deref().unwrap_or(tokenizer))
        .field(
            "chat",
            if commitment.has_chat_template() { "has a template" } else { "no template" },
        )
        .text("compiler", commitment.compiler())
        .text("config", commitment.config())
        .sentence(format_args!(
            "The program {verdict} the one that this compiler gives for this configuration."
        ));
    let json = json!({
        "model_id": commitment.id().to_string(),
        "parameters": parameters,
        "blocks": commitment.blocks(),
        "context": commitment.context(),
        "vocabulary": commitment.vocabulary(),
        "end_tokens": commitment.end_tokens(),
        "has_tokenizer": commitment.has_tokenizer(),
        "has_chat_template": commitment.has_chat_template(),
        "compiler": commitment.compiler(),
        "config": commitment.config(),
        "program_matches_config": matches,
    });
    (json, lines)
}

fn key(key: &Key, lines: Lines) -> (Value, Lines) {
    let hiding = if key.is_public() { "no: committed with --public" } else { "yes" };
    let (mut json, lines) = commitment(key.commitment(), lines.field("hiding", hiding));
    json["public"] = key.is_public().into();
    (json, lines)
}

fn proof(claim: &Claim, layout: &str, id: Option<ProofId>, lines: Lines) -> (Value, Lines) {
    let id = id.map(|id| id.to_string());
    let prompt = match claim.is_prompt_hidden {
        true => format!("hidden, {} tokens", claim.prompt_len),
        false => format!("ids {}", id_list(&claim.prompt_ids)),
    };
    let (label, ids) = match &claim.continuation_ids[..] {
        [] => ("completion", &claim.completion_ids[..]),
        given => ("scored", given),
    };
    let lines = lines
        .field("id", id.as_deref().unwrap_or("the file's BLAKE3 hash"))
        .field("model", claim.model_id)
        .prefix(claim.prefix_len)
        .field("prompt", prompt)
        .field(label, format_args!("ids {}", id_list(ids)))
        .past(claim.past)
        .rule(claim.decoding, claim.ignore_eos, claim.max_new_tokens)
        .stop_strings(&claim.stop_strings);
    let lines = lines.constraint(claim.is_constrained);
    let lines = lines.nonce(claim.nonce.as_deref()).field("layout", layout).sentence(UNVERIFIED);
    let json = json!({
        "model_id": claim.model_id.to_string(),
        "prompt_ids": if_any(&claim.prompt_ids),
        "prompt_tokens": claim.prompt_len,
        "prompt_hidden": claim.is_prompt_hidden,
        "prefix_tokens": claim.prefix_len,
        "continuation_ids": if_any(&claim.continuation_ids),
        "completion_ids": claim.completion_ids,
        "max_new_tokens": claim.max_new_tokens,
        "ignore_eos": claim.ignore_eos,
        "nonce": claim.nonce,
        "stop_strings": claim.stop_strings,
        "constrained": claim.is_constrained,
        "proof_id": id,
        "layout": layout,
    });
    (with_past(with_decoding(json, claim.decoding), claim.past), lines)
}
