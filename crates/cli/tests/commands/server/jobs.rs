//! An answer that was sent gets its proof, whatever happens to the process.

use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use nix::sys::signal::Signal;
use serde_json::json;
use sworn::Expected;

use super::{
    COMPLETIONS, PATIENCE, chat_model, command, count, database, eventually, log, new_log,
    one_token, spawn, start, text_of,
};
use crate::support::{Folder, PROMPT};

#[test]
fn every_finished_answer_of_sixteen_clients_is_proved_after_a_kill() {
    const CLIENTS: u64 = 16;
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
    let unproved = count(&folder, "jobs WHERE state = 'unproved'");
    println!("{} answers had finished, and {unproved} jobs were unproved", finished.len());
    assert!(unproved > 0);

    let (_server, client) = start(&folder, "");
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
fn a_job_with_a_wrong_token_or_five_crashes_fails_and_the_next_start_tries_it_again() {
    let folder = chat_model();
    let (server, client) = start(&folder, "--prove on-demand");
    let [fatal, wrong] = [(); 2].map(|()| client.post(COMPLETIONS, &one_token()).json());
    drop(server);
    let change = |response: &serde_json::Value, change: &str| {
        let change = format!("UPDATE jobs SET {change} WHERE id = ?1");
        assert_eq!(database(&folder).execute(&change, [response["id"].as_str()]), Ok(1));
    };
    let token = wrong["sworn"]["completion_ids"][0].as_u64().unwrap();
    let set_token = |token| format!("answer = json_set(answer, '$.completion_ids[0]', {token})");
    change(&fatal, "owner = 'a dead server', crashes = 4");
    change(&wrong, &set_token(token ^ 1));

    let (server, client) = start(&folder, "");
    for response in [&fatal, &wrong] {
        client.proof_after(response, &[202]).fails(500, "proof_failed");
    }
    eventually(|| (client.metric("failed_proofs_total") == 2.0).then_some(()));
    drop(server);

    change(&wrong, &set_token(token));
    let (_server, client) = start(&folder, "");
    let [fatal, wrong] =
        [fatal, wrong].map(|one| client.verified(&folder, &one, &Expected::default()));
    assert_eq!(fatal, wrong);
}

#[test]
fn neither_too_little_memory_nor_orderly_stops_count_against_a_job() {
    let folder = chat_model();
    let (server, client) = start(&folder, "--prove on-demand");
    let response = client.post(COMPLETIONS, &json!({"prompt": vec![1; 60]})).json();
    server.stop(Signal::SIGTERM);

    let (server, client) = spawn(command(&folder, "--max-memory 1MiB").stderr(new_log(&folder)));
    eventually(|| log(&folder).contains("is put off").then_some(()));
    let id = response["id"].as_str().unwrap();
    assert!(log(&folder).contains(&id[..13]) && !log(&folder).contains(id));
    assert_eq!(client.proof_after(&response, &[]).status, 202);
    server.stop(Signal::SIGINT);
    for _ in 0..6 {
        let (server, client) = start(&folder, "");
        client.get("/health").text();
        server.stop(Signal::SIGTERM);
    }
    assert_eq!(count(&folder, "jobs WHERE crashes + failures = 0 AND owner IS NULL"), 1);
    let (_server, client) = start(&folder, "");
    client.verified(&folder, &response, &Expected::default());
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
fn an_expired_proof_or_job_is_gone_and_its_room_is_freed() {
    let (folder, request) = (chat_model(), json!({"prompt": PROMPT}));
    let (server, client) = start(&folder, "--keep-proofs 1");
    let proved = client.post(COMPLETIONS, &request).json();
    client.proof_after(&proved, &[202, 200]).fails(410, "proof_expired");
    drop(server);
    let (server, client) = start(&folder, "--keep-jobs 1 --prove on-demand");
    let unproved = client.post(COMPLETIONS, &request).json();
    // A request for its proof would keep it.
    std::thread::sleep(std::time::Duration::from_secs(1));
    client.proof_after(&unproved, &[]).fails(410, "proof_expired");
    drop(server);

    let (server, client) = start(&folder, "");
    client.proof_after(&proved, &[]).fails(410, "proof_expired");
    drop(server);
    assert_eq!(count(&folder, "pieces") + count(&folder, "jobs WHERE answer IS NOT NULL"), 0);
}

#[test]
fn a_data_folder_is_private_and_serves_one_server_at_a_time() {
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

    serve("m.key --port 0 --data m.commitment").fails("cannot keep jobs in m.commitment");
    serve("m.commitment --port 0").fails("a key is needed");
}

#[test]
fn no_answer_leaves_a_key_that_was_written_over_and_the_health_check_says_so() {
    let (folder, other) = (chat_model(), Folder::committed());
    let (_server, client) = start(&folder, "--prove on-demand");
    client.post(COMPLETIONS, &one_token()).json();
    folder.write("m.key", other.read("m.key"));
    client.post(COMPLETIONS, &one_token()).fails(500, "internal_error");
    client.get("/health").fails(503, "key_changed");
}
