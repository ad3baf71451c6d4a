//! Hidden tokens give the answer that they would in the clear, and no file shows them.

use sworn_verifier::{Decoding, Layout, Proof, Provable, Statement, verify_after};

use super::support::{
    Device, FAMILIES, Model, SEEDED, after_prefix, every_form, hiding, layout, prefix, prompt,
    prove, request, sampling, verdict,
};
use crate::{Blinding, Error, Prover, Randomness};

#[test]
fn a_hidden_prompt_of_each_family_has_the_greedy_answer_of_a_shown_one() {
    for (number, config) in every_form().enumerate() {
        let model = Model::tiny(config, 1);
        let blinding = if number % 2 == 0 { Blinding::Public } else { Blinding::Hiding(SEEDED) };
        let mut prover = Prover::load(Device::new(), model.key(blinding)).unwrap();
        let request = Statement {
            tokens: vec![36, 1, 17, 30, 8],
            ..request(&prover, 5, 3, Decoding::Greedy)
        };
        let text = prover.generate(hiding(&prover, request.clone(), 1), |_| ()).unwrap();
        assert_eq!(text.tokens, prover.generate(request, |_| ()).unwrap().tokens);

        let cuts = if number % 3 == 0 { vec![2, 6] } else { vec![] };
        let file = prover.prove(&text, &Layout { cuts, ..layout(&model.program) }, SEEDED).unwrap();
        let shown = verdict(&prover, &file).unwrap();
        assert_eq!((shown.prompt(), shown.completion()), (&[0; 5][..], text.completion()));
        assert!(Proof::from_bytes(&file).unwrap().header.memo.is_empty());
        assert!(matches!(prover.key().recall(&file), Err(Error::HiddenPast)));
        assert!(matches!(
            prover.prove(&shown, &layout(&model.program), SEEDED),
            Err(Error::NoSalt)
        ));
    }
}

#[test]
fn the_salt_moves_a_draw_and_the_hidden_ids_reach_it_only_through_their_commitment() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let request = request(&prover, 4, 12, Decoding::Sample(sampling(50.0, 1)));
    let [first, second] =
        [1, 2].map(|salt| prover.generate(hiding(&prover, request.clone(), salt), |_| ()).unwrap());
    assert_ne!(first.completion(), second.completion());
    let file = prove(&mut prover, &first);
    assert_eq!(verdict(&prover, &file).unwrap(), *first.published());
}

#[test]
fn a_chat_goes_on_after_a_prefix_in_a_new_process_and_may_hide_its_own_prompt() {
    let model = Model::tiny(FAMILIES[1], 1);
    let (key, layout) = (model.key(Blinding::Public), layout(&model.program));
    let load = || Prover::load(Device::new(), key.clone()).unwrap();
    let (mut prover, ids) = (load(), [9, 33, 21, 40]);
    let file = prove(&mut prover, &prefix(&load(), &ids));
    let published = verify_after(key.commitment(), &file, None).unwrap();
    assert_eq!(published.statement().tokens, [0; 5]);

    let mut last = (file, published);
    for (prompt_len, salt) in [(3, None), (6, None), (2, Some(1))] {
        let (mut prover, earlier) = (load(), key.recall(&last.0).unwrap());
        let mut request = after_prefix(&earlier, request(&prover, prompt_len, 2, Decoding::Greedy));
        if let Some(salt) = salt {
            request.past = earlier.past_of(&request.tokens[..=ids.len()]);
            request = hiding(&prover, request, salt);
        }
        let text = prover.generate(request, |_| ()).unwrap();
        let shown = Statement::request(text.model_id, [&ids, &prompt(prompt_len)[..]].concat(), 2);
        assert_eq!(text.tokens, prover.generate(shown, |_| ()).unwrap().tokens);

        let file = prover.prove_after(&text, Some(&earlier), &layout, Randomness::System).unwrap();
        let vouched = prover.vouch_for(&earlier, &text).unwrap();
        verify_after(key.commitment(), &file, Some(&vouched)).unwrap();
        let verified = verify_after(key.commitment(), &file, Some(&last.1)).unwrap();
        assert_eq!(verified.statement().tokens[..4], [0; 4]);
        last = (file, verified);
    }
}

#[test]
fn a_files_length_does_not_depend_on_its_hidden_ids() {
    let config =
        r#"{"model_type": "gpt2", "vocab_size": 300, "n_layer": 1, "n_embd": 6, "n_head": 1}"#;
    let mut prover = Model::tiny(config, 1).prover();
    let [small, large] = [1, 299].map(|id| {
        let request = Statement { tokens: vec![id; 6], ..request(&prover, 6, 1, Decoding::Greedy) };
        let text = prover.generate(hiding(&prover, request, 1), |_| ()).unwrap();
        // A shown id past 127 takes a second byte.
        let extra = usize::from(text.completion()[0] > 127);
        let prefix = prefix(&prover, &[id; 6]);
        (prove(&mut prover, &prefix).len(), prove(&mut prover, &text).len() - extra)
    });
    assert_eq!(small, large);
}
