//! The `sworn` command as a program of its own. The Python package holds it too.

fn main() -> std::process::ExitCode {
    sworn_cli::main(std::env::args_os().collect()).into()
}
