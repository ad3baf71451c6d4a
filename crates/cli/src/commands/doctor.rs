//! `sworn doctor`

use indicatif::BinaryBytes;
use serde_json::{Map, Value, json};
use sworn::Device;
use sworn::internal::{self, Survey};

use crate::error::Result;
use crate::output::{Lines, Output};

/// What was found, or else what is missing and how to get it.
type Finding = std::result::Result<String, String>;

const NO_VECTORS: &str = "AVX2 with FMA, so proving on this CPU is several times slower; x86 \
                          processors have them from Haswell and Zen on";

pub fn run(output: Output) -> Result<()> {
    let (cpu, gpu, survey) = (Device::cpu(), Device::cuda(), Survey::take());
    let vectors = internal::vectors().map(String::from).ok_or_else(|| NO_VECTORS.into());
    let findings = [
        ("sworn", Some(Ok(env!("CARGO_PKG_VERSION").into()))),
        ("threads", Some(Ok(rayon::current_num_threads().to_string()))),
        ("vectors", Some(vectors)),
        ("memory", Some(free_memory(&cpu))),
        ("driver", Some(finding(survey.driver))),
        ("gpu", survey.gpu.map(finding)),
        ("gpu_memory", gpu.as_ref().ok().map(free_memory)),
        ("nvrtc", Some(finding(survey.compiler))),
        ("cublas", Some(Ok("not needed, since Sworn has its own matrix kernels".into()))),
        ("cache", Some(Ok(survey.cache.display().to_string()))),
    ];

    let (mut json, mut lines) = (Map::new(), Lines::default());
    for (name, finding) in findings {
        let Some(finding) = finding else {
            json.insert(name.into(), Value::Null);
            continue;
        };
        let (Ok(text) | Err(text)) = &finding;
        let mark = if finding.is_ok() { "" } else { "missing: " };
        lines = lines.field(&name.replace('_', " "), format_args!("{mark}{text}"));
        json.insert(name.into(), json!({ "ok": finding.is_ok(), "text": text }));
    }
    let device = gpu.unwrap_or(cpu).name();
    let lines =
        lines.sentence(format_args!("Proofs are made on: {device}. Verifying needs no GPU."));
    json.insert("device".into(), device.into());
    Ok(output.either(&json.into(), &lines)?)
}

fn finding(outcome: std::result::Result<String, impl ToString>) -> Finding {
    outcome.map_err(|cause| cause.to_string())
}

fn free_memory(device: &Device) -> Finding {
    finding(internal::free_bytes(device).map(|bytes| format!("{} free", BinaryBytes(bytes))))
}
