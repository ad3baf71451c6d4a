//! Which proofs are made, and waiting for one.

use serde_json::{Value, json};
use sworn::{Commitment, Expected, Proof};

use super::{COMPLETIONS, Client, Reply, chat_model, eventually, one_token, start};
use crate::support::ids;

fn wait(client: &Client, response: &Value, seconds: &str) -> Reply {
    client.get(&format!("/v1/proofs/{}?wait={seconds}", response["id"].as_str().unwrap()))
}

#[test]
fn on_demand_only_an_asked_for_answer_is_proved_and_no_other_takes_a_place() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "--prove on-demand --queue 1");
    let responses = [(); 4].map(|()| client.post(COMPLETIONS, &one_token()).json());
    for bad in ["601", "-1", "0.5", ""] {
        assert_eq!(wait(&client, &responses[0], bad).fails(400, "invalid_value")["param"], "wait");
    }
    wait(&client, &responses[2], "600").bytes();
    assert_eq!(["proofs_total", "queue"].map(|name| client.metric(name)), [1.0, 3.0]);
    wait(&client, &json!({"id": "unknown"}), "600").fails(404, "proof_not_found");
}

#[test]
fn by_default_an_answer_is_proved_though_nobody_asks() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let response = client.post(COMPLETIONS, &one_token()).json();
    eventually(|| (client.metric("queue") == 0.0).then_some(()));
    wait(&client, &response, "0").bytes();
}

#[test]
fn a_request_that_names_the_answer_it_continues_is_proved_after_that_ones_proof() {
    let folder = chat_model();
    let (_server, mut client) = start(&folder, "--prove on-demand");
    let first = client.post(COMPLETIONS, &json!({"prompt": [5, 6, 7], "max_tokens": 1})).json();
    let prompt = [vec![5, 6, 7], ids(&first["sworn"]["completion_ids"]), vec![8, 9]].concat();
    let request = json!({"prompt": prompt, "max_tokens": 2});
    let alone = client.post(COMPLETIONS, &request).json();
    client.header = Some(("sworn-after", "unknown".into()));
    client.post(COMPLETIONS, &request).fails(404, "answer_not_found");
    client.header = Some(("sworn-after", first["id"].as_str().unwrap().into()));
    let second = client.post(COMPLETIONS, &request).json();
    assert_eq!(second["sworn"], alone["sworn"]);

    let proof = Proof::from_bytes(wait(&client, &second, "600").bytes());
    let mut expected = Expected::for_prompt(prompt);
    expected.after = Some(client.verified(&folder, &first, &Expected::default()));
    let commitment = Commitment::open(folder.path("m.commitment")).unwrap();
    assert_eq!(sworn::verify(&commitment, &proof, &expected).unwrap().past().unwrap().tokens, 3);
}
