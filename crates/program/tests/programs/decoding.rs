//! The relations of greedy decoding and of Gumbel's rule accept one token, and that rule's draws
//! follow the softmax.

use sworn_program::circuit::Lengths;
use sworn_program::{Decoding, Graph, Method, Occasion, Op, Program, Rule, Sampling, Version};

use crate::search::{Search, vectors};
use crate::toy::{self, HEAD, INPUT, TOKEN};

fn sampling(temperature: f64, seed: u64, top_k: Option<u32>) -> Decoding {
    Decoding::Sample(Sampling {
        temperature_millionths: (temperature * 1e6) as u32,
        seed,
        top_k,
        top_p_millionths: None,
    })
}

/// Of version 1, with a head whose logits are its input.
fn load(graph: &Graph) -> Program {
    let mut graph =
        Graph { axes: vec![graph.vocabulary, graph.vocabulary.max(3)], ..graph.clone() };
    graph.kinds[HEAD] = toy::stage([Op::Input, toy::linear(&[INPUT], &[TOKEN, toy::WIDTH])]);
    Program::load_as(Version::One, graph).unwrap()
}

fn at(position: usize) -> Occasion<'static> {
    Occasion { position, ..Occasion::default() }
}

/// The tokens that some hints let follow these logits.
fn accepted(modulus: i128, graph: &Graph, decoding: Decoding, logits: &[i128]) -> Vec<usize> {
    let program = load(graph);
    let circuit = &program.lower(
        HEAD,
        Lengths { past: 0, rows: 1, replies: 1 },
        Rule::of(decoding),
        Method::plain(32),
    );
    let is_accepted = |&chosen_token: &usize| {
        let search =
            Search { modulus, circuit, tables: &[], last_node: 1, input: logits, chosen_token };
        !search.outputs().is_empty()
    };
    (0..logits.len()).filter(is_accepted).collect()
}

/// Tries all logits in the field. Only differences matter, so the first is zero.
fn assert_one_token_at_most(modulus: i128, graph: Graph, decoding: Decoding) {
    for rest in vectors(modulus, graph.vocabulary - 1) {
        let logits = [&[0], &rest[..]].concat();
        let accepted = accepted(modulus, &graph, decoding, &logits);
        assert!(accepted.len() <= 1, "{logits:?}");
        if let Some(token) = decoding.choose(&load(&graph), &logits, at(1)) {
            assert_eq!(accepted, [token as usize], "{logits:?}");
        }
    }
}

#[test]
fn only_the_first_largest_logit_can_be_chosen() {
    assert_one_token_at_most(11, toy::graph(3, &[]), Decoding::Greedy);
}

#[test]
fn a_tie_at_the_edge_of_the_candidates_goes_to_the_lower_id() {
    let graph = Graph { vocabulary: 2, logit_gap_bits: 1, ..toy::graph(2, &[]) };
    assert_one_token_at_most(17, graph, sampling(1.0, 0, Some(1)));
}

/// With three ids, two marks that are neither 0 nor 1 could cancel in the count.
#[test]
fn a_token_outside_the_candidates_cannot_be_let_in_by_marks_that_cancel() {
    let graph = Graph { vocabulary: 3, logit_gap_bits: 1, ..toy::graph(3, &[]) };
    assert_eq!(accepted(31, &graph, sampling(1.0, 0, Some(1)), &[0, 1, 0]), [1]);
}

#[test]
fn ties_go_to_the_lowest_id_and_a_lead_past_its_range_has_no_token() {
    let graph = toy::graph(3, &[]);
    assert_eq!(Decoding::Greedy.choose(&load(&graph), &[0, 4, 4], at(1)), Some(1));
    assert_eq!(Decoding::Greedy.choose(&load(&graph), &[4, 0, 4], at(1)), None);
    for seed in 0..20 {
        assert_eq!(sampling(1.0, seed, Some(1)).choose(&load(&graph), &[0, 3, 3], at(1)), Some(1));
    }
    assert_eq!(sampling(1.0, 0, Some(1)).choose(&load(&graph), &[0, 4, 4], at(1)), None);
    assert_eq!(sampling(1.0, 0, None).choose(&load(&graph), &[0, 1 << 24, 4], at(1)), None);
}

