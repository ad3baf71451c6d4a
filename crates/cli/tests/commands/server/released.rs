//! A data folder as the first release left it.

use rusqlite::Connection;
use serde_json::{Value, json};
use sworn::Expected;

use super::{COMPLETIONS, database, start};
use crate::support::Folder;

const SCHEMA: &str = "
    CREATE TABLE model (id TEXT NOT NULL);
    CREATE TABLE jobs (id TEXT PRIMARY KEY, job TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE outcomes (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, proof BLOB);
    CREATE INDEX by_expiry ON outcomes (expires);
    CREATE INDEX proofs_by_expiry ON outcomes (expires) WHERE proof IS NOT NULL;
";
const JOB_FIELDS: &str = "prompt_ids completion_ids max_new_tokens temperature seed top_k nonce";

/// With this proof under the id `done`.
pub fn released_database(folder: &Folder, model_id: &str, proof: Vec<u8>) -> Connection {
    std::fs::create_dir(folder.path("m.data")).unwrap();
    let stored = database(folder);
    stored.execute_batch(SCHEMA).unwrap();
    stored.execute("INSERT INTO model VALUES (?1)", [model_id]).unwrap();
    let done = "INSERT INTO outcomes VALUES ('done', unixepoch('now', '+1 day'), ?1)";
    stored.execute(done, [proof]).unwrap();
    stored
}

#[test]
fn the_first_releases_jobs_and_proofs_all_survive_though_its_key_samples_no_more() {
    let folder = Folder::released();
    let sent = folder.run("verify m.commitment sampled.proof --json").json();
    let job = Value::from_iter(JOB_FIELDS.split(' ').map(|field| (field, sent[field].clone())));
    let proof = folder.read("sampled.proof");
    let stored = released_database(&folder, sent["model_id"].as_str().unwrap(), proof.clone());
    let jobs = "INSERT INTO jobs VALUES ('new', ?1, 0), ('stopped', ?1, 5)";
    stored.execute(jobs, [job.to_string()]).unwrap();
    let settled = "INSERT INTO outcomes VALUES
        ('failed', unixepoch('now', '+1 day'), NULL), ('expired', unixepoch('now', '-1 day'), NULL)";
    stored.execute(settled, []).unwrap();
    drop(stored);

    let (server, client) = start(&folder, "");
    for stream in [false, true] {
        let request = json!({"prompt": "a", "temperature": 1, "stream": stream});
        let error = client.post(COMPLETIONS, &request).fails(400, "invalid_value");
        assert!(error["param"] == "temperature" && error.to_string().contains("commit again"));
    }
    client.post(COMPLETIONS, &json!({"prompt": "a", "max_tokens": 1})).json();
    assert!(client.get("/v1/proofs/done").bytes() == proof);
    client.get("/v1/proofs/failed").fails(500, "proof_failed");
    client.get("/v1/proofs/expired").fails(410, "proof_expired");
    let [new, stopped, done] = ["new", "stopped", "done"]
        .map(|id| client.verified(&folder, &json!({"id": id}), &Expected::default()));
    assert!(new == done && stopped == done && done.decoding().seed() == Some(7));
    drop(server);

    // That release kept no job beside a proof, and yet such a proof can be made again.
    database(&folder).execute("DELETE FROM pieces WHERE job = 'done'", []).unwrap();
    let (_server, client) = start(&folder, "");
    assert_eq!(client.verified(&folder, &json!({"id": "done"}), &Expected::default()), done);
}
