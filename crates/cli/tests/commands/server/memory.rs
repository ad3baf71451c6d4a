//! What clients do leaves the memory bounded, and the server within reach.

use std::io::Read;
use std::net::TcpStream;

use serde_json::json;

use super::released::released_database;
use super::{COMPLETIONS, Process, chat_model, one_token, start, start_limited};

/// `VmRSS` is what the server has now, and `VmHWM` the most that it has had.
fn mebibytes(server: &Process, measure: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.0.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(measure)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

#[test]
fn eight_large_prompts_at_once_take_little_more_memory_than_one() {
    let (folder, request) = (chat_model(), json!({"prompt": "a b ".repeat(1 << 16)}));
    let (server, client) = start(&folder, "");
    let refuse = || client.post(COMPLETIONS, &request).fails(400, "context_length_exceeded");
    let idle = mebibytes(&server, "VmHWM");
    refuse();
    let one = mebibytes(&server, "VmHWM") - idle;
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(refuse))));
    let eight = mebibytes(&server, "VmHWM") - idle;
    assert!(eight < 2 * one, "{eight} MiB against {one}");
}

#[test]
fn stalled_downloads_hold_no_proof_and_can_go_on() {
    let (folder, proof) = (chat_model(), vec![7; 16 << 20]);
    drop(released_database(&folder, "a model that is served no more", proof.clone()));
    let (server, client) = start(&folder, "");
    let idle = mebibytes(&server, "VmRSS");
    let [mut first, _others @ ..] = [(); 8].map(|()| client.begin("GET /v1/proofs/done", ""));
    let stalled = mebibytes(&server, "VmRSS");
    assert!(stalled < idle + 16, "{stalled} MiB against {idle}");
    let mut rest = Vec::new();
    first.read_to_end(&mut rest).unwrap();
    assert!(rest.ends_with(&proof));
}

#[test]
fn idle_connections_past_the_limit_make_room_for_others() {
    let folder = chat_model();
    let (_server, client) = start_limited(&folder, "-n 64");
    let mut idle = Vec::from_iter((0..100).map(|_| TcpStream::connect(&client.address).unwrap()));
    client.get("/healthz").text();
    client.proof_after(&client.post(COMPLETIONS, &one_token()).json(), &[202]).bytes();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest has been closed");
}
