//! Writes `crates/sworn/tests/released/2`, and has a server go on from the data in it.
//!
//! This makes all of that folder anew. **Once 0.2.0 is released, it is never run again.**
//!
//! ```sh
//! SWORN_TEST_POSTGRES=$PWD/.tools/postgres/bin cargo test --workspace --test commands -- --ignored write_format_2
//! ```

#[path = "../../../../sworn/tests/released/program.rs"]
mod program;

use std::fs;
use std::path::{Path, PathBuf};

use sworn::{CommitOptions, Device, operators};

use super::cluster::Cluster;
use super::tools::weather;
use super::*;
use crate::prefixes::{SYSTEM, TEMPLATE};
use crate::support::{PROMPT, SALT, fixture};

/// A stored job lasts a century.
const FOR_EVER: &str = "--prove on-demand --keep-jobs 3200000000 --keep-proofs 3200000000";

fn stored(name: &str) -> PathBuf {
    fixture("../../../sworn/tests/released/2").join(name)
}

/// With these stored files, and those of the public model that a server needs.
fn with_stored(name: &str) -> Folder {
    let folder = Folder::empty();
    let own = fs::read_dir(stored(name)).unwrap().map(|file| file.unwrap().path());
    for file in own.chain(["public/m.key", "public/m.commitment"].map(stored)) {
        folder.write(file.file_name().unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    folder
}

/// One of PostgreSQL's clients.
fn on_database(cluster: &Cluster, folder: &Folder, line: &str) {
    let (programs, mut words) = (std::env::var_os("SWORN_TEST_POSTGRES").unwrap(), line.split(' '));
    let mut client = Command::new(Path::new(&programs).join(words.next().unwrap()));
    client.args(words).arg(cluster.url()).current_dir(folder.path("")).env_clear();
    assert!(client.stdout(Stdio::null()).status().unwrap().success());
}

/// Saves both bodies under this name, and gives the response's id.
fn ask(folder: &Folder, client: &Client, name: &str, path: &str, request: Value) -> Value {
    folder.write(&format!("{name}.request"), request.to_string());
    folder.write(&format!("{name}.response"), client.post(path, &request).bytes());
    id_of(folder, name)
}

fn id_of(folder: &Folder, name: &str) -> Value {
    let response = String::from_utf8(folder.read(&format!("{name}.response"))).unwrap();
    let first = response[response.find('{').unwrap()..].lines().next().unwrap();
    let first: Value = serde_json::from_str(first).unwrap();
    first.get("response").unwrap_or(&first)["id"].clone()
}

fn fetch(folder: &Folder, client: &Client, name: &str, id: &Value) {
    folder.write(&format!("{name}.proof"), client.proof_after(&json!({"id": id}), &[202]).bytes());
}

fn save(folder: &Folder, client: &Client, name: &str, path: &str, request: Value) -> Value {
    let id = ask(folder, client, name, path, request);
    fetch(folder, client, name, &id);
    id
}

fn serves_and_proves_the_stored_jobs(folder: &Folder, data: &str) {
    let (_server, client) = start(folder, &format!("--prove on-demand --data {data}"));
    let verify = |name: &str, options: &str| {
        fetch(folder, &client, name, &id_of(folder, name));
        let bodies = format!("--request {name}.request --response {name}.response");
        folder.run(&format!("verify m.commitment {name}.proof {bodies} --json {options}")).json()
    };
    let proved = verify("proved", "");
    assert_eq!(client.metric("proofs_total"), 0.0);
    assert_eq!(verify("unproved", "--after proved.proof")["earlier_proof_id"], proved["proof_id"]);
    assert_eq!(verify("hidden", "")["prompt_hidden"], true);

    let first = verify("turn-1", "");
    ask(folder, &client, "turn-2", RESPONSES, second_turn(folder));
    let second = verify("turn-2", "--earlier turn-1.request turn-1.response --after turn-1.proof");
    assert_eq!(second["earlier_proof_id"], first["proof_id"]);
}

#[test]
fn a_server_goes_on_from_the_stored_folder() {
    let folder = with_stored("sqlite");
    serves_and_proves_the_stored_jobs(&folder, ".");
}

#[test]
fn a_server_goes_on_from_the_stored_database() {
    let (Some(cluster), folder) = (Cluster::start(), with_stored("postgres")) else { return };
    on_database(&cluster, &folder, "psql --no-psqlrc --set=ON_ERROR_STOP=1 --file=dump.sql");
    serves_and_proves_the_stored_jobs(&folder, &cluster.url());
}

#[test]
#[ignore = "it replaces the stored files"]
fn write_format_2() {
    let changes = fs::read_to_string(fixture("../../../../CHANGELOG.md")).unwrap();
    assert!(!changes.contains("\n## 0.2.0"), "0.2.0 is released, so its files must stay");
    let public = public_model();
    let all = [
        ("sqlite", sqlite(&public)),
        ("postgres", postgres(&public)),
        ("public", public),
        ("hiding", hiding_model()),
        ("tensors", tensors()),
    ];
    for (name, folder) in all {
        _ = fs::remove_dir_all(stored(name));
        fs::create_dir_all(stored(name)).unwrap();
        for (file, bytes) in folder.files() {
            fs::write(stored(name).join(file), bytes).unwrap();
        }
    }
}

fn chat(content: &str, more: Value) -> Value {
    with(json!({"model": "m", "messages": [{"role": "user", "content": content}]}), more)
}

fn day() -> Value {
    let schema = json!({"properties": {"day": {"enum": [3, "é"]}}, "required": ["day"]});
    json!({"type": "json_schema", "json_schema": {"name": "day", "schema": schema}})
}

fn turn(more: Value) -> Value {
    with(json!({"tools": [with(weather(), json!({"type": "function"}))]}), more)
}

/// It has the result of the call in the saved `turn-1`.
fn second_turn(folder: &Folder) -> Value {
    let first: Value = serde_json::from_slice(&folder.read("turn-1.response")).unwrap();
    let call = &first["output"][2]["call_id"];
    let result = json!({"type": "function_call_output", "call_id": call, "output": "sun"});
    turn(json!({"input": [result], "previous_response_id": first["id"], "stream": true}))
}

fn public_model() -> Folder {
    let folder = Folder::scripted();
    folder.run("prefix m.key --system secret -o s.prefix").succeeds();
    let (_server, client) = start(&folder, "--prove on-demand");
    let save = |name, path, request| save(&folder, &client, name, path, request);
    let tools = json!({
        "tools": [{"type": "function", "function": weather()}],
        "stream": true, "stream_options": {"include_usage": true},
    });
    save("tools", CHAT, chat("?", tools));
    save("schema", CHAT, chat("a", json!({"response_format": day(), "temperature": 1, "seed": 1})));
    save("stop", CHAT, chat("a", json!({"stop": ["never", "un"]})));
    let two = json!({"n": 2, "temperature": 9, "top_k": 40, "nonce": "n", "max_tokens": 4});
    let id = save("choices", CHAT, chat("a", two));
    fetch(&folder, &client, "choices-1", &json!(format!("{}-1", id.as_str().unwrap())));
    save("turn-1", RESPONSES, turn(json!({"input": "?"})));
    save("turn-2", RESPONSES, second_turn(&folder));
    folder
}

fn hiding_model() -> Folder {
    let folder = Folder::with_checkpoint(MODEL);
    folder.write("model/chat_template.jinja", TEMPLATE);
    folder.run("commit model -o m").succeeds();
    folder.run_with("prefix m.key -o s.prefix --system", &[SYSTEM]).succeeds();
    let score = ["--prompt", "the rain", "--score", " in the"];
    folder.run_with("prove m.key -o score.proof", &score).succeeds();
    let list = [json!({"prompt": "the", "score": " wind"}), chat("rain", json!({"max_tokens": 3}))];
    folder.write("list.jsonl", format!("{}\n{}\n", list[0], list[1]));
    folder.run("prove m.key --requests list.jsonl -o list.certificate").succeeds();

    // With a nonce and no seed, each has the seed that is derived from its request.
    let sampled = json!({"temperature": 20, "nonce": "n", "max_tokens": 6, "ignore_eos": true});
    let (server, client) = start(&folder, "--logprobs");
    let named =
        json!({"messages": [{"role": "user", "name": "ann", "content": PROMPT}], "top_p": 0.9});
    save(&folder, &client, "top-p", CHAT, with(sampled.clone(), named));
    let echo = json!({"prompt": PROMPT, "max_tokens": 2, "echo": true, "logprobs": 1});
    save(&folder, &client, "echo", COMPLETIONS, echo);
    drop(server);
    let (_server, client) = start(&folder, "--after s.prefix");
    let hidden = with(sampled, json!({"hide_prompt": true, "salt": SALT}));
    save(&folder, &client, "hidden", CHAT, chat("wind", hidden));
    folder
}

fn tensors() -> Folder {
    let (folder, weights) = (Folder::empty(), [("w", &[5, -7, 20, 3, -31, 11][..])]);
    let (program, options) = (program::program().unwrap(), CommitOptions::default());
    operators::commit(&program, &weights, folder.path("m"), &options, &Device::cpu()).unwrap();
    let key = operators::Key::open(folder.path("m.key")).unwrap();
    let mut prover = operators::Prover::new(key, Device::cpu()).unwrap();
    folder.write("a.proof", prover.prove(&[program::X, program::K], Some("2f9c")).unwrap().1);
    folder
}

/// The bodies of four jobs, of which only the first is proved.
fn jobs(model: &Folder, data: &str) -> Folder {
    let folder = Folder::empty();
    let (server, mut client) = start(model, &format!("{FOR_EVER} --data {data}"));
    let id = ask(&folder, &client, "proved", CHAT, chat("a", json!({})));
    client.proof_after(&json!({"id": id}), &[202]).bytes();
    let hidden = json!({"hide_prompt": true, "salt": SALT, "ignore_eos": true, "max_tokens": 4});
    ask(&folder, &client, "hidden", CHAT, chat("a", hidden));
    ask(&folder, &client, "turn-1", RESPONSES, turn(json!({"input": "?"})));
    client.header = Some(("Sworn-After", id.as_str().unwrap().into()));
    let every_field = json!({
        "response_format": day(), "temperature": 1, "top_k": 9, "top_p": 0.9, "nonce": "n",
        "stop": "never", "logprobs": true, "top_logprobs": 1,
    });
    ask(&folder, &client, "unproved", CHAT, chat("ab", every_field));
    server.stop(Signal::SIGTERM);
    folder
}

fn sqlite(model: &Folder) -> Folder {
    let folder = jobs(model, "jobs");
    Connection::open(model.path("jobs/jobs.sqlite")).unwrap().execute_batch("VACUUM").unwrap();
    folder.write("jobs.sqlite", model.read("jobs/jobs.sqlite"));
    folder
}

fn postgres(model: &Folder) -> Folder {
    let cluster = Cluster::start().expect("SWORN_TEST_POSTGRES is set");
    let folder = jobs(model, &cluster.url());
    on_database(&cluster, &folder, "pg_dump --no-owner --file=dump.sql");
    // Only some versions of psql know these.
    let is_kept =
        |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    let dump = String::from_utf8(folder.read("dump.sql")).unwrap();
    folder.write("dump.sql", String::from_iter(dump.split_inclusive('\n').filter(is_kept)));
    folder
}
