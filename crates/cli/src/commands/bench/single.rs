//! Times one answer, its proof and the proof's check.

use indicatif::{BinaryBytes, HumanCount};
use serde_json::json;
use sworn::internal::{self, parts};
use sworn::{Answer, Expected, Request};

use super::{Bench, Run};
use crate::error::Result;
use crate::output::{Lines, Output};
use crate::phases::{breakdown, by_name, time};

impl Bench {
    /// Proves a run's past, which is not timed. Returns its request, and the past as verified.
    fn start(&mut self, run: Run) -> Result<(Request, Option<Answer>)> {
        let vocabulary = self.prover.commitment().vocabulary();
        let mut request = run.request(vocabulary, 0);
        if run.past == 0 {
            return Ok((request, None));
        }
        let first = Run { prompt: 0, reply: 1, ..run }.request(vocabulary, 0);
        let answer = self.prover.generate(&first, |_| ())?;
        let proof = request.after.insert(self.prover.prove_unchecked(&answer)?);
        let verified = sworn::verify(self.prover.commitment(), proof, &Expected::default())?;
        Ok((request, Some(verified)))
    }

    pub(super) fn measure(&mut self, run: Run, output: Output) -> Result<()> {
        let (request, past) = self.start(run)?;
        let prover = &mut self.prover;
        let answer = time(|| prover.generate(&request, |_| ()))?;
        let proof = time(|| prover.prove_unchecked(&answer.value))?;
        let commitment = prover.commitment();
        let check = || {
            time(|| internal::check_new(commitment, &proof.value, past.clone()))
                .map(|timed| timed.seconds)
        };
        let verify_seconds = check()?;
        let (mut verify, mut verify_threads_seconds) = (format!("{verify_seconds:.3} s"), None);
        if let Some(threads) = self.verify_threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build()?;
            let seconds = verify_threads_seconds.insert(pool.install(check)?);
            verify += &format!(", and {seconds:.3} s on {threads} threads");
        }

        let Run { past, prompt, reply, .. } = run;
        let after = if past > 0 { format!(" after {past}") } else { String::new() };
        let (bytes, engine) = (proof.value.as_bytes(), parts::engine(prover));
        let header = sworn_verifier::Proof::from_bytes(bytes).expect("it has verified").header;
        let keys = engine.planner().keys(&header.statement, &header.layout);
        let (bytes, keys) =
            (bytes.len(), keys.map_err(|cause| sworn::Error::Prover(cause.into()))?);
        let (host_peak, device_peak) = (host_peak_bytes(), engine.peak_bytes());
        let layout = internal::layout(&proof.value)?;
        let peaks = [(host_peak, "host"), (device_peak, "device")].into_iter();
        let peaks = peaks.filter_map(|(peak, at)| Some(format!("{} {at}", BinaryBytes(peak?))));
        let lines = Lines::default()
            .sentence("")
            .field("tokens", format_args!("{prompt} + {reply}{after}"))
            .field("generate", format_args!("{:.3} s", answer.seconds))
            .field("prove", breakdown(proof.seconds, &proof.phases))
            .field("verify", verify)
            .field(
                "proof",
                format_args!("{}, {} keys", BinaryBytes(bytes as u64), HumanCount(keys)),
            )
            .field("layout", &layout)
            .field("peak", peaks.collect::<Vec<_>>().join(", "));
        let json = json!({
            "shape": self.shape,
            "blocks": self.prover.commitment().blocks(),
            "device": self.device,
            "threads": rayon::current_num_threads(),
            "prompt_tokens": prompt,
            "new_tokens": reply,
            "past_tokens": past,
            "commit_seconds": self.commit_seconds,
            "load_seconds": self.load_seconds,
            "generate_seconds": answer.seconds,
            "prove_seconds": proof.seconds,
            "verify_seconds": verify_seconds,
            "verify_threads_seconds": verify_threads_seconds,
            "proof_bytes": bytes,
            "keys": keys,
            "layout": layout,
            "peak_host_bytes": host_peak,
            "peak_device_bytes": device_peak.unwrap_or(0),
            "commit_phases": by_name(&self.commit_phases),
            "phases": by_name(&proof.phases),
        });
        Ok(output.either(&json, &lines)?)
    }
}

/// The largest resident size so far, mapped files included.
#[cfg(unix)]
fn host_peak_bytes() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    getrusage(UsageWho::RUSAGE_SELF).ok().map(|usage| usage.max_rss() as u64 * unit)
}

#[cfg(not(unix))]
fn host_peak_bytes() -> Option<u64> {
    None
}
