//! `sworn bench`

use std::num::NonZero;

use clap::builder::PossibleValuesParser;
use indicatif::{BinaryBytes, HumanCount};
use serde_json::json;
use sworn::internal::{self, Shape};
use sworn::{Key, Model, Prover, Request};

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
        shape.expect("the parser takes no other name").random(blocks, context)
    }

    fn lengths(&self) -> Result<Vec<(usize, usize)>> {
        let (prompts, replies) = (&self.prompt_tokens, &self.new_tokens);
        if prompts.len() != replies.len() && prompts.len().min(replies.len()) > 1 {
            return Err(Error::UnpairedLengths(prompts.len(), replies.len()));
        }
        let pairs = prompts.iter().cycle().zip(replies.iter().cycle());
        let pairs = pairs.map(|(prompt, reply)| (prompt.get() as usize, reply.get() as usize));
        Ok(pairs.take(prompts.len().max(replies.len())).collect())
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
    let lengths = options.lengths()?;
    let mut model = options.model(None)?;
    let longest = lengths.iter().map(|(prompt, reply)| prompt + reply).max();
    if longest > Some(model.context()) {
        model = options.model(longest)?;
    }
    let device = options.device.open()?;
    let device_name = device.name();

    let Timed { value: key, seconds, phases } = time(|| Key::ephemeral(&model, &device))?;
    let commit_seconds = seconds - FILE_PHASES.map(|name| phases.seconds(name)).iter().sum::<f64>();
    let requests: Vec<_> =
        lengths.iter().map(|lengths| request(*lengths, key.commitment().vocabulary())).collect();
    let loaded = time(|| {
        let mut prover = Prover::new(key, device)?.with_max_memory(options.memory.bytes());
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
    requests.iter().try_for_each(|request| bench.measure(request, output))
}

/// A prompt that is spread over the vocabulary, and the same in every run.
fn request((prompt, reply): (usize, usize), vocabulary: usize) -> Request {
    let ids: Vec<_> = (1..=prompt).map(|at| (at * 2_654_435_761 % vocabulary) as u32).collect();
    let mut request = Request::new(ids);
    request.max_new_tokens = Some(reply);
    request.ignore_eos = true;
    request
}

impl Bench {
    fn measure(&mut self, request: &Request, output: Output) -> Result<()> {
        let prover = &mut self.prover;
        let answer = time(|| prover.generate(request, |_| ()))?;
        let proof = time(|| prover.prove_unchecked(&answer.value))?;
        let commitment = prover.commitment();
        let check =
            || time(|| internal::check_new(commitment, &proof.value)).map(|timed| timed.seconds);
        let verify_seconds = check()?;
        let (mut verify, mut verify_threads_seconds) = (format!("{verify_seconds:.3} s"), None);
        if let Some(threads) = self.verify_threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build()?;
            let seconds = verify_threads_seconds.insert(pool.install(check)?);
            verify += &format!(", and {seconds:.3} s on {threads} threads");
        }

        let (prompt, reply) =
            (answer.value.prompt_ids().len(), answer.value.completion_ids().len());
        let (bytes, keys) =
            (proof.value.as_bytes().len(), internal::lookup_keys(prover, &proof.value)?);
        let (host_peak, device_peak) = (memory::peak_bytes(), internal::peak_device_bytes(prover));
        let layout = internal::layout(&proof.value)?;
        let peaks = [(host_peak, "host"), (device_peak, "device")].into_iter();
        let peaks = peaks.filter_map(|(peak, at)| Some(format!("{} {at}", BinaryBytes(peak?))));
        let lines = Lines::default()
            .sentence("")
            .field("tokens", format_args!("{prompt} + {reply}"))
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
