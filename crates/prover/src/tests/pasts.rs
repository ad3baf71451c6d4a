//! A text that continues an earlier proof has the tokens of one that is proved from its start.

use sworn_verifier::plan::Outline;
use sworn_verifier::{Decoding, Layout, Past, Proof, Rejection, Statement, Verified, verify_after};

use super::support::{
    Device, FAMILIES, Model, SEEDED, every_form, first_release, generate, layout, prove, sampling,
    thrifty_layout,
};
use crate::{Blinding, Error, Prover, Randomness};

/// Answers a prompt after the last proof, and checks the new one as its owner and as a client.
pub fn turn(
    prover: &mut Prover<Device>,
    prompt: Vec<u32>,
    last: &(Vec<u8>, Verified),
    layout: Option<Layout>,
) -> (Vec<u8>, Verified) {
    let earlier = prover.key().recall(&last.0).unwrap();
    let request = Statement::request(prover.key().commitment().id(), prompt, 3);
    let request = Statement { decoding: Decoding::Sample(sampling(2.0, 1)), ..request };
    let answer = prover
        .generate(Statement { past: earlier.past_of(request.prompt()), ..request.clone() }, |_| ());
    let answer = answer.unwrap();
    let layout = layout.unwrap_or_else(|| prover.layout_after(&answer, Some(&earlier)).unwrap());
    let file = prover.prove_after(&answer, Some(&earlier), &layout, Randomness::System).unwrap();
    let vouched = prover.vouch_for(&earlier, &answer).unwrap();
    let commitment = prover.key().commitment();
    verify_after(commitment, &file, Some(&vouched)).unwrap();
    let verified = verify_after(commitment, &file, Some(&last.1)).unwrap();

    let mut fresh = Prover::load(Device::new(), prover.key.clone()).unwrap();
    assert_eq!(fresh.generate(request, |_| ()).unwrap().tokens, answer.tokens);
    (file, verified)
}

#[test]
fn a_chat_goes_on_and_branches_in_one_process_or_in_a_new_one_for_each_turn() {
    for (number, config) in every_form().enumerate() {
        let model = Model::tiny(config, 1);
        let key =
            model.key(if number % 3 == 0 { Blinding::Public } else { Blinding::Hiding(SEEDED) });
        let mut prover = Prover::load(Device::new(), key.clone()).unwrap();
        let first = generate(&mut prover, 9, 4);
        let file = prover
            .prove(&first, &Layout { cuts: vec![4], ..layout(&model.program) }, SEEDED)
            .unwrap();
        let mut last = (file.clone(), verify_after(key.commitment(), &file, None).unwrap());
        let thrifty = Layout {
            row_bits: 9,
            segments: vec![2, 2],
            cuts: vec![16],
            ..thrifty_layout(&model.program)
        };
        // How much of the last text each prompt keeps, and how much of that is not proved again.
        for (kept, reused, layout) in
            [(13, 12, None), (14, 14, Some(thrifty)), (15, 15, None), (2, 2, None)]
        {
            if number % 2 == 0 {
                prover = Prover::load(Device::new(), key.clone()).unwrap();
            }
            let text = &last.1.statement().tokens;
            let other = text.get(kept).map_or(0, |token| (token + 1) % 37);
            last = turn(&mut prover, [&text[..kept], &[other, 7, 1]].concat(), &last, layout);
            assert_eq!(last.1.statement().past_len(), reused);
        }
    }
}

#[test]
fn a_cached_text_is_found_only_by_naming_one_of_its_proofs() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let text = generate(&mut prover, 6, 2);
    let [own, guess] = [(); 2].map(|()| {
        let file = prover.prove(&text, &layout(prover.program()), Randomness::System).unwrap();
        let verified = verify_after(prover.key().commitment(), &file, None).unwrap();
        (file, verified)
    });
    let next = turn(&mut prover, [&text.tokens[..], &[3]].concat(), &own, None);
    let found = [&next, &own, &guess].map(|(_, named)| {
        let past = Some(Past { proof: named.id(), tokens: 5 });
        prover.restrict_recent(&Statement { past, ..text.clone() });
        prover.recent.decoder.as_ref().unwrap().tokens.len() >= 5
    });
    assert_eq!(found, [true, true, false]);
}

