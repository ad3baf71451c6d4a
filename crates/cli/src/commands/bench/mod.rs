//! `sworn bench`

mod at_once;
mod clients;
mod scores;
mod single;

use std::num::NonZero;

use clap::builder::PossibleValuesParser;
use sworn::internal::parts;
use sworn::{Decoding, Key, Model, Prover, Request};
use sworn_checkpoints::Shape;

use crate::error::{Error, Result};
use crate::options::machine::{self, DeviceOption, MemoryOption};
use crate::output::{Lines, Output};
use crate::phases::{FILE_PHASES, Phases, Timed, breakdown, time};

#[derive(clap::Args)]
pub struct Options {
    /// The model whose shape the random weights take
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Shape::all().map(|shape| shape.name)))]
    shape: String,
    /// Give the model so many blocks, to time a part of one that is too large for the device
    #[arg(long, value_name = "N")]
    blocks: Option<NonZero<u16>>,
    /// The prompt's length; a list gives one run for each, all under one commitment
    #[arg(long, value_name = "P", value_delimiter = ',', required = true)]
    prompt_tokens: Vec<NonZero<u32>>,
    /// How many tokens to generate; a list is paired with the prompts' lengths
    #[arg(long, value_name = "G", value_delimiter = ',', required = true)]
    new_tokens: Vec<NonZero<u32>>,
    /// Continue a text of so many tokens, which is proved first; a list is paired likewise
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "0")]
    past_tokens: Vec<u32>,
    /// Sample at this temperature [default: greedy]
    #[arg(long, value_name = "T", default_value_t = 0.0, hide_default_value = true)]
    temperature: f64,
    /// Draw among so many best tokens
    #[arg(long, value_name = "K", requires = "temperature")]
    top_k: Option<u32>,
    /// Draw among the best tokens that have this share of the mass
    #[arg(long, value_name = "P", requires = "temperature")]
    top_p: Option<f64>,
    /// Then prove so many such answers at once
    #[arg(long, value_name = "N")]
    at_once: Option<NonZero<u16>>,
    /// Time a certificate of so many scores instead, each of G given tokens after a prompt of P
    #[arg(long, value_name = "N", conflicts_with_all = ["past_tokens", "temperature", "clients", "at_once"])]
    scores: Option<NonZero<u16>>,
    /// Then serve the model, and time so many clients that each ask for such an answer at once
    #[arg(long, value_name = "N")]
    clients: Option<NonZero<u16>>,
    /// Have each of those clients fetch its proof too
    #[arg(long, requires = "clients")]
    proofs: bool,
    /// Time the verifier once more, on this many threads
    #[arg(long, value_name = "N", value_parser = machine::threads)]
    verify_threads: Option<NonZero<usize>>,
    #[command(flatten)]
    memory: MemoryOption,
    #[command(flatten)]
    device: DeviceOption,
}

impl Options {
    fn model(&self, context: Option<usize>) -> sworn::Result<Model> {
        let shape = Shape::all().find(|shape| shape.name == self.shape);
        let blocks = self.blocks.map(|count| count.get().into());
        Ok(parts::model(shape.expect("the parser takes no other name").random(blocks, context)?))
    }

    fn runs(&self) -> Result<Vec<Run>> {
        let counts = [self.prompt_tokens.len(), self.new_tokens.len(), self.past_tokens.len()];
        let most = counts.into_iter().fold(1, usize::max);
        if counts.iter().any(|count| ![1, most].contains(count)) {
            return Err(Error::UnpairedLengths(counts));
        }
        let decoding = Decoding::sampled(self.temperature, 0, self.top_k)?;
        let decoding = decoding.with_top_p(self.top_p.unwrap_or(1.0))?;
        let run = |at: usize| Run {
            prompt: self.prompt_tokens[at % counts[0]].get() as usize,
            reply: self.new_tokens[at % counts[1]].get() as usize,
            past: self.past_tokens[at % counts[2]] as usize,
            decoding,
        };
        Ok((0..most).map(run).collect())
    }
}

/// The prompt's tokens come after the past's.
#[derive(Clone, Copy)]
struct Run {
    past: usize,
    prompt: usize,
    reply: usize,
    decoding: Decoding,
}

impl Run {
    /// A prompt that is spread over the vocabulary, and starts alike in every run with this number.
    fn prompt_ids(self, vocabulary: usize, number: usize) -> Vec<u32> {
        let ids =
            (1..=self.past + self.prompt).map(|at| (at * 2_654_435_761 + number) % vocabulary);
        ids.map(|id| id as u32).collect()
    }

    fn request(self, vocabulary: usize, number: usize) -> Request {
        let mut request = Request::new(self.prompt_ids(vocabulary, number));
        (request.max_new_tokens, request.ignore_eos) = (Some(self.reply), true);
        request.decoding = self.decoding;
        request
    }
}

/// What all runs share.
struct Bench {
    shape: String,
    device: String,
    commit_seconds: f64,
    commit_phases: Phases,
    load_seconds: f64,
    verify_threads: Option<NonZero<usize>>,
    prover: Prover,
}

pub fn run(options: Options, output: Output) -> Result<()> {
    let runs = options.runs()?;
    let mut model = options.model(None)?;
    let longest = runs.iter().map(|run| run.past + run.prompt + run.reply).max();
    if longest > Some(model.context()) {
        model = options.model(longest)?;
    }
    let device = options.device.open()?;
    let device_name = device.name();

    let Timed { value: key, seconds, phases } = time(|| Key::ephemeral(&model, &device))?;
    let commit_seconds = seconds - FILE_PHASES.map(|name| phases.seconds(name)).iter().sum::<f64>();
    let requests: Vec<_> =
        runs.iter().map(|run| run.request(key.commitment().vocabulary(), 0)).collect();
    let loaded = time(|| {
        let mut prover = Prover::new(key.clone(), device)?.with_max_memory(options.memory.bytes());
        requests.iter().try_for_each(|request| prover.prepare(request)).map(|()| prover)
    })?;

    let mut bench = Bench {
        shape: options.shape,
        device: device_name,
        commit_seconds,
        commit_phases: phases,
        load_seconds: loaded.seconds,
        verify_threads: options.verify_threads,
        prover: loaded.value,
    };
    let lines = Lines::default()
        .field("shape", format_args!("{}, with random weights", bench.shape))
        .field("blocks", bench.prover.commitment().blocks())
        .field("device", &bench.device)
        .field("commit", breakdown(bench.commit_seconds, &bench.commit_phases))
        .field("load", breakdown(bench.load_seconds, &loaded.phases));
    output.lines(&lines)?;
    if let Some(count) = options.scores {
        return runs
            .iter()
            .try_for_each(|run| bench.measure_scores(*run, count.get().into(), output));
    }
    runs.iter().try_for_each(|run| bench.measure(*run, output))?;
    if let Some(count) = options.at_once {
        runs.iter().try_for_each(|run| bench.measure_at_once(*run, count.get().into(), output))?;
    }

    let Some(clients) = options.clients else { return Ok(()) };
    let Bench { shape, device, prover, .. } = bench;
    drop(prover);
    let load = clients::Load { clients: clients.get().into(), wants_proofs: options.proofs };
    let all = clients::serve(key, options.device.open()?, options.memory.bytes(), &runs, load)?;
    runs.iter()
        .zip(all)
        .try_for_each(|(run, served)| served.report(*run, load, &shape, &device, output))
}
