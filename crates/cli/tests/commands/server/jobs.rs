//! An answer that was sent gets its proof, whatever happens to the process.

use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use rusqlite::Connection;
use serde_json::{Value, json};
use sworn::Expected;

use super::{COMPLETIONS, PATIENCE, chat_model, start, text_of};
use crate::support::{Folder, PROMPT};

fn database(folder: &Folder) -> Connection {
    Connection::open(folder.path("m.data/jobs.sqlite")).unwrap()
}

fn count(folder: &Folder, rows: &str) -> u32 {
    let query = format!("SELECT count(*) FROM {rows}");
    database(folder).query_row(&query, [], |row| row.get(0)).unwrap()
}

#[test]
fn every_finished_answer_of_fifty_clients_is_proved_after_a_kill() {
    const CLIENTS: u64 = 50;
    let folder = chat_model();
    let (server, client) = start(&folder, "");
    let (sender, receiver) = mpsc::channel();
    let mut finished = Vec::new();
    std::thread::scope(|scope| {
        for seed in 0..CLIENTS {
            let (client, sender) = (&client, sender.clone());
            scope.spawn(move || {
                let is_streamed = seed % 2 == 0;
                let request = json!({
                    "prompt": format!("client {seed}"), "temperature": 1, "seed": seed,
                    "nonce": seed.to_string(), "max_tokens": 6, "stream": is_streamed,
                    "top_p": 0.9, "stop": "never",
                });
                // An error is a connection that the kill cut.
                if let Ok(reply) = client.send("POST", COMPLETIONS, request.to_string()) {
                    let parts = if is_streamed { reply.chunks() } else { vec![reply.json()] };
                    sender.send((seed, parts)).unwrap();
                }
            });
        }
        finished.extend((0..CLIENTS / 2).map(|_| receiver.recv_timeout(PATIENCE).unwrap()));
        drop(server);
    });
    finished.extend(receiver.try_iter());
    let unproved = count(&folder, "jobs");
    println!("{} answers had finished, and {unproved} jobs were unproved", finished.len());
    assert!(unproved > 0);

    // Stored jobs keep their places even in a shorter queue.
    let (_server, client) = start(&folder, "--queue 1");
    assert!(finished.iter().any(|(_, parts)| client.proof_after(&parts[0], &[]).status == 202));
    for (seed, parts) in finished {
        let mut expected = Expected::for_prompt(format!("client {seed}").as_str());
        (expected.max_new_tokens, expected.temperature) = (Some(6), Some(1.0));
        (expected.seed, expected.nonce) = (Some(seed), Some(seed.to_string()));
        (expected.top_p, expected.stop_strings) = (Some(0.9), vec!["never".into()]);
        let answer = client.verified(&folder, &parts[0], &expected);
        assert_eq!(answer.reply().unwrap(), text_of(&parts));
    }
}

#[test]
fn a_stored_job_fails_if_the_model_does_not_repeat_it_or_it_has_had_its_attempts() {
    let folder = chat_model();
    let (server, client) = start(&folder, "");
    let response = client.post(COMPLETIONS, &json!({"prompt": [1, 2], "max_tokens": 1})).json();
    let proof = client.proof_after(&response, &[202]).bytes();
    drop(server);
    let token = response["sworn"]["completion_ids"][0].as_u64().unwrap();
    for (id, token, attempts) in [("good", token, 4), ("other", token ^ 1, 0), ("fatal", token, 5)]
    {
        let job = json!({
            "prompt_ids": [1, 2], "completion_ids": [token], "max_new_tokens": 1,
            "decoding": "Greedy",
        });
        let row = (id, job.to_string(), attempts);
        database(&folder).execute("INSERT INTO jobs VALUES (?1, ?2, ?3)", row).unwrap();
    }

    let (_server, client) = start(&folder, "");
    assert!(client.proof_after(&response, &[]).bytes() == proof);
    client.verified(&folder, &json!({"id": "good"}), &Expected::default());
    for id in ["other", "fatal"] {
        client.proof_after(&json!({"id": id}), &[202]).fails(500, "proof_failed");
    }
    assert!(client.get("/metrics").text().contains("\nsworn_failed_proofs_total 2\n"));
}

