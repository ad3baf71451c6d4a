//! The cache that is shared with transformers.

use std::fs;

use serde_json::json;

use super::mock::{COMMIT, Hub, Reply, tag};
use super::{MODEL, Session};
use crate::support::{Run, fixture};

/// With [`MODEL`] downloaded, and its id.
fn filled() -> (Session, String) {
    let (session, id) = (Session::of(Hub::honest()), format!("whole/{MODEL}"));
    session.gives_the_model(&id);
    session.hub.requests();
    (session, id)
}

fn file_names() -> Vec<String> {
    let files = fs::read_dir(fixture(MODEL)).unwrap();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn each_file_is_a_link_to_the_blob_of_its_hash_and_is_downloaded_once() {
    let (session, id) = filled();
    for name in file_names() {
        let blob = tag(&name, &fs::read(fixture(MODEL).join(&name)).unwrap());
        let link = session.cached(&id, &format!("snapshots/{COMMIT}/{name}")).read_link().unwrap();
        assert_eq!(link.to_str(), Some(&*format!("../../blobs/{blob}")));
    }
    for name in ["added_tokens.json", "special_tokens_map.json", "adapter_config.json"] {
        assert!(session.cached(&id, &format!(".no_exist/{COMMIT}/{name}")).is_file());
    }
    fs::remove_dir_all(session.cached(&id, "snapshots")).unwrap();
    session.gives_the_model(&id);
    assert!(session.hub.requests().iter().all(|request| request.method == "HEAD"));
}

#[test]
fn offline_a_file_that_is_merely_not_cached_does_not_count_as_absent() {
    let (session, id) = filled();
    let uncached = [
        ("snapshots", "generation_config.json"),
        ("snapshots", "tokenizer_config.json"),
        ("snapshots", "tokenizer.json"),
        (".no_exist", "chat_template.jinja"),
        (".no_exist", "adapter_config.json"),
    ];
    for (part, name) in uncached {
        let [path, aside] =
            [&format!("{part}/{COMMIT}/{name}"), "aside"].map(|at| session.cached(&id, at));
        fs::rename(&path, &aside).unwrap();
        session.offline(&id).fails(&format!("{name} is not in the cache"));
        fs::rename(aside, path).unwrap();
    }
}

#[test]
fn offline_the_list_that_hf_download_leaves_tells_which_files_are_absent() {
    let (session, id) = filled();
    fs::remove_dir_all(session.cached(&id, ".no_exist")).unwrap();
    fs::create_dir(session.cached(&id, "trees")).unwrap();
    let list = |names: Vec<String>| {
        let files = serde_json::Map::from_iter(names.into_iter().map(|name| (name, json!({}))));
        let tree = json!({"format_version": 1, "files": files}).to_string();
        fs::write(session.cached(&id, &format!("trees/{COMMIT}.json")), tree).unwrap();
    };
    list(file_names());
    session.offline(&id).succeeds();
    list([file_names(), vec!["chat_template.jinja".into()]].concat());
    session.offline(&id).fails("chat_template.jinja is not in the cache");
}

#[test]
fn only_a_404_for_the_file_itself_counts_as_its_absence() {
    for (status, code) in [(404, "RepoNotFound"), (403, "GatedRepo"), (502, "")] {
        let session = Session::of(Hub::new(move |request, reply| {
            if request.path.contains("generation_config.json") {
                *reply = Reply::new(status).with("x-error-code", code).with("retry-after", 0);
            }
        }));
        let id = format!("whole/{MODEL}");
        session.commit(&id).fails(&format!("generation_config.json: the Hub answered {status}"));
        assert!(
            !session.cached(&id, &format!(".no_exist/{COMMIT}/generation_config.json")).exists()
        );
    }
}

#[test]
fn a_cached_file_that_is_not_the_hubs_is_named_and_left_alone() {
    let (session, id) = filled();
    let path = session.cached(&id, &format!("snapshots/{COMMIT}/model-00002-of-00002.safetensors"));
    let (blob, mut bytes) = (path.canonicalize().unwrap(), fs::read(&path).unwrap());
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&blob, &bytes).unwrap();
    let cause = format!("the cached {} is not the Hub's file", blob.display());
    session.commit(&id).fails(&cause);
    session.offline(&id).fails(&cause);
    assert!(fs::read(&blob).unwrap() == bytes);

    // A plain file in the snapshot has no hash in its name.
    fs::rename(&blob, &path).unwrap();
    session.commit(&id).fails("is not the Hub's file");
    fs::remove_file(path).unwrap();
    session.gives_the_model(&id);
    fs::remove_file(blob).unwrap();
    session.gives_the_model(&id);
}

#[test]
fn two_downloads_at_once_fetch_each_file_once() {
    let (session, id) = (Session::of(Hub::honest()), format!("whole/{MODEL}"));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| session.commit(&id).succeeds());
        }
    });
    assert_eq!(session.hub.requests().iter().filter(|at| at.is_for_weights()).count(), 2);
}

#[test]
fn a_tilde_and_a_variable_in_a_path_are_expanded() {
    let (session, id) = (Session::of(Hub::honest()), format!("whole/{MODEL}"));
    let settings = [
        ("HF_HOME", "~/a", "me/a/hub"),
        ("HF_HUB_CACHE", "$HOME/b", "me/b"),
        ("XDG_CACHE_HOME", "~", "me/huggingface/hub"),
    ];
    for (name, value, cache) in settings {
        let mut command = session.command(&id);
        command.env_remove("HF_HOME").env("HOME", session.folder.path("me")).env(name, value);
        Run::of(&mut command).succeeds();
        assert!(session.folder.path(&format!("{cache}/models--whole--{MODEL}")).is_dir(), "{name}");
    }
}
