//! A server goes on from the data that 0.2.0 stored in `crates/sworn/tests/released/2`.

use std::fs;
use std::path::{Path, PathBuf};

use super::cluster::Cluster;
use super::tools::weather;
use super::*;
use crate::support::fixture;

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

/// Saves both bodies under this name.
fn ask(folder: &Folder, client: &Client, name: &str, path: &str, request: Value) {
    folder.write(&format!("{name}.request"), request.to_string());
    folder.write(&format!("{name}.response"), client.post(path, &request).bytes());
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

fn second_turn(folder: &Folder) -> Value {
    let first: Value = serde_json::from_slice(&folder.read("turn-1.response")).unwrap();
    let call = &first["output"][2]["call_id"];
    let result = json!({"type": "function_call_output", "call_id": call, "output": "sun"});
    let tools = [with(weather(), json!({"type": "function"}))];
    json!({"tools": tools, "input": [result], "previous_response_id": first["id"], "stream": true})
}
