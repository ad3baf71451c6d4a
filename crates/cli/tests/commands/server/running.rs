//! What a provider sets up: models, keys, origins and the log.

use serde_json::{Value, json};
use sworn::{Commitment, Expected, Proof};

use super::{CHAT, COMPLETIONS, chat_model, command, log, new_log, one_token, spawn, start, with};
use crate::support::{Folder, PROMPT, Run};

#[test]
fn new_weights_take_over_a_name_while_the_old_ones_jobs_are_still_proved() {
    let (folder, new) = (chat_model(), Folder::committed());
    folder.write("new.key", new.read("m.key"));
    let commitments =
        [&folder, &new].map(|its| Commitment::open(its.path("m.commitment")).unwrap());
    let [old_id, new_id] = commitments.each_ref().map(|its| its.id().to_string());
    let request = with(one_token(), json!({"model": "our chat"}));
    let (server, client) =
        spawn(command(&folder, "--prove on-demand").args(["--name", "our chat"]));
    let before = client.post(COMPLETIONS, &request).json();
    client.post(COMPLETIONS, &json!({"prompt": "a", "model": "m"})).fails(404, "model_not_found");
    drop(server);

    let mut both = folder.command("serve new.key m.key --data m.data --port 0 --device cpu --json");
    let (server, client) = spawn(both.args(["--name", "our chat", "--name", "our chat"]));
    let after = client.post(COMPLETIONS, &request).json();
    let by_id = client.post(COMPLETIONS, &with(one_token(), json!({"model": old_id}))).json();
    for (response, model) in [(&before, 0), (&after, 1), (&by_id, 0)] {
        let proof = Proof::from_bytes(client.proof_after(response, &[202]).bytes());
        sworn::verify(&commitments[model], &proof, &Expected::default()).unwrap();
    }
    let listed = client.get("/v1/models").json()["data"].take();
    let describe = |model: &Value| json!([model["id"], model["sworn"]["model_id"]]);
    let listed = Value::from_iter(listed.as_array().unwrap().iter().map(describe));
    assert_eq!(listed, json!([["our chat", new_id], [old_id, old_id]]));
    for (query, its) in
        [("", &new), ("?model=our%20chat", &new), (&format!("?model={old_id}"), &folder)]
    {
        assert!(client.get(&format!("/v1/commitment{query}")).bytes() == its.read("m.commitment"));
    }
    client.get("/v1/commitment?model=other").fails(404, "model_not_found");
    drop(server);

    // A proof that is made needs no key.
    let (_server, client) = start(&folder, "");
    client.proof_after(&after, &[]).bytes();
    folder.run("serve new.key m.key --port 0").fails("name it with --data");
    folder.run("serve m.key --port 0 --name a --name b").fails("--name once for each key");
}

#[test]
fn any_api_key_opens_the_api_and_only_a_metrics_key_opens_the_metrics() {
    let folder = chat_model();
    let keys = [("SWORN_API_KEY", "secret a,b"), ("SWORN_METRICS_KEY", "operator")];
    let (server, mut client) = spawn(command(&folder, "").envs(keys));
    for wrong in [None, Some("secre"), Some("secret2"), Some("a"), Some("operator")] {
        client.api_key = wrong;
        for path in ["/v1/models", "/v1/proofs/a", "/other"] {
            client.get(path).fails(401, "invalid_api_key");
        }
        for path in [CHAT, COMPLETIONS] {
            client.send("POST", path, "").unwrap().fails(401, "invalid_api_key");
        }
        for path in ["/health", "/healthz", "/v1/commitment"] {
            client.get(path).bytes();
        }
        assert_eq!(client.get("/metrics").status == 200, wrong == Some("operator"));
    }
    for key in ["secret", "a,b"] {
        client.api_key = Some(key);
        client.post(COMPLETIONS, &one_token()).json();
        client.get("/metrics").fails(401, "invalid_api_key");
    }
    drop(server);
    for (variable, key) in [("SWORN_API_KEY", Some("secret")), ("SWORN_METRICS_KEY", None)] {
        let (_server, mut client) = spawn(command(&folder, "").env(variable, "secret"));
        client.api_key = key;
        client.get("/metrics").fails(401, "invalid_api_key");
    }

    for unusable in ["", "secret\r", "secret "] {
        Run::of(folder.command("serve m.key --port 0").env("SWORN_API_KEY", unusable))
            .fails("SWORN_API_KEY must be");
    }
    Run::of(folder.command("serve m.key --port 0").envs(keys).env("SWORN_METRICS_KEY", "a,b"))
        .fails("must differ");
}

