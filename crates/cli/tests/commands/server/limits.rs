//! What the server refuses, and what it says.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{
    CHAT, COMPLETIONS, PATIENCE, chat_model, command, eventually, log, new_log, spawn, start,
    text_of, with,
};
use crate::support::{Folder, MODEL, PROMPT};

#[test]
fn a_parameter_that_cannot_be_proved_is_refused_by_name() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "--max-tokens 128 --queue 1");
    let (unproved, invalid) = ("unsupported_parameter", "invalid_value");
    let too_long = "context_length_exceeded";
    for (name, value, code, cause) in [
        ("typical_p", json!(0.1), unproved, "`typical_p` cannot be proved"),
        ("top_p", json!(1.1), invalid, "from 0.000001 to 1"),
        ("n", json!(129), invalid, "more choices than 128"),
        ("best_of", json!(2), invalid, "must be `n`"),
        ("presence_penalty", json!(0.1), unproved, "`presence_penalty`"),
        ("stop", json!(vec!["a"; 17]), invalid, "16 or fewer"),
        ("stop", json!(["a", ""]), invalid, "0 bytes"),
        ("stop", json!([1]), invalid, "a list of strings"),
        ("logprobs", json!(0), unproved, "`logprobs`"),
        ("logit_bias", json!({"1": 1}), unproved, "`logit_bias`"),
        ("temprature", json!(1), unproved, "`temprature`"),
        ("temperature", json!(0.0001), invalid, "from 0.001 to 100"),
        ("temperature", json!("1"), invalid, "a number"),
        ("seed", json!(1.5), invalid, "a whole number"),
        ("top_k", json!(-2), invalid, "from 1"),
        ("nonce", json!("n".repeat(1025)), invalid, "1024"),
        ("stream", json!("yes"), invalid, "true or false"),
        ("max_tokens", json!(0), invalid, "from 1 to"),
        ("max_tokens", json!(129), invalid, "from 1 to 128"),
        ("max_completion_tokens", json!(128), too_long, "context is 70"),
        ("prompt", json!(vec![1; 70]), too_long, "has 70 tokens"),
        ("prompt", json!([99_999]), invalid, "99999"),
        ("prompt", json!(["a", 1]), invalid, "a string or a list"),
        ("prompt", json!(["a", "b"]), invalid, "more choices than 1,"),
        ("prompt", json!(""), invalid, "no tokens"),
        ("prompt", Value::Null, invalid, "is missing"),
    ] {
        let request = with(json!({"prompt": "a", "stream": true}), json!({name: value}));
        let error = client.post(COMPLETIONS, &request).fails(400, code);
        let says_why = error["message"].as_str().unwrap().contains(cause);
        assert!(error["param"] == name && says_why, "{request}: {error}");
    }
    let image = json!([{"role": "user", "content": [{"type": "image_url"}]}]);
    // This model's template writes a message of any role.
    let misspelt = json!([{"role": "usr", "content": "Hi"}]);
    for messages in [image, misspelt, json!([]), json!("a")] {
        let error = client.post(CHAT, &json!({"messages": messages})).fails(400, invalid);
        assert_eq!(error["param"], "messages");
    }
    let off_grid = json!({"prompt": "a", "temperature": 0.7, "top_p": 0.92, "stream": true});
    let error = client.post(COMPLETIONS, &off_grid).fails(400, invalid);
    assert!(error["param"] == "top_p" && error.to_string().contains("a top-p of 0.9"), "{error}");
    let two_limits = json!({"prompt": "a", "max_tokens": 1, "max_completion_tokens": 2});
    client.post(COMPLETIONS, &two_limits).fails(400, invalid);
    client.post(COMPLETIONS, &json!({"prompt": "a", "model": "x"})).fails(404, "model_not_found");
    for body in ["", "{", "[]", r#"{"prompt": "a", "prompt": "b"}"#, &"[".repeat(100_000)] {
        client.send("POST", COMPLETIONS, body).unwrap().fails(400, "invalid_json");
    }
    // No refusal has kept the queue's one place.
    client.post(COMPLETIONS, &json!({"prompt": "a", "max_tokens": 1})).json();
}

#[test]
fn a_body_past_the_limit_is_refused_before_it_ends() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    let most = 1 << 20;
    let request = json!({"prompt": "a", "max_tokens": 1}).to_string();
    let padded = " ".repeat(most - request.len()) + &request;
    client.send("POST", COMPLETIONS, padded).unwrap().json();

    let (json, over) = ("Content-Type: application/json", most + 1);
    let chunk = format!("{over:x}\r\n{}", " ".repeat(over));
    for (rest, status) in [
        (format!("{json}\r\nContent-Length: {over}\r\n\r\n"), "413"),
        (format!("{json}\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}"), "413"),
        ("Content-Type: text/plain\r\nContent-Length: 2\r\n\r\n{}".into(), "415"),
    ] {
        let (mut socket, mut line) = (TcpStream::connect(&client.address).unwrap(), String::new());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(socket, "POST {COMPLETIONS} HTTP/1.1\r\nHost: localhost\r\n{rest}").unwrap();
        BufReader::new(socket).read_line(&mut line).unwrap();
        assert!(line.contains(status), "{line}");
    }
}

