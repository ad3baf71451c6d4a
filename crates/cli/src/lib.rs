//! The `sworn` command. `docs/cli.md` is its manual.

mod allocator;
mod commands;
mod error;
mod escape;
mod examples;
mod files;
mod options;
mod output;
mod phases;
mod process;
mod progress;
#[cfg(test)]
mod released;

use std::ffi::OsString;
use std::num::NonZero;

use clap::{CommandFactory, FromArgMatches, Parser};
use serde_json::json;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::commands::Command;
use crate::error::{Error, FAILED, REJECTED, Result};
pub use crate::escape::visible;
use crate::options::{machine, sampling};
use crate::output::{Lines, Output};
pub use crate::progress::note_of;

/// Zero-knowledge proofs that a text is exactly what a committed language model wrote.
#[derive(Parser)]
#[command(name = "sworn", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
    /// How many CPU threads to use [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = machine::threads)]
    threads: Option<NonZero<usize>>,
}

const EXIT_CODES: &str = "Exit codes: 0 success, 1 proof rejected, 2 anything else.";

/// Takes the process over, and returns its exit code. The first argument is the program's name.
pub fn main(arguments: Vec<OsString>) -> u8 {
    allocator::explain_refusals();
    process::explain_sudden_ends(|| {
        let cli = Cli::from_arg_matches(&command().get_matches_from(arguments));
        run_and_report(cli.unwrap_or_else(|error| error.exit()))
    })
}

fn command() -> clap::Command {
    examples::add(Cli::command().mut_subcommands(sampling::refuse_unproved), "sworn")
}

fn run_and_report(cli: Cli) -> u8 {
    let output = Output { is_json: cli.json };
    let subscriber = tracing_subscriber::registry().with(LevelFilter::INFO);
    subscriber.with(phases::Timer).with(progress::Display).init();

    let Err(error) = run(cli, output) else { return 0 };
    let is_rejection = matches!(error, Error::Sworn(sworn::Error::Rejected(_)));
    explain(&error, if is_rejection { "rejected" } else { "error" }).note();
    if output.is_json {
        // If standard output is what failed, the note has said so.
        let _ = output.json(&json!({ "error": error.to_string(), "rejected": is_rejection }));
    }
    if is_rejection { REJECTED } else { FAILED }
}

/// What a stranger wrote at length stands apart from Sworn's own words.
fn explain(error: &Error, label: &str) -> Lines {
    let (lines, whole) = (Lines::default(), format!("{label}: {error}"));
    let cause = match error {
        Error::Sworn(sworn::Error::Commitment(cause) | sworn::Error::After(cause)) => {
            cause.downcast_ref()
        }
        Error::Sworn(own) => Some(own),
        _ => None,
    };
    match cause {
        Some(sworn::Error::ChatRefused { reason, .. }) => lines
            .sentence("error: the model's chat template refuses these messages")
            .text("it says", reason),
        Some(body @ sworn::Error::ErrorBody { kind, code, message, .. }) => {
            let start = whole.strip_suffix(&body.to_string()).unwrap_or_default();
            let lines = lines.message(&format!("{start}the {kind} is a server's error body"));
            code.iter().fold(lines, |lines, code| lines.text("code", code)).text("it says", message)
        }
        _ => lines.message(&whole),
    }
}

fn run(cli: Cli, output: Output) -> Result<()> {
    let threads = cli.threads.map_or(0, NonZero::get);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    cli.command.run(output)
}