#[test]
fn only_the_pages_of_an_allowed_origin_get_consent() {
    let (folder, page) = (chat_model(), "https://app.example:8443");
    for (option, origin, consent) in [
        (String::new(), page, None),
        (format!("--allow-origin {page}"), page, Some(page)),
        (format!("--allow-origin {page}"), "https://app.example", None),
        (format!("--allow-origin {page} --allow-origin *"), "https://other.example", Some("*")),
    ] {
        let (_server, mut client) = spawn(command(&folder, &option).env("SWORN_API_KEY", "secret"));
        client.header = Some(("origin", origin.into()));
        let (preflight, refusal) =
            (client.send("OPTIONS", CHAT, ()).unwrap(), client.get("/v1/models"));
        assert!(consent.is_none() || preflight.status == 200);
        for reply in [&preflight, &refusal] {
            let given = reply.headers.get("access-control-allow-origin");
            assert_eq!(given.map(|given| given.to_str().unwrap()), consent);
        }
        refusal.fails(401, "invalid_api_key");
    }
    for bad in ["app.example", "https://app.example/", "https://*.example"] {
        folder.run(&format!("serve m.key --port 0 --allow-origin {bad}")).fails("is not an origin");
    }
}

#[test]
fn the_access_log_has_each_requests_id_and_nothing_that_leads_to_a_prompt() {
    let folder = chat_model();
    let mut serve = command(&folder, "--access-log");
    let (_server, mut client) =
        spawn(serve.env("SWORN_API_KEY", "one secret").stderr(new_log(&folder)));
    client.api_key = Some("secret");
    let reply = client.post(COMPLETIONS, &json!({"prompt": PROMPT, "max_tokens": 1}));
    let request = reply.headers["x-request-id"].to_str().unwrap().to_owned();
    let response = reply.json();
    client.proof_after(&response, &[202]).bytes();
    let log = log(&folder);
    let line = format!("request={request} key=2 method=POST route=/v1/completions status=200 ms=");
    assert!(log.contains(&line) && log.contains("route=/v1/proofs/{id} status=200"), "{log}");
    assert!(
        [PROMPT, "secret", response["id"].as_str().unwrap()].iter().all(|it| !log.contains(it))
    );
}

#[test]
fn a_next_turn_finds_its_cache_under_its_own_key_or_by_its_answers_id_and_in_no_other_way() {
    let folder = chat_model();
    for keys in [[Some("one"), Some("other")], [None; 2]] {
        let mut serve = command(&folder, "--prove on-demand");
        keys[0].inspect(|_| _ = serve.env("SWORN_API_KEY", "one other"));
        let (_server, mut client) = spawn(serve.env("SWORN_METRICS_KEY", "operator"));
        let ask = |prompt: Vec<u32>| json!({"prompt": prompt, "max_tokens": 1});
        client.api_key = keys[0];
        let id = client.post(COMPLETIONS, &ask((1..9).collect())).json()["id"].take();
        let after = Some(("sworn-after", id.as_str().unwrap().to_owned()));
        let mut turn = |key, header| {
            (client.api_key, client.header) = (key, header);
            let ids =
                client.post(COMPLETIONS, &ask((1..12).collect())).json()["sworn"]["completion_ids"]
                    .take();
            client.api_key = Some("operator");
            (ids, client.metric("cached_tokens_total"))
        };
        let (ids, of_stranger) = turn(keys[1], after.clone().filter(|_| keys[1].is_some()));
        assert_eq!(
            (turn(keys[0], after.filter(|_| keys[0].is_none())), of_stranger),
            ((ids, 8.0), 0.0)
        );
    }
}
