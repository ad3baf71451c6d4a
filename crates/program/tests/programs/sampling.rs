//! Draws follow the softmax, and a requester who picks the parameters learns no more from them
//! than from as many plain samples.

use sworn_program::{
    Chance, Decoding, Graph, Occasion, Program, Rule, SECRET_LEN, Sampling, Softmax, Version,
};

use crate::toy;

const ONE: f64 = (1u64 << 32) as f64;

/// A model as a requester meets it: its logits after one prompt.
struct Api {
    program: Program,
    logits: Vec<i128>,
    secret: Vec<u16>,
}

impl Api {
    fn new(version: Version, logits: &[f64]) -> Self {
        let (vocabulary, toy) = (logits.len(), toy::graph(1, &[]));
        let graph = Graph {
            vocabulary,
            axes: vec![1, vocabulary],
            logit_gap_bits: 48,
            logit_fraction_bits: 32,
            ..toy
        };
        let mut bytes = [[0; 2]; SECRET_LEN];
        blake3::Hasher::new().finalize_xof().fill(bytes.as_flattened_mut());
        Self {
            program: Program::load_as(version, graph).unwrap(),
            logits: logits.iter().map(|logit| (logit * ONE) as i128).collect(),
            secret: bytes.map(u16::from_le_bytes).into(),
        }
    }

    fn chance(&self, sampling: Sampling) -> Chance {
        let rule = Rule::of(Decoding::Sample(sampling));
        Chance::after(&[1; 32], self.program.graph(), rule, &[1, 0], 1).remove(0)
    }

    fn ask(&self, sampling: Sampling) -> usize {
        let occasion = Occasion {
            position: 2,
            uniform: self.chance(sampling).uniform(&self.secret),
            allowed: None,
        };
        Decoding::Sample(sampling).choose(&self.program, &self.logits, occasion).unwrap() as usize
    }

    fn candidates(&self, sampling: Sampling, allowed: Option<&[u32]>) -> Vec<(u32, u32)> {
        let occasion = Occasion { allowed, ..Occasion::default() };
        Softmax::new(self.program.graph(), sampling).candidates(&self.logits, occasion).unwrap()
    }
}

fn at(temperature: f64, seed: u64) -> Sampling {
    let temperature_millionths = (temperature * 1e6).round() as u32;
    Sampling { temperature_millionths, seed, top_k: None, top_p_millionths: None }
}

/// A fifth of the mass is on 120,000 ids that are 12.6 below the best.
fn large() -> (Vec<f64>, impl Fn(usize) -> usize, [f64; 4]) {
    let group = |id: usize| [1, 1000, 8000].iter().filter(|start| id >= **start).count();
    let (masses, sizes) = ([0.5, 0.15, 0.15, 0.2], [1.0, 999.0, 7000.0, 120_256.0]);
    ((0..128_256).map(|id| f64::ln(masses[group(id)] / sizes[group(id)])).collect(), group, masses)
}

#[test]
fn masses_are_the_softmaxs_over_128k_ids_at_any_temperature() {
    let logits: Vec<_> =
        large().0.iter().enumerate().map(|(id, logit)| logit + (id as f64).sin()).collect();
    let api = Api::new(Version::Two, &logits);
    for temperature in [0.001, 0.3, 1.0, 1.7, 100.0] {
        let mut masses = vec![0.0; logits.len()];
        api.candidates(at(temperature, 0), None)
            .into_iter()
            .for_each(|(id, mass)| masses[id as usize] = mass.into());
        let exact: Vec<_> =
            logits.iter().map(|logit| ((logit - logits[0]) / temperature).exp()).collect();
        let [total, exact_total] = [&masses, &exact].map(|all| all.iter().sum::<f64>());
        let apart = masses
            .iter()
            .zip(exact)
            .map(|(mass, exact)| (mass / total - exact / exact_total).abs());
        assert!(apart.sum::<f64>() / 2.0 < 1e-3, "{temperature}");
    }
}

#[test]
fn draws_follow_the_softmax_over_128k_ids() {
    const DRAWS: u64 = 2000;
    let (logits, group, masses) = large();
    let (api, mut seen) = (Api::new(Version::Two, &logits), [0.0; 4]);
    (0..DRAWS).for_each(|seed| seen[group(api.ask(at(1.0, seed)))] += 1.0);
    let expected = masses.map(|mass| mass * DRAWS as f64);
    let misfit: f64 = seen
        .iter()
        .zip(expected)
        .map(|(seen, expected)| (seen - expected).powi(2) / expected)
        .sum();
    // With 3 degrees of freedom, chance passes this once in 10,000.
    assert!(misfit < 21.1, "{misfit}");
}

