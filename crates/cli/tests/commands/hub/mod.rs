//! Downloads, from a stand-in for the Hub.

mod cache;
mod mock;
mod transfers;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use mock::{COMMIT, Hub, PROPOSED, Reply, TOKEN};

use crate::adapters::{ADAPTER, merged_in_one_folder};
use crate::quantised::MODELOPT;
use crate::support::{Folder, Run, fixture};

const MODEL: &str = "llama-sharded-bf16";

fn public_commitment(folder: Folder) -> Vec<u8> {
    folder.run("commit model -o m --public").succeeds();
    folder.read("m.commitment")
}

/// A user with an empty cache.
struct Session {
    folder: Folder,
    hub: Hub,
}

impl Session {
    fn of(hub: Hub) -> Self {
        Self { folder: Folder::empty(), hub }
    }

    /// `id` may be followed by options.
    fn command(&self, id: &str) -> Command {
        let mut command = self.folder.command(&format!("commit {id} -o m --public --force"));
        command.env_clear().env("CUDA_VISIBLE_DEVICES", "").env("HF_ENDPOINT", &self.hub.endpoint);
        command.env("HF_HOME", self.folder.path("home")).env("HF_HUB_OFFLINE", "0");
        command
    }

    fn commit(&self, id: &str) -> Run {
        Run::of(&mut self.command(id))
    }

    fn offline(&self, id: &str) -> Run {
        Run::of(self.command(id).env("HF_HUB_OFFLINE", "1"))
    }

    fn committed(&self, run: Run) -> Vec<u8> {
        run.succeeds();
        self.folder.read("m.commitment")
    }

    /// Checks that the id commits what the folder of [`MODEL`] does, and returns the notes.
    #[track_caller]
    fn gives_the_model(&self, id: &str) -> String {
        static LOCAL: LazyLock<Vec<u8>> =
            LazyLock::new(|| public_commitment(Folder::with_checkpoint(MODEL)));
        let run = self.commit(id);
        let notes = run.stderr.clone();
        assert!(self.committed(run) == *LOCAL);
        notes
    }

    fn cached(&self, id: &str, path: &str) -> PathBuf {
        self.folder.path(&format!("home/hub/models--{}/{path}", id.replace('/', "--")))
    }
}

#[test]
fn a_downloaded_model_is_the_folders_and_is_then_found_offline() {
    let session = Session::of(Hub::honest());
    for id in ["whole", "mirrored"].map(|owner| format!("{owner}/{MODEL}")) {
        session.offline(&id).fails("not in the cache");
        assert!(!session.gives_the_model(&id).contains("note:"));
        assert!(session.folder.read("m.commitment") == session.committed(session.offline(&id)));
    }
}

#[test]
fn a_dry_run_asks_for_no_weight_and_gives_the_folders_sizes() {
    let session = Session::of(Hub::honest());
    let foretold = session.commit(&format!("whole/{MODEL} --dry-run --json")).json();
    assert!(session.hub.requests().iter().all(|request| !request.path.contains("safetensors")));
    assert!(session.folder.files().is_empty());
    assert_eq!(
        foretold,
        Folder::with_checkpoint(MODEL).run("commit model --dry-run --json").json()
    );
    assert_eq!(foretold, session.offline(&format!("whole/{MODEL} --dry-run --json")).json());
}

#[test]
fn a_dry_run_refuses_a_model_whose_only_weights_are_pickles() {
    let session = Session::of(Hub::new(|request, reply| {
        if request.path.ends_with("pytorch_model.bin") {
            *reply = Reply::of(b"pickle").with("x-repo-commit", COMMIT);
        }
    }));
    session.commit(&format!("pickled/{MODEL} --dry-run")).fails("has no model.safetensors");
    session.commit(&format!("whole/{MODEL} --dry-run")).succeeds();
    let is_for_weights = |path: &str| path.contains("safetensors") || path.ends_with(".bin");
    assert!(
        session.hub.requests().iter().all(|at| at.method == "HEAD" || !is_for_weights(&at.path))
    );
}

#[test]
fn modelopts_file_is_downloaded_and_offline_is_missed_only_by_quantised_weights() {
    let session = Session::of(Hub::new(|request, reply| {
        let name = request.path.rsplit('/').next().unwrap();
        if request.path.contains("/modelopt/")
            && let Ok(body) = fs::read(fixture(MODELOPT).join(name))
        {
            *reply = Reply::of(&body).with("x-repo-commit", COMMIT);
        }
    }));
    let local = public_commitment(Folder::with_checkpoint(MODELOPT));
    assert!(session.committed(session.commit("whole/modelopt")) == local);
    let file = format!("{COMMIT}/hf_quant_config.json");
    fs::remove_file(session.cached("whole/modelopt", &format!("snapshots/{file}"))).unwrap();
    session.offline("whole/modelopt").fails("restore its hf_quant_config.json");

    let id = format!("whole/{MODEL}");
    session.gives_the_model(&id);
    fs::remove_file(session.cached(&id, &format!(".no_exist/{file}"))).unwrap();
    session.offline(&id).succeeds();
}

