//! In a record of the device's work, a digit is a step of so many requests, and `[a]` a proof.

use super::Policy;
use super::fake::Rig;
use crate::store::{Status, Wanted};

const ALL: Policy = Policy { proves: Some(Wanted::Any), share: 50 };
const ON_DEMAND: Policy = Policy { proves: Some(Wanted::Asked), ..ALL };
const UNASKED: Option<Status> = Some(Status::Unproved { is_asked: false });

#[test]
fn requests_join_and_leave_at_any_step_and_each_hears_its_own_text_but_the_last_piece() {
    let (mut rig, front) = Rig::new(ON_DEMAND, &[]);
    let mut long = front.order("abcdef");
    assert_eq!((rig.run(2), long.heard()), ("11".into(), "a".into()));
    let mut short = front.order("xy");
    assert_eq!(rig.run(9), "2211");
    assert_eq!([long.heard(), short.heard()], ["bcde.", "x."]);
}

#[test]
fn a_request_that_fails_ends_alone_and_leaves_no_job() {
    let (mut rig, front) = Rig::new(ON_DEMAND, &[]);
    let mut clients = ["a!b", "xyz"].map(|text| front.order(text));
    assert_eq!(rig.run(9), "221");
    assert_eq!(clients.each_mut().map(|client| client.heard()), ["a?", "xy."]);
    assert_eq!(clients.map(|client| front.status(&client.id)), [None, UNASKED]);
    assert_eq!(front.queue.taken(), 0);
}

#[test]
fn a_client_that_has_gone_gets_no_further_step_and_frees_its_place() {
    let (mut rig, front) = Rig::new(ON_DEMAND, &[]);
    let [gone, _staying] = ["abcd", "wxyz"].map(|text| front.order(text));
    drop(front.order("never begun"));
    assert_eq!(rig.run(1), "2");
    let id = gone.id.clone();
    drop(gone);
    assert_eq!((rig.run(1), front.queue.taken()), ("1".into(), 1));
    assert_eq!((rig.run(9), front.status(&id)), ("11".into(), None));
}

#[test]
fn an_answer_ends_only_once_it_is_stored_and_then_takes_no_place() {
    let (mut rig, front) = Rig::new(ON_DEMAND, &[]);
    for _ in 0..5 {
        let mut client = front.order("a");
        assert_eq!((rig.device_alone(2), client.heard()), ("1".into(), "".into()));
        rig.others();
        assert_eq!((client.heard(), front.status(&client.id)), (".".into(), UNASKED));
    }
}

#[test]
fn an_answer_that_cannot_be_stored_fails_and_no_proof_begins() {
    let (mut rig, front) = Rig::new(ALL, &["a"]);
    let mut client = front.order("x");
    front.run_sql("PRAGMA query_only = ON");
    assert_eq!((rig.run(1), client.heard()), ("1".into(), "?".into()));
    front.run_sql("PRAGMA query_only = OFF");
    assert!(rig.run(9).is_empty() && !front.workshop.store.is_healthy());
    front.workshop.store.recover();
    assert_eq!(rig.run(9), "[a]");
}

#[test]
fn asked_for_proofs_go_first_and_on_demand_no_other_is_made() {
    for (policy, work) in
        [(ALL, "[c][a][b]"), (ON_DEMAND, "[c]"), (Policy { proves: None, ..ALL }, "")]
    {
        let (mut rig, front) = Rig::new(policy, &["a", "b", "c"]);
        front.ask("c");
        assert_eq!(rig.run(9), work);
    }
}

#[test]
fn asked_for_proofs_get_their_share_of_a_busy_device_and_others_get_none() {
    for (share, work) in [
        (50, "1[a]1111[b]1111[c]1111111111"),
        (80, "1[a]1[b]1[c]1111111111111111"),
        (34, "1[a]11111111[b]11111111[c]11"),
    ] {
        let (mut rig, front) = Rig::new(Policy { share, ..ALL }, &["unasked", "a", "b", "c"]);
        ["a", "b", "c"].iter().for_each(|id| front.ask(id));
        let _client = front.order("a very long answer that goes on");
        assert_eq!(rig.run(19), work);
    }
}

