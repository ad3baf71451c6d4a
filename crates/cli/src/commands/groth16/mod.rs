//! `sworn groth16`. `docs/groth16.md` is its manual.

mod bench;
mod challenge;
mod circom;

use sworn::groth16::ChallengeCurve;

use crate::error::Result;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prove a witness with a circom key, as `snarkjs groth16 prove` does
    Prove(circom::ProveOptions),
    /// Check a proof, as `snarkjs groth16 verify` does
    Verify(circom::VerifyOptions),
    /// The Coda/Mina SNARK challenge's prover, on its first curve
    #[command(name = "MNT4753", subcommand)]
    Mnt4753(challenge::Command),
    /// The same, on its second curve
    #[command(name = "MNT6753", subcommand)]
    Mnt6753(challenge::Command),
    /// Time a proof, a sum of points or a transform, on data that is made on the spot
    Bench(bench::Options),
}

pub fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Prove(options) => circom::prove(options, output),
        Command::Verify(options) => circom::verify(options, output),
        Command::Mnt4753(command) => challenge::run(ChallengeCurve::Mnt4753, command, output),
        Command::Mnt6753(command) => challenge::run(ChallengeCurve::Mnt6753, command, output),
        Command::Bench(options) => bench::run(options, output),
    }
}