#[test]
fn candidates_are_the_allowed_ids_then_the_top_k_then_the_top_p() {
    let api = Api::new(Version::Two, &[0.1, 0.3, 0.1, 0.4, 0.1].map(f64::ln));
    let ids = |top_k, top_p_millionths, allowed| -> Vec<u32> {
        let sampling = Sampling { top_k, top_p_millionths, ..at(1.0, 0) };
        api.candidates(sampling, allowed).into_iter().map(|(id, _)| id).collect()
    };
    assert_eq!(ids(Some(3), None, None), [0, 1, 3]);
    assert_eq!(ids(None, Some(1), None), [3]);
    assert_eq!(ids(None, Some(690_000), None), [1, 3]);
    assert_eq!(ids(None, Some(850_000), None), [0, 1, 2, 3]);
    assert_eq!(ids(Some(3), Some(850_000), None), [1, 3]);
    assert_eq!(ids(Some(2), None, Some(&[0b10110])), [1, 2]);
}

/// Four ids of one mass, so that a target and a top-p can fall exactly on an edge.
#[test]
fn an_edge_belongs_to_the_later_id_and_a_top_p_that_is_just_reached_takes_no_more() {
    let api = Api::new(Version::Two, &[-3.0; 4]);
    let draw = |uniform| {
        let occasion = Occasion { uniform, ..Occasion::default() };
        Decoding::Sample(at(1.0, 0)).choose(&api.program, &api.logits, occasion).unwrap()
    };
    assert_eq!([0, (1 << 30) - 1, 1 << 30, u32::MAX].map(draw), [0, 0, 1, 3]);
    let count =
        |top_p| api.candidates(Sampling { top_p_millionths: Some(top_p), ..at(1.0, 0) }, None);
    assert_eq!([250_000, 500_000, 500_001].map(|top_p| count(top_p).len()), [1, 2, 3]);
}

#[test]
fn the_uniform_number_is_the_upper_half_of_a_word() {
    let api = Api::new(Version::Two, &[0.0; 2]);
    let chance = api.chance(at(1.0, 0));
    let terms = chance.factors().into_iter().zip(&api.secret);
    let sum: i128 = terms.map(|(factor, entry)| i128::from(factor) * i128::from(*entry)).sum();
    let word = (sum + i128::from(chance.offset())).rem_euclid(1 << 64);
    assert_eq!(i128::from(chance.uniform(&api.secret)), word / (1 << 32));
}

#[test]
fn only_the_logits_can_leave_their_range() {
    let occasion = Occasion { allowed: Some(&[0b101]), ..Occasion::default() };
    for (logits, fits) in
        [([-9.0, 65_526.9, 1.0], true), ([-9.0, 65_527.1, 1.0], false), ([2e9; 3], false)]
    {
        let api = Api::new(Version::Two, &logits);
        let sampled =
            [at(0.001, 0), Sampling { top_k: Some(1), ..at(100.0, 0) }].map(Decoding::Sample);
        for decoding in sampled.into_iter().chain([Decoding::Greedy]) {
            assert_eq!(decoding.choose(&api.program, &api.logits, occasion).is_some(), fits);
        }
    }
}

/// The difference of two logits that the attacks are after.
const LEAD: f64 = 1.0;
const REQUESTS: u64 = 22;

/// An attack's median relative error, from each of many first seeds.
fn median_error(attack: impl Fn(u64) -> f64) -> f64 {
    let mut errors: Vec<_> = (0..101).map(|run| (attack(run << 20) / LEAD - 1.0).abs()).collect();
    errors.sort_by(f64::total_cmp);
    errors[50]
}

fn of_plain_samples(api: &Api) -> f64 {
    median_error(|first| {
        let best =
            (first..first + REQUESTS).filter(|seed| api.ask(at(0.5, *seed)) == 0).count() as f64;
        0.5 * ((best + 0.5) / (REQUESTS as f64 - best + 0.5)).ln()
    })
}

/// The requester knows the rule and can run it on any guess of the logits, but has no secret. It
/// halves the guesses that are left with each request, which `pick` chooses to split them.
fn by_halving(version: Version, pick: impl Fn(u64, &dyn Fn(Sampling) -> bool) -> Sampling) -> f64 {
    let (api, replica) = (Api::new(version, &[LEAD, 0.0]), Api::new(version, &[0.0; 2]));
    median_error(|first| {
        let (mut low, mut high) = (0.1, 4.0);
        for _ in 0..REQUESTS {
            let splits = |sampling: Sampling| {
                let uniform = replica.chance(sampling).uniform(&[0; SECRET_LEN]);
                let occasion = Occasion { position: 2, uniform, allowed: None };
                let logits = [((low + high) / 2.0 * ONE) as i128, 0];
                Decoding::Sample(sampling).choose(&replica.program, &logits, occasion) == Some(0)
            };
            let middle = (low + high) / 2.0;
            (low, high) =
                if api.ask(pick(first, &splits)) == 0 { (middle, high) } else { (low, middle) };
        }
        (low + high) / 2.0
    })
}

