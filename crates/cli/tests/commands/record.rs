//! Keeps each run of `sworn verify` with its files, in the folder that `SWORN_TEST_VERDICTS` names.
//! `js/tests/verdicts.test.js` then asks the WebAssembly the same.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use crate::support::Run;

const FILE_BYTES: u64 = 64 << 20;

pub fn verdict(command: &Command, run: &Run) -> Option<()> {
    let (records, folder) = (env::var_os("SWORN_TEST_VERDICTS")?, command.get_current_dir()?);
    let words: Vec<_> = command.get_args().map(|word| word.to_str()).collect::<Option<_>>()?;
    let start = words.iter().position(|word| *word == "verify")?;
    let arguments = (!words[..start].contains(&"groth16")).then(|| &words[start + 1..])?;
    let keep = |bytes: &[u8], ending: &str| {
        let name = format!("{}{ending}", blake3::hash(bytes));
        fs::write(Path::new(&records).join(&name), bytes).unwrap();
        name
    };
    let mut files = BTreeMap::new();
    for word in arguments.iter().filter(|word| !word.is_empty()) {
        let Ok(metadata) = folder.join(word).metadata() else { continue };
        // JavaScript is given bytes, so it meets no pipe, folder or endless file.
        (metadata.is_file() && metadata.len() <= FILE_BYTES).then_some(())?;
        files.insert(word, keep(&fs::read(folder.join(word)).unwrap(), ""));
    }
    let Run { code, stdout, stderr } = run;
    let record = json!({
        "arguments": arguments, "files": files, "code": code, "stdout": stdout, "stderr": stderr,
    });
    keep(record.to_string().as_bytes(), ".json");
    Some(())
}
