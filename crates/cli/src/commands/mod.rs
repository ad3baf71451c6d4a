//! One file for each command.

mod bench;
mod certificate;
mod commit;
mod completions;
mod demo;
mod doctor;
mod eval;
mod generate;
mod groth16;
mod inspect;
mod matmul_bm;
mod prefix;
mod prove;
mod serve;
mod verify;

use crate::error::Result;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Commit to a model: write NAME.commitment (publish it) and NAME.key (keep it secret)
    Commit(commit::Options),
    /// Print the committed model's answer, without a proof
    Generate(generate::Options),
    /// Generate an answer and prove it, or prove a text's score, or a certificate of many requests
    Prove(prove::Options),
    /// Hide a system prompt: write a proof to publish beside the commitment, for --after
    Prefix(prefix::Options),
    /// Check a proof or a certificate, and print what it proves
    Verify(verify::Options),
    /// Answer over HTTP as OpenAI's API does, and prove each answer
    Serve(serve::Options),
    /// Describe a commitment, a key, a proof or a certificate
    Inspect(inspect::Options),
    /// Measure the committed model's perplexity on a text, and its tensors' use of their ranges
    Eval(eval::Options),
    /// Time a commitment, a generation, a proof and its check, on random weights of a real shape
    Bench(bench::Options),
    /// Time one stacked sumcheck of matrix products, as zkLLM's matmul-bm does
    MatmulBm(matmul_bm::Options),
    /// Download a small model, prove an answer, verify it, and see a forgery rejected
    Demo(demo::Options),
    /// Groth16: prove and verify with circom's files, or run the SNARK challenge's prover
    #[command(subcommand)]
    Groth16(groth16::Command),
    /// Say what this machine has for proving, and how to get what is missing
    Doctor,
    /// Print a script that makes a shell complete these commands
    Completions(completions::Options),
}

impl Command {
    pub fn run(self, output: Output) -> Result<()> {
        match self {
            Self::Commit(options) => commit::run(options, output),
            Self::Generate(options) => generate::run(options, output),
            Self::Prove(options) => prove::run(options, output),
            Self::Prefix(options) => prefix::run(options, output),
            Self::Verify(options) => verify::run(options, output),
            Self::Serve(options) => serve::run(options, output),
            Self::Inspect(options) => inspect::run(options, output),
            Self::Eval(options) => eval::run(options, output),
            Self::Bench(options) => bench::run(options, output),
            Self::MatmulBm(options) => matmul_bm::run(options, output),
            Self::Demo(options) => demo::run(options, output),
            Self::Groth16(command) => groth16::run(command, output),
            Self::Doctor => doctor::run(output),
            Self::Completions(options) => completions::run(options, output),
        }
    }
}
