//! `sworn completions`

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::Cli;
use crate::error::Result;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Options {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(Options { shell }: Options, output: Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sworn", &mut script);
    let script = String::from_utf8_lossy(&script);
    match output.is_json {
        true => Ok(output.json(&json!({ "script": script }))?),
        false => Ok(output::print(&script)?),
    }
}
