//! Linear attention gives the same bits wherever a text is cut, on either side of a chunk's edge.

use sworn_models::presets::TINY_LINEAR;
use sworn_program::{Horizon, Remembered};
use sworn_verifier::{Layout, Proof, Sections, Statement, verify_after};

use super::pasts::turn;
use super::support::{Device, Model, SEEDED, generate, layout, prompt, thrifty_layout, verdict};
use crate::decoder::Decoder;
use crate::{Blinding, Prover};

/// That of the tiny models.
const CHUNK: usize = 4;

#[test]
fn pieces_of_any_length_give_the_interpreters_logits() {
    let (model, text) = (Model::tiny(TINY_LINEAR[0], 3), prompt(3 * CHUNK + 2));
    let stages = model.interpret(&text, text.len()).unwrap();
    let all = &stages.last().unwrap().last().unwrap().entries;
    let rows = Vec::from_iter(all.chunks(all.len() / text.len()));
    let mut prover = model.prover();
    for len in 1..=2 * CHUNK + 1 {
        let expected = rows.chunks(len).map(|piece| piece[piece.len() - 1]);
        assert_eq!(
            prover.logits(&Vec::from_iter(text.chunks(len))).unwrap(),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn texts_of_any_length_are_proved_whole_or_cut_anywhere() {
    let cases: [(usize, &[usize]); 8] = [
        (1, &[]),
        (CHUNK - 1, &[]),
        (CHUNK, &[]),
        (CHUNK + 1, &[CHUNK]),
        (2 * CHUNK, &[CHUNK - 1]),
        (2 * CHUNK + 1, &[CHUNK + 1]),
        (4 * CHUNK + 1, &[2 * CHUNK + 1, 2 * CHUNK + 2, 3 * CHUNK]),
        (CHUNK + 3, &[1, 2, 3, 4, 5, 6]),
    ];
    let models = TINY_LINEAR.map(|config| Model::tiny(config, 1));
    for (number, (rows, cuts)) in cases.into_iter().enumerate() {
        let model = &models[number % 2];
        let mut prover = model.prover();
        let text = generate(&mut prover, rows.div_ceil(2), rows / 2 + 1);
        let usual = if number % 3 == 0 { thrifty_layout } else { layout }(&model.program);
        let segments = if number % 4 < 2 { vec![4] } else { vec![2, 2] };
        let layout = Layout { cuts: cuts.into(), segments, ..usual };
        let proof = prover.prove(&text, &layout, SEEDED).unwrap();
        assert_eq!(verdict(&prover, &proof), Ok(text), "{layout:?}");
    }
}

#[test]
fn a_past_may_end_anywhere_in_the_earlier_proof() {
    let model = Model::tiny(TINY_LINEAR[0], 1);
    let mut prover = model.prover();
    let first = generate(&mut prover, 2 * CHUNK, 3);
    let cut = Layout { cuts: vec![CHUNK + 2], ..layout(&model.program) };
    let file = prover.prove(&first, &cut, SEEDED).unwrap();
    let last = (file.clone(), verify_after(prover.key().commitment(), &file, None).unwrap());
    for kept in [2 * CHUNK + 1, 2 * CHUNK, 2 * CHUNK - 1, CHUNK + 1, CHUNK, CHUNK - 1] {
        if kept % 2 == 0 {
            prover = Prover::load(Device::new(), prover.key.clone()).unwrap();
        }
        let next = [&first.tokens[..kept], &[(first.tokens[kept] + 1) % 37, 2]].concat();
        let (_, verified) = turn(&mut prover, next, &last, None);
        assert_eq!(verified.statement().past_len(), kept);
    }
}

#[test]
fn a_cache_keeps_no_more_of_a_long_text_than_of_a_short_one() {
    let prover = Model::tiny(TINY_LINEAR[1], 1).prover();
    let mut decoder = Decoder::new();
    for token in prompt(40) {
        decoder.remember(&prover, &[token]).unwrap();
        let held = |(of, horizon): (Remembered, Horizon)| {
            let len =
                decoder.cache.get((1, of, horizon)).map_or(0, |own| own.slices.shape.dims[0].len);
            len <= horizon.most_read_by_a_row()
        };
        assert!(prover.program().lookbacks(1).into_iter().all(held));
    }
}

#[test]
fn a_long_text_is_cut_so_that_a_later_passage_imports_little() {
    let prover = Model::tiny(&TINY_LINEAR[1].replace(": 70", ": 5000"), 1).prover();
    let cuts = |rows: usize| {
        let text = Statement::request(prover.key().commitment().id(), prompt(rows), 1);
        prover.layout(&crate::longest(&text)).unwrap().cuts
    };
    assert_eq!([1024, 1025, 4096].map(cuts), [vec![], vec![512], vec![1024, 2048, 3072]]);
}

#[test]
fn a_past_stops_short_of_a_passage_that_is_too_long_to_import() {
    let model = Model::tiny(&TINY_LINEAR[1].replace(": 70", ": 5000"), 1);
    let key = model.key(Blinding::Public);
    let text = crate::longest(&Statement::request(key.commitment().id(), prompt(4000), 1));
    let layout = Layout { cuts: vec![100, 3000], ..layout(&model.program) };
    let (header, _) = key.header(&text, &layout, vec![], SEEDED).unwrap();
    let empty = Sections { shared: &[], segments: vec![&[]] };
    let earlier = key.recall(&Proof { header, passages: vec![empty; 3] }.to_bytes()).unwrap();
    let reused = |len: usize| earlier.past_of(&text.tokens[..len + 1]).unwrap().tokens;
    assert_eq!([50, 101, 3001, 3500].map(reused), [50, 100, 100, 3500]);
}
