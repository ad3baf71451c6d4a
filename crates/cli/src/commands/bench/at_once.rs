//! Times proofs that are made together.

use serde_json::json;
use sworn::{Request, internal};

use super::{Bench, Run};
use crate::error::Result;
use crate::output::{Lines, Output};
use crate::phases::time;

impl Bench {
    /// Each text is another, and has what would be the run's past in its prompt.
    pub(super) fn measure_at_once(&mut self, run: Run, count: usize, output: Output) -> Result<()> {
        let prover = &mut self.prover;
        let vocabulary = prover.commitment().vocabulary();
        let request = |number| run.request(vocabulary, number);
        let answers = prover.generate_all(&Vec::<Request>::from_iter((0..count).map(request)));
        let answers = answers.into_iter().collect::<sworn::Result<Vec<_>>>()?;
        let proofs = time(|| {
            internal::prove_all_unchecked(prover, &answers)
                .into_iter()
                .collect::<sworn::Result<Vec<_>>>()
        })?;
        proofs
            .value
            .iter()
            .try_for_each(|proof| internal::check_new(prover.commitment(), proof, None))?;

        let (prompt, reply, each) =
            (run.past + run.prompt, run.reply, proofs.seconds / count as f64);
        let lines = Lines::default().sentence("").field(
            "at once",
            format_args!("{each:.3} s each for {count} proofs of {prompt} + {reply}"),
        );
        let json = json!({
            "shape": self.shape, "device": self.device, "prompt_tokens": prompt, "new_tokens": reply,
            "at_once": count, "prove_seconds_each": each,
        });
        Ok(output.either(&json, &lines)?)
    }
}
