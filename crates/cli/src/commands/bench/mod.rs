//! `sworn bench`

mod at_once;
mod clients;
mod scores;

use std::num::NonZero;

use clap::builder::PossibleValuesParser;
use indicatif::{BinaryBytes, HumanCount};
use serde_json::json;
use sworn::internal::{self, parts};
use sworn::{Answer, Decoding, Expected, Key, Model, Prover, Request};
use sworn_checkpoints::Shape;

use crate::arguments::{self, DeviceOption, MemoryOption};
use crate::error::{Error, Result};
use crate::memory;
use crate::output::{Lines, Output};
use crate::phases::{FILE_PHASES, Phases, Timed, breakdown, by_name, time};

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
    #[arg(long, value_name = "N", value_parser = arguments::threads)]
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
        if let Some(other) = counts.into_iter().find(|count| ![1, most].contains(count)) {
            let [first, second] = if counts[0] == most { [most, other] } else { [other, most] };
            return Err(Error::UnpairedLengths(first, second));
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

    fn request(self, vocabulary: usize) -> Request {
        self.request_of_text(vocabulary, 0)
    }

    fn request_of_text(self, vocabulary: usize, number: usize) -> Request {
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
        runs.iter().map(|run| run.request(key.commitment().vocabulary())).collect();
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
    runs.iter().zip(all).try_for_each(|(run, served)| {
        let (prompt, reply, rate) = (run.past + run.prompt, run.reply, served.tokens_a_second);
        let mut lines = Lines::default()
            .sentence("")
            .field(
                "served",
                format_args!("{rate:.0} tokens/s for {clients} clients of {prompt} + {reply}"),
            )
            .field("pause", format_args!("{:.3} s at most", served.longest_pause_seconds));
        if let Some(seconds) = served.seconds_a_proved_answer {
            lines = lines.field("proved", format_args!("{seconds:.3} s an answer"));
        }
        let json = json!({
            "shape": shape, "device": device, "prompt_tokens": prompt, "new_tokens": reply,
            "clients": clients, "served_tokens_a_second": rate,
            "longest_pause_seconds": served.longest_pause_seconds,
            "seconds_a_proved_answer": served.seconds_a_proved_answer,
        });
        Ok(output.either(&json, &lines)?)
    })
}

impl Bench {
    /// Proves a run's past, which is not timed. Returns its request, and the past as verified.
    fn start(&mut self, run: Run) -> Result<(Request, Option<Answer>)> {
        let vocabulary = self.prover.commitment().vocabulary();
        let mut request = run.request(vocabulary);
        if run.past == 0 {
            return Ok((request, None));
        }
        let first = Run { prompt: 0, reply: 1, ..run }.request(vocabulary);
        let answer = self.prover.generate(&first, |_| ())?;
        let proof = request.after.insert(self.prover.prove_unchecked(&answer)?);
        let verified = sworn::verify(self.prover.commitment(), proof, &Expected::default())?;
        Ok((request, Some(verified)))
    }

    fn measure(&mut self, run: Run, output: Output) -> Result<()> {
        let (request, past) = self.start(run)?;
        let prover = &mut self.prover;
        let answer = time(|| prover.generate(&request, |_| ()))?;
        let proof = time(|| prover.prove_unchecked(&answer.value))?;
        let commitment = prover.commitment();
        let check = || {
            time(|| internal::check_after(commitment, &proof.value, past.clone()))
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
        let (host_peak, device_peak) = (memory::peak_bytes(), engine.peak_bytes());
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