#[test]
fn a_full_queue_refuses_and_then_admits_again() {
    let (folder, request) = (chat_model(), json!({"prompt": PROMPT}));
    let (_server, client) = start(&folder, "--queue 1");
    // Two at once are both admitted only if one has ended before the other arrives.
    let refused = eventually(|| {
        std::thread::scope(|scope| {
            let both = [(); 2].map(|()| scope.spawn(|| client.post(COMPLETIONS, &request)));
            both.map(|one| one.join().unwrap()).into_iter().find(|reply| reply.status != 200)
        })
    });
    assert_eq!(refused.headers["retry-after"], "1");
    assert_eq!(refused.fails(429, "queue_full")["type"], "rate_limit_error");
    client.post(COMPLETIONS, &request).json();
}

#[test]
fn an_answer_that_could_not_be_proved_in_memory_is_never_begun() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "--max-memory 1MiB");
    let request = json!({"prompt": "a", "stream": true});
    let error = client.post(COMPLETIONS, &request).fails(400, "context_length_exceeded");
    assert!(error["message"].as_str().unwrap().contains("too little memory"));
}

/// Changes a tensor of the checkpoint, as the bits of its half-precision values.
fn edit_tensor(folder: &Folder, name: &str, edit: impl Fn(usize, u16) -> u16) {
    let mut file = folder.read("model/model.safetensors");
    let start = 8 + usize::from_le_bytes(file[..8].try_into().unwrap());
    let header: Value = serde_json::from_slice(&file[8..start]).unwrap();
    let offsets = &header[format!("transformer.{name}.weight")]["data_offsets"];
    let [from, to]: [usize; 2] = serde_json::from_value(offsets.clone()).unwrap();
    for (at, value) in file[start + from..start + to].as_chunks_mut().0.iter_mut().enumerate() {
        *value = edit(at, u16::from_le_bytes(*value)).to_le_bytes();
    }
    folder.write("model/model.safetensors", file);
}

#[test]
fn an_error_in_mid_stream_is_its_last_event_and_leaves_no_job() {
    let (one, sixty_four, five_sixty, width) = (0x3c00, 0x5400, 0x6060, 18);
    let folder = Folder::with_checkpoint(MODEL);
    // Row 6 alone lies along the first feature, so that its norm is √17 there. A value takes 560
    // times that, which passes its limit of 2,048.
    let set = |name, index, new| {
        edit_tensor(&folder, name, |at, old| if at == index { new } else { old })
    };
    set("wpe", 6 * width, sixty_four);
    set("h.0.ln_1", 0, one);
    set("h.0.attn.c_attn", 2 * width, five_sixty);
    // Nothing reads that value, so the text before it stays ordinary.
    edit_tensor(&folder, "h.0.attn.c_proj", |at, old| if at < width { 0 } else { old });
    folder.edit_json("model/generation_config.json", |all| all["eos_token_id"] = json!([]));
    folder.run("commit model -o m").succeeds();

    let (_server, client) = start(&folder, "--queue 1");
    let request = json!({"prompt": "a", "stream": true, "max_tokens": 9});
    let stream = client.post(COMPLETIONS, &request).text();
    let events = stream.split_terminator("\n\n").map(|frame| &frame["data: ".len()..]);
    let events: Vec<Value> = events.map(|event| serde_json::from_str(event).unwrap()).collect();
    let (last, chunks) = events.split_last().unwrap();
    assert!(last["error"]["code"] == "internal_error" && !stream.contains("range"), "{stream}");
    assert!(!text_of(chunks).is_empty());
    assert!(chunks.iter().all(|chunk| chunk["choices"][0]["finish_reason"].is_null()));
    client.proof_after(&chunks[0], &[]).fails(404, "proof_not_found");
    // The one place in the queue is free again.
    client.post(COMPLETIONS, &json!({"prompt": "a", "max_tokens": 1})).json();
}

#[test]
fn only_the_log_names_a_tensor_that_left_its_range() {
    let folder = Folder::with_checkpoint(MODEL);
    for name in ["h.0.ln_2", "h.0.mlp.c_fc", "h.0.mlp.c_proj"] {
        // This makes each value about 128, with its own sign.
        edit_tensor(&folder, name, |_, value| value & 0x80ff | 0x5800);
    }
    folder.run("commit model -o m").succeeds();
    let (_server, client) = spawn(command(&folder, "").stderr(new_log(&folder)));
    let error = client.post(COMPLETIONS, &json!({"prompt": PROMPT})).fails(500, "internal_error");
    let message = "the server could not answer this request; its log has the cause";
    assert_eq!(error["message"], message);
    assert!(log(&folder).contains("left its fixed-point range"));
}

#[test]
fn a_server_with_no_key_refuses_a_web_pages_host() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "");
    for (host, status) in [("page.example", "403"), ("localhost:1", "200"), ("[::1]:1", "200")] {
        let (mut socket, mut line) = (TcpStream::connect(&client.address).unwrap(), String::new());
        write!(socket, "GET /v1/models HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
        BufReader::new(socket).read_line(&mut line).unwrap();
        assert!(line.contains(status), "{host}: {line}");
    }
}

#[test]
fn a_greedy_only_server_refuses_a_temperature() {
    let folder = chat_model();
    let (_server, client) = start(&folder, "--greedy-only");
    let request = |temperature| json!({"prompt": "a", "max_tokens": 1, "temperature": temperature});
    client.post(COMPLETIONS, &request(0)).json();
    assert_eq!(client.post(COMPLETIONS, &request(1)).status, 400);
}