#[test]
fn bisecting_on_the_temperature_learns_no_more_than_plain_samples() {
    // Under one seed, the temperature at which the guess starts to lose.
    let at_the_edge = |first, wins: &dyn Fn(Sampling) -> bool| {
        let seed = (first..).find(|seed| !wins(at(8.0, *seed))).unwrap();
        let (mut cold, mut hot) = (0.001, 8.0);
        for _ in 0..16 {
            let middle = (cold + hot) / 2.0;
            (cold, hot) = if wins(at(middle, seed)) { (middle, hot) } else { (cold, middle) };
        }
        at(cold, seed)
    };
    assert!(by_halving(Version::One, at_the_edge) < 0.01);
    let plain = of_plain_samples(&Api::new(Version::Two, &[LEAD, 0.0]));
    assert!(by_halving(Version::Two, at_the_edge) > plain, "{plain}");
}

/// With a known u, seeds whose u lies near a guess's edge would halve the guesses.
#[test]
fn searching_seeds_learns_no_more_than_plain_samples() {
    let (hiding, public) = (Api::new(Version::Two, &[LEAD, 0.0]), vec![0; SECRET_LEN]);
    let public = Api { secret: public, ..Api::new(Version::Two, &[LEAD, 0.0]) };
    let guessed = |seed| f64::from((public.chance(at(1.0, seed)).offset() >> 32) as u32) / ONE;
    let search = |api: &Api| {
        median_error(|first| {
            let mut seeds: Vec<_> =
                (first..first + 1000).map(|seed| (guessed(seed), seed)).collect();
            seeds.sort_by(|a, b| a.0.total_cmp(&b.0));
            let edge = seeds.partition_point(|(_, seed)| api.ask(at(1.0, *seed)) == 0);
            let share = seeds[edge.min(999)].0;
            (share / (1.0 - share)).ln()
        })
    };
    assert!(search(&public) < 0.01);
    assert!(search(&hiding) > of_plain_samples(&hiding));
}

/// Top-p keeps the second of two tokens just if the lead is under τ·ln(p / (1 − p)), as on any API.
/// Here the requester is told the candidates outright, which no number of requests can better.
#[test]
fn top_p_on_the_grid_narrows_a_lead_and_then_shows_no_more() {
    let grid =
        (1..=2000).flat_map(|hot| (11..20).map(move |p| [hot, p].map(|n| f64::from(n) / 20.0)));
    let mut tests: Vec<_> = grid.map(|[hot, p]| (hot * (p / (1.0 - p)).ln(), hot, p)).collect();
    tests.sort_by(|a, b| a.0.total_cmp(&b.0));
    let error = median_error(|run| {
        let lead = 0.5 + 0.035 * (run >> 20) as f64;
        let api = Api::new(Version::Two, &[lead, 0.0]);
        let edge = tests.partition_point(|&(_, hot, p)| {
            let top_p_millionths = Some((p * 1e6).round() as u32);
            api.candidates(Sampling { top_p_millionths, ..at(hot, 0) }, None).len() == 1
        });
        LEAD / lead * (tests[edge - 1].0 + tests[edge].0) / 2.0
    });
    assert!((0.0005..0.005).contains(&error), "{error}");
}

#[test]
fn the_uniform_number_depends_on_all_that_moves_the_distribution_and_on_nothing_else() {
    let api = Api::new(Version::Two, &[0.0; 5]);
    let [any, other] = [true, false].map(|accepts| {
        let state = sworn_program::State { accepts, next: vec![Some(0)] };
        sworn_program::Constraint::new(vec![0; 256], vec![state])
    });
    let offset = |model: u8, sampling, constraint, prompt_len, text: &[u32]| {
        let rule = Rule { constraint, prompt_len, ..Rule::of(Decoding::Sample(sampling)) };
        Chance::after(&[model; 32], api.program.graph(), rule, text, text.len())
            .pop()
            .unwrap()
            .offset()
    };
    let (plain, text) = (at(1.0, 0), &[1, 2]);
    let offsets = [
        offset(0, plain, None, 1, text),
        offset(1, plain, None, 1, text),
        offset(0, at(1.0, 1), None, 1, text),
        offset(0, at(1.000_001, 0), None, 1, text),
        offset(0, Sampling { top_k: Some(4), ..plain }, None, 1, text),
        offset(0, Sampling { top_p_millionths: Some(4), ..plain }, None, 1, text),
        offset(0, plain, Some(&any), 1, text),
        offset(0, plain, Some(&any), 2, text),
        offset(0, plain, Some(&other), 1, text),
        offset(0, plain, None, 1, &[0, 2]),
        offset(0, plain, None, 1, &[1, 2, 0]),
    ];
    assert_eq!(std::collections::HashSet::from(offsets).len(), offsets.len());
    assert_eq!(offset(0, Sampling { top_k: Some(5), ..plain }, None, 2, text), offsets[0]);
}
