//! Downloads that go wrong on the way.

use std::fs;

use super::mock::{COMMIT, Hub, Reply, proxy, tag};
use super::{MODEL, Session};
use crate::support::{Run, fixture};

const SHARD: &str = "model-00001-of-00002.safetensors";

fn starts(hub: &Hub) -> Vec<usize> {
    let requests = hub.requests().into_iter();
    let of_shard = requests.filter(|at| at.is_for_weights() && at.path.contains(SHARD));
    let start = |range: &str| range.trim_matches(|at: char| !at.is_ascii_digit()).parse().unwrap();
    of_shard.map(|request| request.header("range").map_or(0, start)).collect()
}

#[test]
fn a_download_that_keeps_breaking_off_goes_on_from_where_it_stopped() {
    let session = Session::of(Hub::new(|request, reply| {
        if request.is_for_weights() {
            reply.cut = 2000;
        }
    }));
    session.gives_the_model(&format!("whole/{MODEL}"));
    let len = fs::read(fixture(MODEL).join(SHARD)).unwrap().len();
    assert!(len > 12_000);
    assert_eq!(starts(&session.hub), Vec::from_iter((0..len).step_by(2000)));
}

#[test]
fn a_store_that_knows_no_ranges_is_read_from_the_start() {
    let (whole, mut count) = (fs::read(fixture(MODEL).join(SHARD)).unwrap(), 0);
    let session = Session::of(Hub::new(move |request, reply| {
        if request.is_for_weights() && request.path.contains(SHARD) {
            count += 1;
            *reply = Reply { cut: if count == 1 { 2000 } else { usize::MAX }, ..Reply::of(&whole) };
        }
    }));
    session.gives_the_model(&format!("whole/{MODEL}"));
    assert_eq!(starts(&session.hub), [0, 2000]);
}

#[test]
fn a_hub_that_is_busy_for_a_while_is_asked_again() {
    let mut count = 0;
    let session = Session::of(Hub::new(move |_, reply| {
        count += 1;
        match count % 7 {
            1 => *reply = Reply::new(429).with("ratelimit", r#""resolvers";r=0;t=0"#),
            2 => *reply = Reply::new(503).with("retry-after", 0),
            _ => {}
        }
    }));
    let run = session.gives_the_model(&format!("whole/{MODEL}"));
    for status in [429, 503] {
        assert!(run.contains(&format!("{status}; trying again in 0 s")), "{run}");
    }
}

#[test]
fn a_download_that_was_given_up_is_no_file_and_the_next_run_finishes_it() {
    let failing = Hub::new(|request, reply| match request.header("range") {
        None if request.is_for_weights() => reply.cut = 2000,
        None => {}
        Some(_) => *reply = Reply::new(500).with("retry-after", 0),
    });
    let (mut session, id) = (Session::of(failing), format!("whole/{MODEL}"));
    session.commit(&id).fails(&format!("{SHARD}: the Hub answered 500, 5 times"));
    assert!(!session.cached(&id, &format!("snapshots/{COMMIT}/{SHARD}")).exists());
    session.hub = Hub::honest();
    session.gives_the_model(&id);
    assert_eq!(starts(&session.hub), [2000]);
}

#[test]
fn a_file_of_another_size_or_hash_never_enters_the_cache() {
    let damages: [fn(&mut Vec<u8>); 2] = [|body| body[40] ^= 1, |body| body.push(b' ')];
    for (name, damage) in
        [SHARD, "tokenizer.json"].into_iter().flat_map(|at| damages.map(|with| (at, with)))
    {
        for owner in ["whole", "mirrored"] {
            let session = Session::of(Hub::new(move |request, reply| {
                if request.method == "GET" && request.path.contains(name) && reply.status == 200 {
                    damage(&mut reply.body);
                }
            }));
            let id = format!("{owner}/{MODEL}");
            session.commit(&id).fails(&format!("{name}: twice it came with another size or hash"));
            assert!(!session.cached(&id, &format!("snapshots/{COMMIT}/{name}")).exists());
            let blob = tag(name, &fs::read(fixture(MODEL).join(name)).unwrap());
            let mut blobs = fs::read_dir(session.cached(&id, "blobs")).unwrap().map(Result::unwrap);
            assert!(!blobs.any(|file| file.file_name().to_str().unwrap().starts_with(&blob)));
        }
    }
}

#[test]
fn one_damaged_transfer_is_made_again() {
    let mut is_first = true;
    let session = Session::of(Hub::new(move |request, reply| {
        if request.is_for_weights() && std::mem::take(&mut is_first) {
            reply.body[5000] ^= 1;
        }
    }));
    session.gives_the_model(&format!("whole/{MODEL}"));
    assert_eq!(starts(&session.hub), [0, 0]);
}

#[test]
fn where_a_mirror_states_no_hash_the_size_is_checked() {
    let mirror = |extra: &'static [u8]| {
        Session::of(Hub::new(move |request, reply| {
            reply.headers.retain(|(name, _)| *name != "etag");
            if request.method == "GET" {
                reply.body.extend(extra);
            }
        }))
    };
    let id = format!("mirrored/{MODEL}");
    assert!(mirror(b"").gives_the_model(&id).contains("only its size is checked"));
    mirror(b" ").commit(&id).fails("config.json: twice it came with another size");
}

#[test]
fn requests_go_through_the_proxy_unless_their_host_is_exempt() {
    let (session, id) = (Session::of(Hub::honest()), format!("mirrored/{MODEL}"));
    let (proxy, hosts) = proxy(&session.hub);
    let run = |settings: &[(&str, &str)]| {
        Run::of(session.command(&id).envs(settings.iter().copied())).succeeds();
        std::mem::take(&mut *hosts.lock().unwrap())
    };
    let proxied = run(&[("http_proxy", &proxy)]);
    assert_eq!(proxied.len(), session.hub.requests().len());
    assert!(proxied.iter().all(|host| session.hub.endpoint.ends_with(host)));
    assert!(run(&[("HTTP_PROXY", &proxy), ("NO_PROXY", "a.test, 127.0.0.1")]).is_empty());
    assert!(run(&[("HTTPS_PROXY", &proxy)]).is_empty());
}
