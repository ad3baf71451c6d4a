//! The commands and arguments that have been released. Add to this list, and take nothing from it.

const PROMPT: &str = "--prompt --prompt-file --prompt-ids --messages --chat --system";
const DECODING: &str = "--max-new-tokens --ignore-eos --temperature --seed --top-k";

/// Each command, how many positional arguments it has, and its options.
const COMMANDS: [(&str, usize, &[&str]); 21] = [
    ("", 0, &["--json --threads"]),
    ("commit", 1, &["-o --output --revision --context --public --force --device"]),
    ("generate", 1, &[PROMPT, DECODING, "--device"]),
    ("prove", 1, &[PROMPT, DECODING, "--nonce -o --output --no-check --max-memory --device"]),
    ("verify", 2, &[PROMPT, DECODING, "--completion-file --nonce"]),
    ("serve", 1, &["--host --port --data --max-tokens --queue --keep-proofs"]),
    ("serve", 1, &["--greedy-only --max-memory --device"]),
    ("inspect", 1, &[]),
    ("eval", 1, &["--text --window --device"]),
    (
        "bench",
        0,
        &[
            "--shape --blocks --prompt-tokens --new-tokens",
            "--verify-threads --max-memory --device",
        ],
    ),
    ("matmul-bm", 6, &["--device"]),
    ("demo", 0, &["--model --device"]),
    ("doctor", 0, &[]),
    ("completions", 1, &[]),
    ("groth16 prove", 4, &["--device"]),
    ("groth16 verify", 3, &[]),
    ("groth16 MNT4753 compute", 3, &["--device"]),
    ("groth16 MNT6753 compute", 3, &["--device"]),
    ("groth16 MNT4753 preprocess", 1, &["--device"]),
    ("groth16 MNT6753 preprocess", 1, &["--device"]),
    ("groth16 bench", 0, &["--work --curve --size --bits --runs --device"]),
];

#[test]
fn each_released_command_keeps_its_arguments() {
    let top = crate::command();
    for (path, positionals, options) in COMMANDS {
        let command =
            path.split_whitespace().fold(&top, |at, name| at.find_subcommand(name).expect(path));
        let required = command.get_positionals().filter(|one| one.is_required_set()).count();
        assert!((required..=command.get_positionals().count()).contains(&positionals), "{path}");
        let spellings = command.get_arguments().flat_map(|argument| {
            let long = argument.get_long().map(|long| format!("--{long}"));
            long.into_iter().chain(argument.get_short().map(|short| format!("-{short}")))
        });
        let spellings: Vec<_> = spellings.collect();
        for option in options.iter().flat_map(|options| options.split(' ')) {
            assert!(spellings.iter().any(|known| known == option), "{path} {option}");
        }
    }
}