#[test]
fn a_revision_is_cached_under_its_name_and_its_commit_and_apart_from_main() {
    let (session, id) = (Session::of(Hub::honest()), format!("whole/{MODEL}"));
    let proposed = public_commitment(Folder::with_checkpoint("qwen3"));
    let is_proposed = |revision, is_online| {
        let line = format!("{id} --revision {revision}");
        let run = if is_online { session.commit(&line) } else { session.offline(&line) };
        session.committed(run) == proposed
    };
    assert!(is_proposed("refs/pr/1", true) && is_proposed(PROPOSED, true));
    session.offline(&id).fails("not in the cache");
    assert!(!is_proposed("main", true));
    assert!(is_proposed("refs/pr/1", false) && is_proposed(PROPOSED, false));
    assert_eq!(fs::read(session.cached(&id, "refs/refs/pr/1")).unwrap(), PROPOSED.as_bytes());
}

#[test]
fn a_revision_that_cannot_be_had_is_named() {
    let session = Session { folder: Folder::with_checkpoint(MODEL), hub: Hub::honest() };
    let at = |revision| session.commit(&format!("whole/{MODEL} --revision {revision}"));
    at("v2").fails("the revision");
    at("../main").fails("`../main` is not a branch");
    session.commit("model --revision main").fails("a revision is for an id");
    session.commit(&format!("pickled/{MODEL}")).fails("such as refs/pr/1");
    session.offline(&format!("pickled/{MODEL}")).fails("such as refs/pr/1");
}

#[test]
fn a_gated_model_takes_the_token_of_the_environment_or_of_a_login() {
    let (session, id) = (Session::of(Hub::honest()), format!("gated/{MODEL}"));
    let with_token = |token| Run::of(session.command(&id).env("HF_TOKEN", token));
    session.commit(&id).fails("set HF_TOKEN");
    let refused = with_token("hf_expired");
    assert!(!refused.stderr.contains("hf_expired"));
    refused.fails("accepted the model's terms");
    with_token(TOKEN).succeeds();

    fs::remove_dir_all(session.folder.path("home/hub")).unwrap();
    session.folder.write("home/token", format!("{TOKEN}\r\n"));
    session.commit(&id).succeeds();
}

#[test]
fn the_token_goes_to_the_hub_alone_and_only_if_it_may() {
    let (session, id) = (Session::of(Hub::honest()), format!("gated/{MODEL}"));
    let with_token = |is_withheld| {
        let settings = [("HF_TOKEN", TOKEN), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", is_withheld)];
        Run::of(session.command(&id).envs(settings))
    };
    with_token("1").fails("unset HF_HUB_DISABLE_IMPLICIT_TOKEN");
    assert!(session.hub.requests().iter().all(|at| at.header("authorization").is_none()));
    with_token("0").succeeds();
    let requests = session.hub.requests();
    assert!(requests.iter().any(|request| request.is_to_store));
    assert!(requests.iter().all(|at| at.header("authorization").is_none() == at.is_to_store));
}

#[test]
fn an_unknown_id_is_named() {
    let session = Session::of(Hub::honest());
    session.commit("whole/absent").fails("whole/absent from the Hugging Face Hub");
}

#[test]
fn an_adapters_id_brings_its_base_and_is_then_found_offline() {
    let (session, id) = (Session::of(Hub::honest()), format!("whole/{ADAPTER}"));
    let merged = public_commitment(merged_in_one_folder());
    assert!(session.committed(session.commit(&id)) == merged);
    assert!(session.committed(session.offline(&id)) == merged);
    session.commit(&format!("pickled/{ADAPTER}")).fails("no adapter_model.safetensors");
}

#[test]
fn an_adapters_folder_takes_its_base_at_the_revision_that_it_names() {
    let session = Session { folder: Folder::with_checkpoint(ADAPTER), hub: Hub::honest() };
    session.folder.edit_json("model/adapter_config.json", |settings| {
        settings["base_model_name_or_path"] = format!("whole/{MODEL}").into();
        settings["revision"] = "refs/pr/1".into();
    });
    assert!(
        session.committed(session.commit("model")) == public_commitment(merged_in_one_folder())
    );
}
