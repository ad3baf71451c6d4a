//! Whatever is sampled can be proved, and a key refuses the requests that would leak its weights.

use sworn_verifier::{
    Decoding, Proof, Provable, Rejection, Rule, Sampling, Statement, verify_after,
};

use super::support::{
    Device, FAMILIES, Model, SEEDED, after_prefix, constraint, first_release, generate, prefix,
    prove, request, sampling, verdict,
};
use crate::{Blinding, Error, Prover};

#[test]
fn no_parameter_causes_a_range_error_and_each_answer_verifies() {
    let mut model = Model { end_tokens: vec![0], ..Model::tiny(FAMILIES[1], 1) };
    // Logits that are tens of thousands apart.
    let wide = model.weights[3][0].entries().into_iter().map(|weight| (weight << 12) as i64);
    model.weights[3][0] = sworn_backend::Weight::wide(wide.collect());
    let mut prover = Prover::load(Device::new(), model.key(Blinding::Public)).unwrap();
    let limits =
        [(None, None), (Some(1), None), (Some(42), Some(1)), (Some(u32::MAX), Some(999_999))];
    for (number, temperature) in [0.001, 0.0137, 1.0, 100.0].into_iter().enumerate() {
        for (other, (top_k, top_p_millionths)) in limits.into_iter().enumerate() {
            let decoding =
                Decoding::Sample(Sampling { top_k, top_p_millionths, ..sampling(temperature, 3) });
            let constraint = ((number + other) % 2 == 0).then(constraint);
            let answer = prover
                .generate(Statement { constraint, ..request(&prover, 2, 4, decoding) }, |_| ());
            let answer = answer.unwrap();
            let layout = prover.layout(&answer).unwrap();
            let file = prover.prove(&answer, &layout, SEEDED).unwrap();
            assert_eq!(verdict(&prover, &file), Ok(answer));
        }
    }
}

#[test]
fn draws_follow_the_hiding_keys_own_secret() {
    let model = Model::tiny(FAMILIES[0], 1);
    let [hiding, other, public] = [SEEDED, crate::Randomness::ForTests(8)]
        .map(Blinding::Hiding)
        .into_iter()
        .chain([Blinding::Public])
        .map(|blinding| model.key(blinding).secret(Rule::GREEDY).to_vec())
        .collect::<Vec<_>>()
        .try_into()
        .unwrap();
    let mean = hiding.iter().map(|entry| f64::from(*entry)).sum::<f64>() / 2048.0;
    assert!((mean - 32_768.0).abs() < 2000.0 && hiding != other && public == [0; 2048]);
}

#[test]
fn under_a_public_commitment_draws_after_a_prefix_follow_that_prefixs_own_secret() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = Prover::load(Device::new(), model.key(Blinding::Public)).unwrap();
    let (key, own) = (prover.key.clone(), prefix(&prover, &[9, 33]));
    let secret = |of: &Statement| key.secret(Rule { prefix: of.prefix.as_ref(), ..Rule::GREEDY });
    let mean = secret(&own).iter().map(|entry| f64::from(*entry)).sum::<f64>() / 2048.0;
    assert!((mean - 32_768.0).abs() < 2000.0);
    assert!(secret(&own) != secret(&key.prefix(&[9, 33]).unwrap()));

    let file = prove(&mut prover, &own);
    let published = verify_after(key.commitment(), &file, None).unwrap();
    let earlier = key.recall(&file).unwrap();
    let sampled = request(&prover, 2, 3, Decoding::Sample(sampling(50.0, 1)));
    let text = prover.generate(after_prefix(&earlier, sampled), |_| ()).unwrap();
    let layout = prover.layout_after(&text, Some(&earlier)).unwrap();
    let file = prover.prove_after(&text, Some(&earlier), &layout, SEEDED).unwrap();
    verify_after(key.commitment(), &file, Some(&published)).unwrap();

    // The owner can neither bring another secret later, nor pick one to suit a draw's hash.
    let mut other = text.clone();
    other.prefix.as_mut().unwrap().secret_rows = key.commitment().secret_rows().into();
    let offset = |text: &Statement| text.instance().chances(key.commitment())[0].offset();
    assert_ne!(offset(&text), offset(&other));
    let mut swapped = Proof::from_bytes(&file).unwrap();
    swapped.header.statement.prefix = other.prefix;
    let verdict = verify_after(key.commitment(), &swapped.to_bytes(), Some(&published));
    assert_eq!(verdict.err(), Some(Rejection::Statement("the past has another prefix")));
}

#[test]
fn top_p_is_limited_just_where_weights_or_a_prefix_are_hidden() {
    let model = Model::tiny(FAMILIES[0], 1);
    let (constraint, prefix) = (constraint(), prefix(&model.prover(), &[1]).prefix);
    let rule = |top_p| {
        Rule::of(Decoding::Sample(Sampling { top_p_millionths: top_p, ..sampling(1.0, 1) }))
    };
    let constrained = |top_p| Rule { constraint: Some(&constraint), ..rule(top_p) };
    for (blinding, prefix) in
        [(Blinding::Hiding(SEEDED), None), (Blinding::Public, prefix.as_ref())]
    {
        let key = model.key(blinding);
        let admit = |rule| key.admit(Rule { prefix, ..rule });
        assert!(admit(rule(Some(900_000))).is_ok() && admit(constrained(None)).is_ok());
        assert!(matches!(admit(rule(Some(910_000))), Err(Error::OffGrid { .. })));
        assert!(matches!(admit(constrained(Some(900_000))), Err(Error::ConstrainedTopP)));
    }
    model.key(Blinding::Public).admit(constrained(Some(910_000))).unwrap();
}

#[test]
fn a_hiding_key_of_version_1_still_proves_but_takes_no_new_sampled_request() {
    let mut prover = first_release();
    let sampled = request(&prover, 3, 2, Decoding::Sample(sampling(1.0, 1)));
    let errors =
        [prover.prepare(&crate::longest(&sampled)).err(), prover.generate(sampled, |_| ()).err()];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::PublicNoise))));
    assert!(Error::PublicNoise.to_string().contains("commit again"));
    let greedy = generate(&mut prover, 4, 3);
    let file = prove(&mut prover, &greedy);
    assert_eq!(verdict(&prover, &file), Ok(greedy));
}

#[test]
fn a_hiding_key_takes_a_top_p_on_the_grid_alone_and_names_the_nearest() {
    let key = Model::tiny(FAMILIES[0], 1).key(Blinding::Hiding(SEEDED));
    let nearest =
        |temperature, top_p_millionths| match key.admit(Rule::of(Decoding::Sample(Sampling {
            top_p_millionths,
            ..sampling(temperature, 1)
        }))) {
            Err(Error::OffGrid { temperature, top_p }) => Some((temperature, top_p)),
            outcome => outcome.map(|()| None).unwrap(),
        };
    assert_eq!(nearest(0.73, None), None);
    assert_eq!(nearest(0.7, Some(950_000)), None);
    assert_eq!(nearest(0.73, Some(950_000)), Some((0.75, 0.95)));
    assert_eq!(nearest(0.001, Some(990_000)), Some((0.05, 1.0)));
    assert_eq!(nearest(1.0, Some(1)), Some((1.0, 0.05)));
}
