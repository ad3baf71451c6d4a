//! The examples that end each `--help`.

use clap::Command;

/// A command's help shows those that are its own, or else the first of each of its commands.
const EXAMPLES: [&str; 36] = [
    "sworn commit openai-community/gpt2 -o gpt2",
    r#"sworn generate gpt2.key --prompt "The capital of France is" --max-new-tokens 32"#,
    r#"sworn generate gpt2.key --prompt "Once upon a time" --temperature 0.8 --seed 7"#,
    r#"sworn generate gpt2.key --prompt "A list:" --temperature 0.7 --top-p 0.9 --seed 7 --stop ".""#,
    r#"sworn prove gpt2.key --prompt "The capital of France is" --max-new-tokens 32 -o answer.proof"#,
    r#"sworn prove smol.key --chat --prompt "Why is the sky blue?" --nonce 2f9c -o sky.proof"#,
    "sworn prove smol.key --messages chat.json --after sky.proof -o next.proof",
    r#"sworn prove smol.key --chat --prompt "Am I ill?" --hide-prompt --salt "$SALT" -o ill.proof"#,
    r#"sworn prove gpt2.key --prompt "The capital of France is" --score " Paris" -o score.proof"#,
    "sworn prove gpt2.key --requests requests.jsonl -o benchmark.certificate",
    "sworn prefix smol.key --system-file system.txt -o smol.prefix",
    "sworn verify gpt2.commitment answer.proof",
    "sworn verify smol.commitment next.proof --after sky.proof --messages chat.json",
    r#"sworn verify smol.commitment sky.proof --chat --prompt "Why is the sky blue?" --nonce 2f9c"#,
    "sworn verify smol.commitment sky.proof --request request.json --response response.json",
    "sworn verify gpt2.commitment benchmark.certificate --requests requests.jsonl",
    "sworn serve smol.key --port 8000 --data proofs",
    "sworn serve smol.key --after smol.prefix",
    "sworn inspect answer.proof",
    "sworn eval gpt2.key --text README.md --window 128",
    "sworn bench --shape gpt2 --prompt-tokens 32 --new-tokens 32",
    "sworn bench --shape gpt2 --prompt-tokens 48 --new-tokens 16 --scores 100",
    "sworn matmul-bm a b 32 2048 128 2048",
    "sworn demo",
    "sworn doctor",
    "sworn completions bash > ~/.local/share/bash-completion/completions/sworn",
    "sworn completions fish > ~/.config/fish/completions/sworn.fish",
    "sworn completions zsh > ~/.zfunc/_sworn",
    "sworn groth16 prove circuit.zkey witness.wtns proof.json public.json",
    "sworn groth16 verify verification_key.json public.json proof.json",
    "sworn groth16 MNT4753 compute MNT4753-parameters MNT4753-input output",
    "sworn groth16 MNT4753 preprocess MNT4753-parameters",
    "sworn groth16 MNT6753 compute MNT6753-parameters MNT6753-input output",
    "sworn groth16 MNT6753 preprocess MNT6753-parameters",
    "sworn groth16 bench --curve BN254 --size 2^16",
    "sworn groth16 bench --work msm --size 2^20",
];

/// On the top page.
const MAIN_JOB: [&str; 3] = ["sworn commit", "sworn prove", "sworn verify"];

/// `path` is the words that run this command.
pub fn add(command: Command, path: &str) -> Command {
    let path_of = |inner: &Command| format!("{path} {}", inner.get_name());
    let first = |path: &str| starting_with(path).next();
    let examples: Vec<_> = if path == "sworn" {
        MAIN_JOB.into_iter().filter_map(first).collect()
    } else if command.has_subcommands() {
        command.get_subcommands().filter_map(|inner| first(&path_of(inner))).collect()
    } else {
        starting_with(path).collect()
    };
    let notes = command.get_after_help().map_or(String::new(), |notes| format!("{notes}\n\n"));
    let help = format!("{notes}Examples:\n  {}", examples.join("\n  "));
    command.after_help(help).mut_subcommands(|inner| {
        let path = path_of(&inner);
        add(inner, &path)
    })
}

fn starting_with(path: &str) -> impl Iterator<Item = &'static str> + use<> {
    let path = format!("{path} ");
    EXAMPLES.into_iter().filter(move |example| format!("{example} ").starts_with(&path))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn assert_parses(line: &str) {
        let words = shlex::split(line).unwrap().into_iter();
        let words = words.take_while(|word| !["|", ">", "&"].contains(&word.as_str()));
        if let Err(error) = crate::command().try_get_matches_from(words) {
            panic!("{line}\n{error}");
        }
    }

    #[test]
    fn every_help_has_an_example() {
        let mut commands = vec![crate::command()];
        while let Some(mut command) = commands.pop() {
            commands.extend(command.get_subcommands().cloned());
            let help = command.render_help().to_string();
            assert!(help.contains("Examples:\n  sworn "), "{help}");
        }
    }

    #[test]
    fn the_examples_of_the_help_and_of_the_manual_parse() {
        EXAMPLES.into_iter().for_each(assert_parses);
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let pages = fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
        let pages = pages.filter(|page| page.extension().is_some_and(|own| own == "md"));
        for page in pages.chain([root.join("README.md")]) {
            let text = fs::read_to_string(page).unwrap().replace("\\\n", "");
            for block in text.split("```sh\n").skip(1) {
                let lines = block.lines().map(str::trim).take_while(|line| *line != "```");
                lines.filter(|line| line.starts_with("sworn ")).for_each(assert_parses);
            }
        }
    }
}
