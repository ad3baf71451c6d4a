//! A scratch folder to run commands in, and a tiny model that is committed and proved once.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use sworn_program::{Graph, Program};
use sworn_verifier::{Commitment, Description};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sworn");

/// Its answer reaches the end token after four tokens.
pub const MODEL: &str = "gpt2-untied-f16";
pub const PROMPT: &str = "the rain in the north";
pub const NONCE: &str = "-n 1";
pub const SALT: &str = "8f14e45fceea167a5a36dedd4bea2543";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub struct Folder(TempDir);

impl Folder {
    pub fn empty() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// With a copy of a checkpoint in `model`.
    pub fn with_checkpoint(name: &str) -> Self {
        let folder = Self::empty();
        fs::create_dir(folder.path("model")).unwrap();
        for file in fs::read_dir(fixture(name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path("model").join(file.file_name())).unwrap();
        }
        folder
    }

    /// With the first release's `m.key`, `m.commitment`, `greedy.proof` and `sampled.proof`.
    pub fn released() -> Self {
        let (folder, source) = (Self::empty(), fixture("../../../sworn/tests/released/1"));
        for name in ["model.key", "model.commitment", "greedy.proof", "sampled.proof"] {
            folder.write(&name.replace("model", "m"), fs::read(source.join(name)).unwrap());
        }
        folder
    }

    /// With `m.key` and `m.commitment` of [`MODEL`].
    pub fn committed() -> Self {
        static FILES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
            let folder = Folder::with_checkpoint(MODEL);
            folder.run("commit model -o m").succeeds();
            folder.files()
        });
        let folder = Self::empty();
        FILES.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    /// The same of the model in `scripts/make_scripted_fixture.py`, with no sampling secret.
    pub fn scripted() -> Self {
        let folder = Self::with_checkpoint("scripted");
        folder.run("commit model -o m --public").succeeds();
        folder
    }

    /// That of [`MODEL`] with no sampling secret, so that a seed gives one text in every run.
    pub fn public() -> Self {
        let folder = Self::with_checkpoint(MODEL);
        folder.run("commit model -o m --public").succeeds();
        folder
    }

    /// With a public `m.key` and `m.commitment` of [`MODEL`] under this chat template.
    pub fn with_template(template: &str) -> Self {
        let folder = Self::with_checkpoint(MODEL);
        folder.write("model/chat_template.jinja", template);
        folder.run("commit model -o m --public").succeeds();
        folder
    }

    /// Also with `a.proof` of [`PROMPT`], a limit of 9 and [`NONCE`], and what `prove` printed.
    pub fn proved() -> (Self, Value) {
        static PROOF: LazyLock<(Vec<u8>, Value)> = LazyLock::new(|| {
            let folder = Folder::committed();
            let line = "prove m.key -o a.proof --max-new-tokens 9 --json";
            let printed = folder.run_with(line, &["--prompt", PROMPT, "--nonce", NONCE]).json();
            (folder.read("a.proof"), printed)
        });
        let folder = Self::committed();
        folder.write("a.proof", &PROOF.0);
        (folder, PROOF.1.clone())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o600)).unwrap();
    }

    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&self.read(name)).unwrap();
        edit(&mut value);
        self.write(name, value.to_string());
    }

    /// All plain files at the top, hidden ones too.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        let names = entries.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name());
        let names = names.map(|name| name.into_string().unwrap());
        names.map(|name| (name.clone(), self.read(&name))).collect()
    }

    /// Writes `x.commitment`: `m.commitment` as a dishonest owner might change it.
    pub fn forge_commitment(&self, edit: impl FnOnce(&mut Description, &mut Graph)) {
        let honest = Commitment::from_bytes(&self.read("m.commitment")).unwrap();
        let (mut description, program) = (honest.description().clone(), honest.program());
        let mut graph = program.graph().clone();
        edit(&mut description, &mut graph);
        let mut rows = Vec::new();
        for stage in 0..program.stages() {
            let slots = 0..program.weight_shapes(stage).len();
            rows.extend(slots.flat_map(|slot| honest.weight_rows(stage, slot)));
        }
        rows.extend(honest.secret_rows());
        let program = Program::load(graph).unwrap();
        let file = Commitment::encode(&description, &program, honest.row_bits(), &rows);
        self.write("x.commitment", file);
    }

    /// `line` is split at spaces. It sees no GPU and no Hub, unless the test says otherwise.
    pub fn command(&self, line: &str) -> Command {
        self.prepared(Command::new(BINARY), line)
    }

    /// Under the shell's `ulimit` with each of the given settings.
    pub fn limited(&self, limits: &[&str], line: &str) -> Run {
        let limits: String = limits.iter().map(|limit| format!("ulimit {limit} && ")).collect();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"{limits}exec "$0" --threads 2 "$@""#), BINARY]);
        Run::of(&mut self.prepared(shell, line))
    }

    fn prepared(&self, mut command: Command, line: &str) -> Command {
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command.env("CUDA_VISIBLE_DEVICES", "").env("HF_HUB_OFFLINE", "1");
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.run_with(line, &[])
    }

    pub fn run_with(&self, line: &str, words: &[&str]) -> Run {
        Run::of(self.command(line).args(words))
    }
}

#[derive(Debug)]
#[must_use]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        Self { code: output.status.code(), stdout: stdout.unwrap(), stderr: stderr.unwrap() }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let run = command.output().unwrap().into();
        crate::record::verdict(command, &run);
        run
    }

    /// Standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }

    #[track_caller]
    pub fn rejects(self, cause: &str) {
        self.ends_with(1, cause);
    }

    #[track_caller]
    pub fn fails(self, cause: &str) {
        self.ends_with(2, cause);
    }

    #[track_caller]
    fn ends_with(self, code: i32, cause: &str) {
        let is_as_expected = self.code == Some(code) && self.stdout.is_empty();
        assert!(is_as_expected && self.stderr.contains(cause), "wanted {code}, {cause}: {self:#?}");
    }
}

pub fn id_list(ids: &[u32]) -> String {
    ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

pub fn ids(list: &Value) -> Vec<u32> {
    serde_json::from_value(list.clone()).unwrap()
}
