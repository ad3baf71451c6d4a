//! Fills the kernel cache, with no GPU: `cargo run --example compile_kernels -- 80 90`.

use std::process::ExitCode;

fn main() -> ExitCode {
    let (flags, numbers): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--without-groth16");
    let is_wanted = |module: &str| flags.is_empty() || !module.starts_with("groth16/");
    let architectures: Vec<_> = numbers.iter().map(|word| word.parse()).collect();
    if architectures.is_empty() || architectures.iter().any(Result::is_err) {
        eprintln!("usage: compile_kernels [--without-groth16] ARCHITECTURE...    (90 for sm_90)");
        return ExitCode::FAILURE;
    }
    for architecture in architectures.into_iter().flatten() {
        if let Err(error) = sworn_cuda::compile_kernels(architecture, &is_wanted) {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
