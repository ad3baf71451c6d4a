//! Downloads, from a stand-in for the Hub on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::thread;

use crate::support::{Folder, Run, fixture};

const MODEL: &str = "llama-sharded-bf16";
const REVISION: &str = "0123456789abcdef0123456789abcdef01234567";
/// The commit of `refs/pr/1`, which holds another fixture.
const PROPOSED: &str = "89abcdef0123456789abcdef0123456789abcdef";
const TOKEN: &str = "hf_for_tests";

/// Serves each fixture as `whole/NAME`, as `cut/NAME` with its weights cut short, as `gated/NAME`
/// to those who have the token, and as `pickled/NAME` with no safetensors.
fn serve(mut stream: TcpStream) -> Option<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let (method, rest) = head.first()?.split_once(" /")?;
    let parts: Vec<_> = rest.split(' ').next()?.split('/').collect();
    let [owner, model, "resolve", revision, name] = parts[..] else { return None };
    let (commit, model) = match revision {
        "main" | REVISION => (REVISION, model),
        "refs%2Fpr%2F1" | PROPOSED => (PROPOSED, "qwen3"),
        _ => ("", "absent"),
    };
    let has_token = head.contains(&format!("authorization: Bearer {TOKEN}"));
    let (status, body) = match (owner, fs::read(fixture(model).join(name))) {
        ("gated", _) if !has_token => ("401 Unauthorized", vec![]),
        (_, Ok(body)) if owner != "pickled" || !name.contains("safetensors") => ("200 OK", body),
        _ => ("404 Not Found", vec![]),
    };
    let sent = match (method, owner) {
        ("HEAD", _) => 0,
        (_, "cut") if name.ends_with(".safetensors") => body.len() / 2,
        _ => body.len(),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\nx-repo-commit: {commit}\r\n\
         content-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).ok()
}

/// `id` may be followed by options.
fn command(folder: &Folder, id: &str, is_online: bool) -> Command {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().flatten().map(serve).count());
    let mut command = folder.command(&format!("commit {id} -o m --public --force"));
    command.env_clear().env("CUDA_VISIBLE_DEVICES", "").env("HF_HOME", folder.path("home"));
    command.env("HF_ENDPOINT", endpoint).env("HF_HUB_OFFLINE", if is_online { "0" } else { "1" });
    command
}

fn commit(folder: &Folder, id: &str, is_online: bool) -> Run {
    Run::of(&mut command(folder, id, is_online))
}

#[test]
fn a_downloaded_model_is_the_folders_and_is_then_found_offline() {
    let folder = Folder::with_checkpoint(MODEL);
    folder.run("commit model -o local --public").succeeds();
    let id = format!("whole/{MODEL}");
    commit(&folder, &id, false).fails("not in the cache");
    for is_online in [true, false] {
        commit(&folder, &id, is_online).succeeds();
        assert!(folder.read("m.commitment") == folder.read("local.commitment"));
    }
}

#[test]
fn a_revision_is_cached_under_its_name_and_its_commit_and_apart_from_main() {
    let folder = Folder::with_checkpoint("qwen3");
    folder.run("commit model -o local --public").succeeds();
    let is_proposed = |revision, is_online| {
        commit(&folder, &format!("whole/{MODEL} --revision {revision}"), is_online).succeeds();
        folder.read("m.commitment") == folder.read("local.commitment")
    };
    assert!(is_proposed("refs/pr/1", true) && is_proposed(PROPOSED, true));
    commit(&folder, &format!("whole/{MODEL}"), false).fails("not in the cache");
    assert!(!is_proposed("main", true));
    assert!(is_proposed("refs/pr/1", false) && is_proposed(PROPOSED, false));
    let reference = format!("home/hub/models--whole--{MODEL}/refs/refs/pr/1");
    assert_eq!(folder.read(&reference), PROPOSED.as_bytes());
}

#[test]
fn a_revision_that_cannot_be_had_is_named() {
    let folder = Folder::with_checkpoint(MODEL);
    let at = |revision| commit(&folder, &format!("whole/{MODEL} --revision {revision}"), true);
    at("v2").fails("the revision");
    at("../main").fails("`../main` is not a branch");
    commit(&folder, "model --revision main", true).fails("a revision is for an id");
    commit(&folder, &format!("pickled/{MODEL}"), true).fails("such as refs/pr/1");
    commit(&folder, &format!("pickled/{MODEL}"), false)
        .fails("model.safetensors is not in the cache");
}

#[test]
fn a_gated_model_takes_the_token_of_the_environment_or_of_a_login() {
    let (folder, id) = (Folder::empty(), format!("gated/{MODEL}"));
    let with_token = |token| Run::of(command(&folder, &id, true).env("HF_TOKEN", token));
    commit(&folder, &id, true).fails("set HF_TOKEN");
    let refused = with_token("hf_expired");
    assert!(!refused.stderr.contains("hf_expired"));
    refused.fails("accepted the model's terms");
    with_token(TOKEN).succeeds();

    fs::remove_dir_all(folder.path("home/hub")).unwrap();
    folder.write("home/token", format!("{TOKEN}\r\n"));
    commit(&folder, &id, true).succeeds();
}

#[test]
fn an_unknown_id_is_named() {
    commit(&Folder::empty(), "whole/absent", true).fails("whole/absent from the Hugging Face Hub");
}

#[test]
fn a_download_that_breaks_off_is_not_cached() {
    let folder = Folder::empty();
    commit(&folder, &format!("cut/{MODEL}"), true).fails("model-00001-of-00002.safetensors");
    let snapshot = folder.path(&format!("home/hub/models--cut--{MODEL}/snapshots/{REVISION}"));
    let mut cached = fs::read_dir(snapshot).unwrap().map(|entry| entry.unwrap().path());
    assert!(cached.all(|path| path.extension().is_some_and(|suffix| suffix == "json")));
}
