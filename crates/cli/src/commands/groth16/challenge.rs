//! `sworn groth16 MNT4753` and `MNT6753`. Their arguments are those of the challenge's provers.

use std::path::PathBuf;

use serde_json::json;
use sworn::groth16::{ChallengeCurve, ChallengeParameters};

use crate::error::Result;
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};
use crate::phases::{by_name, time};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compute the points A, B and C for an input
    Compute {
        #[command(flatten)]
        options: Options,
        /// The witness, the three sides of the constraints, and r
        input: PathBuf,
        /// Where to write the three points
        output: PathBuf,
        /// Replace a file that is no output of the challenge
        #[arg(long)]
        force: bool,
    },
    /// Check the parameters; it writes nothing, and `compute` does not need it
    Preprocess(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// The parameter file
    params: PathBuf,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(curve: ChallengeCurve, command: Command, output: Output) -> Result<()> {
    let (options, job) = match command {
        Command::Compute { options, input, output, force } => {
            (options, Some((input, output, force)))
        }
        Command::Preprocess(options) => (options, None),
    };
    let device = options.device.open()?;
    let timed = time(|| {
        let parameters = ChallengeParameters::open(curve, &options.params, &device)?;
        match job {
            Some((input, output, false)) => parameters.compute(input, output),
            Some((input, output, true)) => parameters.force_compute(input, output),
            None => Ok(()),
        }
    })?;

    let times = timed.phases.0.iter().copied().chain([("total", timed.seconds)]);
    let lines = times.fold(Lines::default(), |lines, (name, seconds)| {
        lines.sentence(format_args!("{name}: {:.0} ms", seconds * 1e3))
    });
    let phases = by_name(&timed.phases);
    let json = json!({ "seconds": timed.seconds, "phases": phases, "device": device.name() });
    Ok(output.either(&json, &lines)?)
}