#[test]
fn answers_go_on_within_a_proof_that_leaves_them_memory_and_new_requests_join_there() {
    for (share, work) in [(50, "1[a22]22[b22]21"), (100, "1[a2]2[b2]22"), (34, "1[a2222]222")] {
        let (mut rig, front) = Rig::new(Policy { share, ..ALL }, &["a", "b"]);
        ["a", "b"].iter().for_each(|id| front.ask(id));
        let (route, (sender, _later)) = (front.clone(), std::sync::mpsc::channel());
        rig.engine().is_roomy = true;
        rig.engine().meanwhile =
            Some(Box::new(move || sender.send(route.order("1234567")).unwrap()));
        let _client = front.order("a long answer");
        assert_eq!(rig.run(if share == 50 { 5 } else { 4 }), work);
        let metrics = front.workshop.metrics.render(0, None);
        assert!(metrics.contains("sworn_longest_pause_seconds 0.3\n"), "{metrics}");
    }
}

#[test]
fn clients_that_give_up_and_try_again_starve_no_proof() {
    let (mut rig, front) = Rig::new(ALL, &["a", "b"]);
    ["a", "b"].iter().for_each(|id| front.ask(id));
    let retry = |_| {
        let _clients = ["too slow", "too slow"].map(|text| front.order(text));
        rig.run(2)
    };
    assert_eq!(String::from_iter((0..3).map(retry)), "2[a]2222[b]2");
}

#[test]
fn a_short_gap_between_requests_is_not_idle_time() {
    let (mut rig, front) = Rig::new(ALL, &["a"]);
    let _client = front.order("x");
    assert_eq!([rig.run(2), rig.run(1)], ["1", "[a]"]);
}

#[test]
fn a_proof_that_nobody_waits_for_gives_way_to_a_request_or_to_an_asked_for_one() {
    let (mut rig, front) = Rig::new(ALL, &["a", "b", "c"]);
    let route = front.clone();
    rig.engine().meanwhile = Some(Box::new(move || drop(route.order("x"))));
    assert_eq!(rig.run(1), "[a stops]");
    let route = front.clone();
    rig.engine().meanwhile = Some(Box::new(move || route.ask("c")));
    assert_eq!(rig.run(2), "[a stops][c]");

    // Once it is asked for, it goes on.
    rig.engine().meanwhile = Some(Box::new(move || {
        front.ask("a");
        front.ask("b");
        front.order("x");
    }));
    assert_eq!(rig.run(2), "[a][b]");
}

#[test]
fn a_drain_stops_the_proof_and_finishes_the_answers() {
    let (mut rig, front) = Rig::new(ALL, &["a"]);
    front.ask("a");
    let (mut client, route) = (front.order("xyz"), front.clone());
    rig.engine().meanwhile = Some(Box::new(move || route.workshop.bell.drain()));
    assert_eq!((rig.run(9), client.heard()), ("1[a stops]11".into(), "xy.".into()));
    assert_eq!(front.status("a"), Some(Status::Unproved { is_asked: true }));
}

#[test]
fn the_device_goes_on_while_a_proof_is_verified_and_none_is_stored_before_that() {
    let (mut rig, front) = Rig::new(ALL, &["a", "b", "c"]);
    assert_eq!(rig.device_alone(9), "[a][b]");
    let _client = front.order("xyz");
    assert_eq!(rig.device_alone(2), "11");
    assert!(rig.engine().checked.lock().unwrap().is_empty() && front.status("a") == UNASKED);
    rig.others();
    assert_eq!(*rig.engine().checked.lock().unwrap(), ["a", "b"]);
    assert!(matches!(front.status("a"), Some(Status::Proved(_))));
}

#[test]
fn a_proof_that_does_not_verify_is_tried_five_times_and_never_stored() {
    let (mut rig, front) = Rig::new(ALL, &["false", "a"]);
    assert_eq!(rig.run(20), "[false][a][false][false][false][false]");
    assert_eq!(front.status("false"), Some(Status::Failed));
}

#[test]
fn a_proof_continues_the_earlier_one_unless_that_is_damaged() {
    let (mut rig, front) = Rig::new(ON_DEMAND, &["a"]);
    ["b", "c"].iter().for_each(|id| front.add(id, Some("a")));
    front.ask("b");
    assert_eq!(rig.run(9), "[a][b<a]");
    front.run_sql("UPDATE pieces SET bytes = x'00'");
    front.ask("c");
    assert_eq!(rig.run(9), "[c]");
}