#[test]
fn a_passage_imports_nothing_from_before_its_window() {
    let config = r#"{"model_type": "mistral", "vocab_size": 37, "num_hidden_layers": 1,
        "hidden_size": 4, "intermediate_size": 3, "num_attention_heads": 1,
        "num_key_value_heads": 1, "max_position_embeddings": 70, "sliding_window": 4}"#;
    let model = Model::tiny(config, 1);
    let mut prover = model.prover();
    let text = generate(&mut prover, 20, 1);
    let layout = Layout { cuts: vec![2, 4, 8, 12, 16], ..layout(&model.program) };
    let outline = Outline::new(prover.key().commitment(), &text, &layout, &[]).unwrap();
    let horizon = model.program.attention_horizon(1);
    let imports = Vec::from_iter(outline.plans().map(|plan| Vec::from_iter(plan.imports(horizon))));
    assert_eq!(imports, [&[][..], &[0], &[0, 1], &[2], &[3], &[4]]);

    let file = prover.prove(&text, &layout, SEEDED).unwrap();
    let passages = Proof::from_bytes(&file).unwrap().passages;
    let bytes = |passage: usize| passages[passage].segments.concat().len();
    assert_eq!(bytes(3), bytes(4));
    assert_eq!(super::support::verdict(&prover, &file), Ok(text));
}

#[test]
fn the_longest_common_start_is_reused_but_no_last_token() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let text = generate(&mut prover, 4, 2);
    let file = prove(&mut prover, &text);
    let earlier = prover.key().recall(&file).unwrap();
    let reused = |prompt: &[u32]| earlier.past_of(prompt).map(|past| past.tokens);
    let prompts = [&text.tokens[..4], &text.tokens[..1], &[], &[40, 41], &text.tokens.repeat(2)];
    assert_eq!(prompts.map(reused), [Some(3), None, None, None, Some(5)]);
}

#[test]
fn a_proof_that_cannot_be_continued_is_refused_with_the_cause() {
    let model = Model::tiny(FAMILIES[1], 1);
    let mut prover = Prover::load(Device::new(), model.key(Blinding::Public)).unwrap();
    let text = generate(&mut prover, 4, 2);
    let file = prove(&mut prover, &text);
    // The same public commitment, made again.
    assert!(matches!(model.key(Blinding::Public).recall(&file), Err(Error::ForeignMemo)));
    assert!(matches!(
        model.prover().key().recall(&file),
        Err(Error::NotAllowed(Rejection::OtherModel { .. }))
    ));
    let mut edited = Proof::from_bytes(&file).unwrap();
    edited.header.statement.tokens[1] += 1;
    assert!(matches!(prover.key().recall(&edited.to_bytes()), Err(Error::ForeignMemo)));
    let released = include_bytes!("../../../verifier/fixtures/toy.proof");
    assert!(matches!(first_release().key().recall(released), Err(Error::NoExports)));

    let past = prover.key().recall(&file).unwrap().past_of(text.prompt());
    let alone = prover.prove(&Statement { past, ..text }, &layout(&model.program), SEEDED);
    assert!(matches!(alone, Err(Error::NotAllowed(Rejection::MissingPast(_)))));
}

#[test]
fn a_long_reply_is_cut_into_passages_where_memory_is_short() {
    let config =
        r#"{"model_type": "gpt2", "vocab_size": 3000, "n_layer": 1, "n_embd": 6, "n_head": 1}"#;
    let model = Model::tiny(config, 1);
    let mut prover = model.prover();
    let text = generate(&mut prover, 100, 420);
    assert_eq!(prover.layout(&text).unwrap().cuts, [0; 0]);
    prover.limit_memory(40 << 20);
    let layout = prover.layout(&text).unwrap();
    assert!(layout.cuts.len() >= 3, "{layout:?}");
    let file = prover.prove(&text, &layout, SEEDED).unwrap();
    assert_eq!(super::support::verdict(&prover, &file), Ok(text));
}