/// The tables of the first release.
const RELEASED_SCHEMA: &str = "
    CREATE TABLE model (id TEXT NOT NULL);
    CREATE TABLE jobs (id TEXT PRIMARY KEY, job TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE outcomes (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, proof BLOB);
    CREATE INDEX by_expiry ON outcomes (expires);
    CREATE INDEX proofs_by_expiry ON outcomes (expires) WHERE proof IS NOT NULL;
";

#[test]
fn the_first_releases_sampled_jobs_are_proved_though_its_key_takes_no_new_one() {
    let folder = Folder::released();
    let sent = folder.run("verify m.commitment sampled.proof --json").json();
    let fields = "prompt_ids completion_ids max_new_tokens temperature seed top_k nonce".split(' ');
    let job = Value::from_iter(fields.map(|field| (field, sent[field].clone()))).to_string();
    std::fs::create_dir(folder.path("m.data")).unwrap();
    let stored = database(&folder);
    stored.execute_batch(RELEASED_SCHEMA).unwrap();
    stored.execute("INSERT INTO model VALUES (?1)", [sent["model_id"].as_str()]).unwrap();
    stored.execute("INSERT INTO jobs VALUES ('new', ?1, 0), ('begun', ?1, 1)", [job]).unwrap();
    let done = "INSERT INTO outcomes VALUES ('done', unixepoch('now', '+1 day'), ?1)";
    stored.execute(done, [folder.read("sampled.proof")]).unwrap();
    drop(stored);

    let (_server, client) = start(&folder, "");
    for stream in [false, true] {
        let request = json!({"prompt": "a", "temperature": 1, "stream": stream});
        let error = client.post(COMPLETIONS, &request).fails(400, "invalid_value");
        assert!(error["param"] == "temperature" && error.to_string().contains("commit again"));
    }
    client.post(COMPLETIONS, &json!({"prompt": "a", "max_tokens": 1})).json();
    let [new, begun, done] = ["new", "begun", "done"]
        .map(|id| client.verified(&folder, &json!({"id": id}), &Expected::default()));
    assert!(new == done && begun == done && done.decoding().seed() == Some(7));
}

#[test]
fn a_proof_that_does_not_verify_is_never_served() {
    let folder = chat_model();
    // The first weight changes by one step under its commitment, as on faulty hardware.
    let mut key = folder.read("m.key");
    key[64] ^= 1;
    let (hashed, checksum) = key.split_last_chunk_mut().unwrap();
    *checksum = blake3::hash(hashed).into();
    folder.write("m.key", key);

    let (_server, client) = start(&folder, "");
    let response = client.post(COMPLETIONS, &json!({"prompt": [1, 2], "max_tokens": 1})).json();
    client.proof_after(&response, &[202]).fails(500, "proof_failed");
}

#[test]
fn an_expired_proof_is_gone_and_its_room_is_freed() {
    let (folder, request) = (chat_model(), json!({"prompt": PROMPT}));
    let (server, client) = start(&folder, "--keep-proofs 1");
    let response = client.post(COMPLETIONS, &request).json();
    client.proof_after(&response, &[202, 200]).fails(410, "proof_expired");
    drop(server);
    let old = "INSERT INTO outcomes VALUES ('old', unixepoch('now', '-31 days'), NULL)";
    database(&folder).execute(old, []).unwrap();

    let (server, client) = start(&folder, "");
    // The first sweep comes before the first answer.
    client.proof_after(&client.post(COMPLETIONS, &request).json(), &[202]).bytes();
    client.proof_after(&response, &[]).fails(410, "proof_expired");
    client.get("/v1/proofs/old").fails(404, "proof_not_found");
    drop(server);
    assert_eq!(count(&folder, "outcomes WHERE proof IS NOT NULL"), 1);
}

#[test]
fn a_data_folder_is_private_and_serves_one_server_of_one_model() {
    let folder = chat_model();
    let serve = |options: &str| folder.run(&format!("serve {options}"));
    let (server, client) = start(&folder, "--data deep/jobs");
    assert_eq!(folder.path("deep/jobs").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let database = folder.path("deep/jobs/jobs.sqlite").metadata().unwrap();
    assert_eq!(database.permissions().mode() & 0o777, 0o600);
    serve("m.key --port 0 --data deep/jobs").fails("another server is using deep/jobs");
    let (_, port) = client.address.split_once(':').unwrap();
    serve(&format!("m.key --port {port}")).fails("cannot listen on 127.0.0.1");
    drop(server);

    folder.write("other.key", Folder::committed().read("m.key"));
    serve("other.key --port 0 --data deep/jobs").fails("jobs of another commitment");
    serve("m.key --port 0 --data m.commitment").fails("cannot keep jobs in m.commitment");
    serve("m.commitment --port 0").fails("a key is needed");
}
