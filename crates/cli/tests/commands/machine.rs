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
    assert_eq!(json["vectors"]["ok"], device.starts_with("CPU (AVX"));

    let text = folder.run("doctor").succeeds();
    assert!(text.contains("missing: ") && text.contains("Proofs are made on: CPU"), "{text}");
    assert!(folder.files().is_empty());
}

/// Builds a stand-in for NVRTC in a folder of this name. Its compilations end with `status`.
fn nvrtc(folder: &Folder, name: &str, (major, minor): (u32, u32), status: u32) {
    let idle = "GetSupportedArchs CreateProgram GetProgramLogSize GetProgramLog GetCUBINSize \
                GetCUBIN DestroyProgram GetNumSupportedArchs";
    let idle = idle.split(' ').map(|name| format!("int nvrtc{name}() {{ return 0; }}"));
    let source = format!(
        r#"extern "C" {{ {} int nvrtcCompileProgram() {{ return {status}; }}
        int nvrtcVersion(int* a, int* b) {{ return *a = {major}, *b = {minor}, 0; }} }}"#,
        String::from_iter(idle)
    );
    std::fs::create_dir(folder.path(name)).unwrap();
    folder.write("nvrtc.cpp", source);
    let mut compiler = Command::new("c++");
    compiler.args(["-shared", "-fPIC", "-Wl,-soname,libnvrtc.so.12", "-o"]);
    compiler.arg(folder.path(name).join("libnvrtc.so.12")).arg(folder.path("nvrtc.cpp"));
    Run::of(&mut compiler).succeeds();
}

#[test]
#[cfg(target_os = "linux")]
fn an_unfit_nvrtc_is_named_and_hides_no_fit_one() {
    let folder = Folder::empty();
    nvrtc(&folder, "old", (12, 3), 0);
    nvrtc(&folder, "broken", (12, 8), 7);
    nvrtc(&folder, "fit", (12, 4), 0);
    let finding = |path: &str| {
        let json = Run::of(folder.command("doctor --json").env("LD_LIBRARY_PATH", path)).json();
        (json["nvrtc"]["ok"] == true, json["nvrtc"]["text"].as_str().unwrap().to_owned())
    };
    assert_eq!(finding("old:broken:fit"), (true, "version 12.4 (fit/libnvrtc.so.12)".into()));
    if finding("").0 {
        return eprintln!("skipped in part: this system has an NVRTC of its own");
    }
    for (name, cause) in [("old", "12.3 (old/libnvrtc.so.12) is too old"), ("broken", "cannot")] {
        let (is_fit, text) = finding(name);
        assert!(!is_fit && text.contains(cause), "{text}");
    }
}

#[test]
fn bash_completes_an_option_with_the_script() {
    let folder = Folder::empty();
    folder.write("script", folder.run("completions bash").succeeds());
    let typed = "COMP_WORDS=(sworn prove --top); COMP_CWORD=2; _sworn sworn --top prove";
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!(r#". "$0"; {typed}; echo "${{COMPREPLY[@]}}""#)]);
    assert_eq!(Run::of(bash.arg(folder.path("script"))).succeeds(), "--top-k --top-p\n");
    folder.run("completions csh").fails("zsh");
}
