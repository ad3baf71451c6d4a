//! `sworn doctor` and `sworn completions`.

use std::process::Command;

use crate::support::{Folder, Run};

#[test]
fn the_doctor_says_what_is_missing_and_that_the_cpu_serves() {
    let folder = Folder::empty();
    let mut doctor = folder.command("doctor --json --threads 3");
    let json = Run::of(doctor.env("SWORN_CACHE_DIR", "elsewhere")).json();
    assert_eq!(json["threads"]["text"], "3");
    assert!(json["memory"]["ok"] == true && json["cublas"]["ok"] == true);
    assert!(json["cache"]["text"].as_str().unwrap().starts_with("elsewhere"));
    // These tests hide any GPU.
    let missing = if json["driver"]["ok"] == true { &json["gpu"] } else { &json["driver"] };
    assert!(missing["ok"] == false && missing["text"].as_str().unwrap().contains("nvidia-smi"));
    let device = json["device"].as_str().unwrap();
    assert_eq!(json["vectors"]["ok"], device.starts_with("CPU (AVX-512"));

    let text = folder.run("doctor").succeeds();
    assert!(text.contains("missing: ") && text.contains("Proofs are made on: CPU"), "{text}");
    assert!(folder.files().is_empty());
}

#[test]
fn bash_completes_an_option_with_the_script() {
    let folder = Folder::empty();
    folder.write("script", folder.run("completions bash").succeeds());
    let typed = "COMP_WORDS=(sworn prove --top); COMP_CWORD=2; _sworn sworn --top prove";
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!(r#". "$0"; {typed}; echo "${{COMPREPLY[@]}}""#)]);
    assert_eq!(Run::of(bash.arg(folder.path("script"))).succeeds(), "--top-k\n");
    folder.run("completions csh").fails("zsh");
}
