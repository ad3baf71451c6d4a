//! `sworn generate`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use sworn::internal::fields::answer_json;
use sworn::{Prover, Stop};

use crate::error::{Error, Result};
use crate::files::open_key;
use crate::options::machine::DeviceOption;
use crate::options::request::RequestOptions;
use crate::output::{Lines, Output, id_list, print};
use crate::{escape, process, progress};

#[derive(clap::Args)]
pub struct Options {
    /// The key that `sworn commit` wrote
    key: PathBuf,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    device: DeviceOption,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let request = options.request.read()?;
    let key = open_key(&options.key)?;
    key.check(&request)?;
    let mut prover = Prover::new(key, options.device.open()?)?;
    if output.is_json {
        return Ok(output.json(&answer_json(&prover.generate(&request, |_| ())?))?);
    }

    if request.score.is_some() {
        return Ok(output.lines(&Lines::default().answer(&prover.generate(&request, |_| ())?))?);
    }

    // A file gets the exact text, so it waits for the end: a later byte can change what earlier
    // ones decode to. A pipe may well end at a terminal.
    let is_exact = stdout_is_file();
    if !is_exact {
        progress::turn_off();
    }
    let (visible, mut last) = (|text: &str| escape::visible(text, &['\n', '\t']), String::new());
    let answer = prover.generate(&request, |text| {
        // An emoji's selector may be a token of its own.
        let (printed, both) = (visible(&last).len(), visible(&format!("{last}{text}")));
        last = text.chars().last().into_iter().collect();
        if !is_exact && let Err(closed) = print(&both[printed..]) {
            process::fail(format_args!("{}", Error::Output(closed)));
        }
    })?;
    let text = if answer.stop() == Stop::StopString { answer.reply() } else { answer.completion() };
    match text {
        None => print(&(id_list(answer.completion_ids()) + "\n"))?,
        Some(text) if is_exact => print(text)?,
        Some(_) if io::stdout().is_terminal() => print("\n")?,
        Some(_) => {}
    }
    Ok(())
}

fn stdout_is_file() -> bool {
    std::path::Path::new("/dev/stdout").is_file()
}
