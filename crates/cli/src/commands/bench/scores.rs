//! `sworn bench --scores`: a certificate of many scores.

use indicatif::BinaryBytes;
use serde_json::json;
use sworn::internal;
use sworn::{Certificate, Request};

use super::{Bench, Run};
use crate::error::{Error, Result};
use crate::output::{Lines, Output};
use crate::phases::{breakdown, by_name, time};

impl Bench {
    /// The time to prove is all that `sworn prove --requests` takes once its key is loaded.
    pub(super) fn measure_scores(&mut self, run: Run, count: usize, output: Output) -> Result<()> {
        let (Run { prompt, reply, .. }, commitment) = (run, self.prover.commitment().clone());
        let request = |number| {
            let whole = Run { past: 0, prompt: prompt + reply, ..run };
            let mut ids = whole.prompt_ids(commitment.vocabulary(), number);
            let given = ids.split_off(prompt);
            let mut request = Request::new(ids);
            request.score = Some(given.into());
            request
        };
        let requests: Vec<_> = (0..count).map(request).collect();
        let unwritable = |cause| Error::from(sworn::Error::Prover(Box::new(cause)));
        let folder = tempfile::tempdir().map_err(unwritable)?;
        let path = folder.path().join("certificate");
        let made = time(|| internal::certify(&mut self.prover, &[&requests], &path, false))?;
        let verified = time(|| Certificate::verify(&commitment, &path)?.answers_to(&requests))?;

        let (bytes, packs) = (path.metadata().map_err(unwritable)?.len(), made.value.packs);
        let lines = Lines::default()
            .sentence("")
            .field("scores", format_args!("{count} of {prompt} + {reply} tokens, in {packs} packs"))
            .field("prove", breakdown(made.seconds, &made.phases))
            .field("verify", format_args!("{:.3} s", verified.seconds))
            .field("size", BinaryBytes(bytes));
        let json = json!({
            "shape": self.shape, "device": self.device, "scores": count, "packs": packs,
            "prompt_tokens": prompt, "scored_tokens": reply, "prove_seconds": made.seconds,
            "verify_seconds": verified.seconds, "certificate_bytes": bytes,
            "phases": by_name(&made.phases),
        });
        Ok(output.either(&json, &lines)?)
    }
}