#[test]
fn a_top_k_of_the_whole_vocabulary_leaves_no_token_out() {
    let graph = toy::graph(3, &[]);
    for seed in 0..20 {
        let [all, plain] = [Some(3), None]
            .map(|k| sampling(1.0, seed, k).choose(&load(&graph), &[0, 1, 2], at(1)));
        assert!(all.is_some() && all == plain);
    }
}

/// A lead's range is part of the format.
#[test]
fn a_sampled_tokens_lead_has_room_for_the_noise_and_no_more() {
    let graph = Graph { logit_fraction_bits: 20, ..toy::graph(3, &[]) };
    // The noise's factor is 2^4, of 5 bits. Its spread has 21, and the sum one more.
    let choose = |logit: i128| sampling(1.0, 0, None).choose(&load(&graph), &[0, logit, 0], at(1));
    assert_eq!([choose(3 << 25), choose(5 << 25)], [Some(1), None]);
}

/// Pearson's statistic for draws at many seeds and positions, over groups of ids.
fn chi_squared(
    logits: &[f64],
    (temperature, top_k): (f64, Option<u32>),
    draws: usize,
    group: impl Fn(usize) -> usize,
) -> f64 {
    let (vocabulary, groups) = (logits.len(), group(logits.len() - 1) + 1);
    let graph =
        Graph { vocabulary, logit_gap_bits: 42, logit_fraction_bits: 32, ..toy::graph(3, &[]) };
    let integers: Vec<_> = logits.iter().map(|logit| (logit * 2f64.powi(32)) as i128).collect();
    let (program, mut seen) = (load(&graph), vec![0.0; groups]);
    for draw in 0..draws {
        let decoding = sampling(temperature, draw as u64 / 10, top_k);
        seen[group(decoding.choose(&program, &integers, at(draw % 10)).unwrap() as usize)] += 1.0;
    }
    let mut weights = vec![0.0; groups];
    for (id, logit) in logits.iter().enumerate().take(top_k.map_or(vocabulary, |k| k as usize)) {
        weights[group(id)] += (logit / temperature).exp();
    }
    let scale = draws as f64 / weights.iter().sum::<f64>();
    let misfits = seen.iter().zip(weights).filter(|(seen, weight)| **seen + weight > 0.0);
    misfits.map(|(seen, weight)| (seen - weight * scale).powi(2) / (weight * scale)).sum()
}

#[test]
fn tokens_follow_the_softmax_at_each_temperature_and_top_k() {
    let logits = [2.0, 1.5, 1.5, 0.0, -0.25, -1.0, -1.5, -2.0];
    for rule in [(1.0, None), (0.6, None), (5.0, None), (1.0, Some(2)), (2.0, Some(5))] {
        // With 7 degrees of freedom, chance passes this once in 10,000.
        assert!(chi_squared(&logits, rule, 100_000, |id| id) < 29.9, "{rule:?}");
    }
}

/// A fifth of the mass is on ids that are 12.6 below the best. Noise from 16 uniform bits stays
/// under 11.8, and would draw them too seldom.
#[test]
fn tokens_follow_the_softmax_over_128k_ids() {
    let group = |id: usize| [1, 1000, 8000].iter().filter(|start| id >= **start).count();
    let masses = [0.5, 0.15 / 999.0, 0.15 / 7000.0, 0.2 / 120_256.0];
    let logits: Vec<_> = (0..128_256).map(|id| f64::ln(masses[group(id)])).collect();
    // With 3 degrees of freedom, chance passes this once in 10,000.
    assert!(chi_squared(&logits, (1.0, None), 2000, group) < 21.1);
}
