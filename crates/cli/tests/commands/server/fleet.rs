//! Servers that share one PostgreSQL database, and what a crowd of clients gets from them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::thread;

use sworn_backend::Weight;
use sworn_math::Axis;
use sworn_program::{Graph, Op, Program, Range, RowId, Stage};
use sworn_prover::{Blinding, KeyWriter, Randomness};

use super::cluster::Cluster;
use super::*;

const CLIENTS: usize = 200;

/// With `m.key` and `m.commitment` of a model with no block and no table, whose proofs are quick.
fn least_model() -> Folder {
    let (ids, width, mut embedding, mut head) =
        (Graph::axis(0), Graph::axis(1), Stage::default(), Stage::default());
    let table = embedding.push("table", Op::Weight { axes: vec![ids, width] });
    let x = embedding.push("row", Op::Embed { table, by: RowId::Token });
    embedding.push("stream", Op::Shift { x, bits: 0, nearest: false, result: Range::signed(4) });
    let (left, right) = (
        head.push("stream", Op::Input),
        head.push("weight", Op::Weight { axes: vec![ids, width] }),
    );
    head.push("logits", Op::Einsum { left, right, axes: vec![Axis::TOKEN, ids] });
    let graph = Graph {
        vocabulary: 8,
        context: 4,
        width,
        kinds: vec![embedding, head],
        stages: vec![0, 1],
        logit_gap_bits: 8,
        ..Graph::of_tensors(vec![8, 2], vec![], Stage::default())
    };
    let (program, cpu, mut key) =
        (Program::load(graph).unwrap(), sworn_cpu::Cpu::new(), Vec::new());
    let mut writer =
        KeyWriter::new(&cpu, &program, Blinding::Hiding(Randomness::System), &mut key).unwrap();
    while writer.next_weight().is_some() {
        writer.push(&Weight::wide((0..16).map(|at| at * at % 7 - 3).collect())).unwrap();
    }
    let folder = Folder::empty();
    folder.write("m.commitment", writer.finish(&Default::default()).unwrap());
    folder.write("m.key", key);
    folder
}

#[test]
fn one_server_answers_and_another_proves_and_either_serves_the_proof() {
    let (Some(cluster), folder) = (Cluster::start(), chat_model()) else { return };
    let with = |role| start(&folder, &format!("--data {} --role {role}", cluster.url()));
    let (answering, front) = with("answer");
    let response = front.post(COMPLETIONS, &one_token()).json();
    let path = format!("/v1/proofs/{}", response["id"].as_str().unwrap());
    assert_eq!(front.get(&format!("{path}?wait=1")).status, 202);

    let (proving, back) = with("prove");
    back.post(COMPLETIONS, &one_token()).fails(421, "wrong_role");
    front.verified(&folder, &response, &Expected::default());
    assert!(front.get(&path).bytes() == back.get(&path).bytes());
    assert_eq!([&front, &back].map(|server| server.metric("proofs_total")), [0.0, 1.0]);
    [answering, proving].into_iter().for_each(|server| server.stop(Signal::SIGTERM));
    assert!(!folder.path("m.data").exists());
}

#[test]
fn a_role_that_no_proof_could_follow_or_an_unknown_database_is_refused() {
    let folder = chat_model();
    for (options, cause) in
        [("--role answer", "postgres://"), ("--data mysql://127.0.0.1/x", "postgres://")]
    {
        let output = command(&folder, options).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stdout).contains(cause)
        );
    }
}

/// Each client asks until it has an answer, and then until it has that answer's proof. Each server is
/// killed and started again, first while they answer and then while they prove. `upset` runs then too.
fn every_finished_answer_gets_its_proof(
    servers: usize,
    data: &str,
    clients: usize,
    upset: impl Fn(),
) {
    let folder = least_model();
    let commitment = Commitment::open(folder.path("m.commitment")).unwrap();
    let begin = || {
        let (process, client) = start(&folder, &format!("--data {data} --threads 1"));
        (Some(process), std::sync::Arc::new(client))
    };
    let fleet: Vec<_> = (0..servers).map(|_| RwLock::new(begin())).collect();
    let (turn, answered, proved) = (AtomicUsize::new(0), Mutex::new(0), Mutex::new(0));
    // As a load balancer would, with the next server for each try.
    let insist = |method, path: &str, body: &str| {
        eventually(|| {
            let next =
                fleet[turn.fetch_add(1, Ordering::Relaxed) % servers].read().unwrap().1.clone();
            let reply = next.send(method, path, body).ok()?;
            (![202, 503].contains(&reply.status)).then(|| reply.bytes())
        })
    };
    let client = |number: usize| {
        let body = json!({"prompt": [number % 7, 1], "max_tokens": 1, "nonce": number.to_string()})
            .to_string();
        let response = insist("POST", COMPLETIONS, &body);
        *answered.lock().unwrap() += 1;
        let id = serde_json::from_slice::<Value>(&response).unwrap()["id"].take();
        let proof = insist("GET", &format!("/v1/proofs/{}?wait=30", id.as_str().unwrap()), "");
        let mut expected = Expected::default();
        expected.request = Some(sworn::openai::RequestBody::from_bytes(body.as_bytes()).unwrap());
        expected.response = Some(sworn::openai::ResponseBody::from_bytes(&response).unwrap());
        sworn::verify(&commitment, &Proof::from_bytes(proof), &expected).unwrap();
        *proved.lock().unwrap() += 1;
    };
    thread::scope(|scope| {
        (0..clients).for_each(|number| drop(scope.spawn(move || client(number))));
        for count in [&answered, &proved] {
            eventually(|| (*count.lock().unwrap() > clients / 20).then_some(()));
            for server in &fleet {
                drop(server.write().unwrap().0.take());
                let again = begin();
                *server.write().unwrap() = again;
            }
            upset();
        }
    });
    assert_eq!(proved.into_inner().unwrap(), clients);
}

#[test]
fn three_servers_lose_no_answer_to_a_kill_of_each_and_a_crash_of_their_database() {
    let Some(cluster) = Cluster::start() else { return };
    every_finished_answer_gets_its_proof(3, &cluster.url(), CLIENTS, || {
        cluster.crash();
        cluster.resume();
    });
}

#[test]
fn nor_does_one_server_with_a_folder() {
    every_finished_answer_gets_its_proof(1, "jobs", CLIENTS / 5, || ());
}
