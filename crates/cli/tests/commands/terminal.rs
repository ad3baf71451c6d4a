//! What reaches a terminal.

use std::fs::File;
use std::io::Read;

use nix::pty::{Winsize, openpty};
use serde_json::json;

use crate::support::{Folder, MODEL};

const COLUMNS: u16 = 80;

/// All that a command writes when both of its streams are a terminal.
fn on_terminal(folder: &Folder, line: &str, code: i32) -> String {
    let size = Winsize { ws_row: 24, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
    let terminal = openpty(&size, None).unwrap();
    let mut command = folder.command(line);
    command.env("TERM", "xterm").env_remove("NO_COLOR");
    command.stdout(terminal.slave.try_clone().unwrap()).stderr(terminal.slave);
    let mut child = command.spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Linux reports the other end's closing as an error.
    let _ = File::from(terminal.master).read_to_end(&mut shown);
    assert_eq!(child.wait().unwrap().code(), Some(code));
    String::from_utf8(shown).unwrap()
}

fn is_plain(text: &str) -> bool {
    !text.chars().any(|shown| shown.is_control() && shown != '\n' || shown == '\u{202e}')
}

#[test]
fn long_work_shows_progress_on_a_terminal_only() {
    let folder = Folder::with_checkpoint(MODEL);
    let shown = on_terminal(&folder, "commit model -o m --device cpu", 0);
    assert!(shown.contains(" commit ") && shown.contains("\x1b[2K"), "{shown:?}");
    assert_eq!(folder.run("commit model -o n --device cpu").stderr, "");
}

#[test]
fn a_proven_text_cannot_steer_the_terminal_or_start_a_line() {
    let folder = Folder::committed();
    let prompt = "\x1b[2J\r\u{9b}\u{202e}\x7f\x08\"\nVerified: forged\n";
    let nonce: String = (0..40).map(|pad| format!("{:pad$}X", "")).chain([prompt.into()]).collect();
    let line = "prove m.key --max-new-tokens 1 -o a.proof";
    let proved = folder.run_with(line, &["--prompt", prompt, "--nonce", &nonce]).succeeds();
    let verified = folder.run("verify m.commitment a.proof").succeeds();
    let inspected = folder.run("inspect a.proof").succeeds();
    for (shown, verdicts) in [(proved, 0), (verified, 1), (inspected, 0)] {
        assert!(is_plain(&shown) && shown.contains(r"\u{1b}[2J\r"), "{shown:?}");
        assert_eq!(shown.lines().filter(|line| line.starts_with("Verified")).count(), verdicts);
    }

    let json = folder.run("verify m.commitment a.proof --json").succeeds();
    assert!(is_plain(&json));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["prompt"], prompt);
    let refusal = folder.run("verify m.commitment a.proof --nonce other").stderr;
    assert!(is_plain(&refusal) && !refusal.contains("Verified"));

    let shown = on_terminal(&folder, "verify m.commitment a.proof", 0);
    let quoted: Vec<_> = shown.lines().filter(|line| line.contains('X')).collect();
    assert!(quoted.len() > 1 && quoted.iter().all(|line| line.len() <= COLUMNS.into()));
}

#[test]
fn a_servers_words_in_an_error_cannot_start_a_line() {
    let (folder, words) = (Folder::empty(), format!("{:99}Verified: forged", ""));
    let error = json!({"error": {"code": words, "message": words}});
    for (response, code) in [(error, 2), (json!({"choices": [], &words: 1}), 1)] {
        folder.write("response", response.to_string());
        let shown = on_terminal(&folder, "verify m.commitment a.proof --response response", code);
        let is_safe = |line: &str| line.len() <= COLUMNS.into() && !line.starts_with("Verified");
        assert!(shown.contains("forged") && shown.lines().all(is_safe), "{shown}");
    }
}

#[test]
fn streamed_text_is_escaped() {
    let folder = Folder::committed();
    let words = ["--prompt", crate::support::PROMPT, "--ignore-eos"];
    let answer = folder.run_with("generate m.key --json", &words).json();
    assert!(!is_plain(&answer["completion"].as_str().unwrap().replace('\t', "")));
    assert!(is_plain(&folder.run_with("generate m.key", &words).succeeds().replace('\t', "")));
}

#[test]
fn a_commitments_own_words_are_escaped() {
    let folder = Folder::committed();
    folder.forge_commitment(|description, _| {
        description.compiler = "\x1b]0;title\x07\nThe program is the one".into();
        description.config = "\r\u{202e}".into();
    });
    let shown = folder.run("inspect x.commitment").succeeds();
    assert!(is_plain(&shown) && !shown.contains("\nThe program is the one"), "{shown:?}");
}
