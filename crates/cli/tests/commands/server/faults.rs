//! A disk that fails, a client that leaves, and a signal.

use std::io::Read;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sworn::Expected;

use super::{
    COMPLETIONS, Client, chat_model, command, count, database, eventually, log, new_log, one_token,
    spawn, start, start_limited,
};
use crate::support::{Folder, MODEL};

#[track_caller]
fn assert_is_unavailable(client: &Client) {
    for path in ["/health", "/healthz"] {
        client.get(path).fails(503, "store_unavailable");
    }
    let refusal = client.post(COMPLETIONS, &one_token());
    assert_eq!(refusal.headers["retry-after"], "5");
    refusal.fails(503, "store_unavailable");
}

#[test]
fn a_proof_that_cannot_be_written_gives_503_and_is_not_lost() {
    let folder = chat_model();
    // Room for the tables and a job, and not for a proof.
    let (server, client) = start_limited(&folder, "-f 128");
    let response = client.post(COMPLETIONS, &json!({"prompt": vec![1; 60]})).json();
    client.proof_after(&response, &[202]).fails(503, "store_unavailable");
    assert_is_unavailable(&client);
    assert!(log(&folder).contains("the database cannot be used"));
    server.stop(Signal::SIGTERM);

    let (_server, client) = start(&folder, "");
    client.verified(&folder, &response, &Expected::default());
}

#[test]
fn a_damaged_index_gives_503_and_the_proofs_that_can_be_read_are_served() {
    let folder = chat_model();
    let (server, client) = start(&folder, "");
    let response = client.post(COMPLETIONS, &one_token()).json();
    let proof = client.proof_after(&response, &[202]).bytes();
    drop(server);
    let place = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size
                 WHERE name = 'live_jobs'";
    let place: usize = database(&folder).query_row(place, [], |row| row.get(0)).unwrap();
    let mut file = folder.read("m.data/jobs.sqlite");
    file[place..][..16].fill(0xff);
    folder.write("m.data/jobs.sqlite", file);

    let (_server, client) = spawn(command(&folder, "").stderr(new_log(&folder)));
    assert_is_unavailable(&client);
    assert!(log(&folder).contains("the database is damaged"));
    assert!(client.proof_after(&response, &[]).bytes() == proof);
    client.get("/v1/proofs/perhaps-hidden").fails(503, "store_unavailable");
}

#[test]
fn a_proof_with_a_flipped_bit_is_never_served_and_is_made_again() {
    let folder = chat_model();
    let (server, client) = start(&folder, "--prove on-demand");
    let response = client.post(COMPLETIONS, &one_token()).json();
    let proof = client.proof_after(&response, &[202]).bytes();
    drop(server);
    let mut file = folder.read("m.data/jobs.sqlite");
    let find = |part: &[u8]| file.windows(part.len()).position(|window| window == part);
    // Some parts lie across two pages.
    let place = proof.rchunks(32).find_map(find).unwrap();
    file[place] ^= 1;
    folder.write("m.data/jobs.sqlite", file);

    let (_server, client) = start(&folder, "--prove on-demand");
    assert_eq!(client.proof_after(&response, &[]).status, 202);
    client.verified(&folder, &response, &Expected::default());
    assert_eq!(client.metric("damaged_proofs_total"), 1.0);
}

/// Its answers go on to the end of its context.
fn endless_model() -> Folder {
    let folder = Folder::with_checkpoint(MODEL);
    folder.edit_json("model/generation_config.json", |all| all["eos_token_id"] = json!([]));
    folder.run("commit model -o m").succeeds();
    folder
}

#[test]
fn a_closed_connection_cancels_its_answer() {
    let (folder, request) = (endless_model(), json!({"prompt": "a", "stream": true}).to_string());
    let (_server, client) = start(&folder, "--prove on-demand");
    // An answer may end before its client has left.
    eventually(|| {
        drop(client.begin("POST /v1/completions", &request));
        (client.metric("cancelled_total") > 0.0).then_some(())
    });
}

/// The last event of each of some streams that had begun when the server got SIGTERM.
fn endings(options: &str) -> (Folder, Vec<String>) {
    let folder = endless_model();
    let (server, client) = start(&folder, options);
    let request = json!({"prompt": "a", "stream": true}).to_string();
    let streams = std::thread::scope(|scope| {
        let begin = || client.begin("POST /v1/completions", &request);
        [(); 8].map(|()| scope.spawn(begin)).map(|one| one.join().unwrap())
    });
    let _idle = std::net::TcpStream::connect(&client.address).unwrap();
    server.stop(Signal::SIGTERM);
    let endings = streams.map(|mut stream| {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        text.trim_end().rsplit_once("data: ").unwrap().1.to_owned()
    });
    (folder, endings.into())
}

#[test]
fn sigterm_lets_streams_finish_and_keeps_their_jobs() {
    let (folder, endings) = endings("--drain 600");
    assert_eq!(endings, ["[DONE]"; 8]);
    assert_eq!(count(&folder, "jobs WHERE owner IS NULL"), 8);
}

#[test]
fn a_stream_that_outlasts_the_drain_ends_with_an_error() {
    let (_, endings) = endings("--drain 0");
    for ending in endings.iter().filter(|ending| *ending != "[DONE]") {
        assert_eq!(
            serde_json::from_str::<Value>(ending).unwrap()["error"]["code"],
            "shutting_down"
        );
    }
}
