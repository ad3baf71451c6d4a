//! Softmax and attention, against their definition and against floats.

use sworn_operators::{Digits, Softmax};

use crate::{random, run};

fn with(input_scale: f64, bases: &[u32], low: usize, high: usize, thetas: &[u32]) -> Softmax {
    Softmax::with_digits(input_scale, Digits::new(bases, low, high, thetas))
}

/// Digit by digit, as the documentation defines it.
fn exponentials(row: &[i128], softmax: &Softmax, d: usize) -> Vec<i128> {
    let Digits { bases, low, high, thetas, .. } = softmax.digits.as_ref().unwrap();
    let exponential = |x: &i128| {
        let (distance, mut below, mut product) = (row.iter().max().unwrap() - x, 1, 1);
        for (k, base) in bases.iter().map(|base| i128::from(*base)).enumerate() {
            let digit = distance / below % base;
            let power = -((below * digit) as f64) / (softmax.input_scale * (d as f64).sqrt());
            product *= match k {
                _ if k < *low => 1,
                _ if k >= bases.len() - high => (digit == 0).into(),
                _ => (f64::from(thetas[k - low]) * power.exp()).round() as i128,
            };
            below *= base;
        }
        product
    };
    row.iter().map(exponential).collect()
}

fn rounded(numerator: i128, divisor: i128) -> i128 {
    (2 * numerator + divisor).div_euclid(2 * divisor)
}

fn in_floats(row: &[i128], unit: f64) -> Vec<f64> {
    let max = row.iter().max().unwrap();
    let all: Vec<_> = row.iter().map(|x| ((x - max) as f64 / unit).exp()).collect();
    all.iter().map(|one| one / all.iter().sum::<f64>()).collect()
}

#[test]
fn softmax_is_its_definition_to_the_last_bit() {
    let configurations = [
        with(300.0, &[10, 10, 10, 10], 1, 1, &[1000, 5000]),
        with(300.0, &[3, 2, 100, 7, 2], 2, 2, &[1 << 20]),
        with(1000.0, &[64, 64], 0, 0, &[1, 3]),
        with(500.0, &[1 << 20], 0, 0, &[(1 << 31) - 1]),
    ];
    let x = random(3, 200 * 7, 12);
    for softmax in configurations {
        for scale in [1, 1000, 1 << 24] {
            let expected = x.chunks(7).flat_map(|row| {
                let all = exponentials(row, &softmax, 1);
                let sum = all.iter().sum();
                all.into_iter().map(move |one| rounded(i128::from(scale) * one, sum))
            });
            let found = run([(&[200, 7], 12, &x)], |p, [x]| p.softmax(x, &softmax, scale));
            assert!(found.unwrap().into_iter().eq(expected), "{softmax:?} {scale}");
        }
    }
}

#[test]
fn a_distance_past_the_digits_has_no_answer() {
    let softmax = with(30.0, &[10, 10], 0, 1, &[100]);
    let of = |x| run([(&[2], 8, &[0, x])], |p, [x]| p.softmax(x, &softmax, 8));
    assert_eq!((of(99), of(100)), (Some(vec![0, 8]), None));
}

#[test]
fn the_default_digits_are_within_their_stated_error_of_floats() {
    for (scale, bits) in
        [(1.0, 5), (1000.0, 12), (65536.0, 18), (65536.0, 40), (5e9, 35), (5e9, 39)]
    {
        for n in [1, 2, 150] {
            let x = random(4, 300, bits);
            let softmax = Softmax::new(scale);
            let found = run([(&[300 / n, n], 40, &x)], |p, [x]| p.softmax(x, &softmax, 1 << 24));
            let expected = x.chunks(n).flat_map(|row| in_floats(row, scale));
            let allowed = 2f64.powi(-15) + n as f64 * 2f64.powi(-22) + 2f64.powi(-25);
            for (found, expected) in found.unwrap().into_iter().zip(expected) {
                assert!((found as f64 / 2f64.powi(24) - expected).abs() <= allowed, "{scale} {n}");
            }
        }
    }
}

#[test]
fn attention_is_its_definition_and_near_floats_for_each_head() {
    let exact = with(65536.0, &[10, 1000, 1000, 100], 1, 1, &[1 << 16, 1 << 20]);
    let (d, e) = (6, 5);
    for (m, n, is_causal) in
        [(3, 5, false), (6, 5, false), (5, 5, true), (2, 5, true), (1, 1, true)]
    {
        let [q, k, v] =
            [(5, m * d), (6, n * d), (7, n * e)].map(|(seed, len)| random(seed, 2 * len, 10));
        let found = |softmax: &Softmax| {
            let inputs = [(&[2, m, d][..], 10, &q[..]), (&[2, n, d], 10, &k), (&[2, n, e], 10, &v)];
            run(inputs, |p, all| match is_causal {
                true => p.causal_attention(all, softmax),
                false => p.attention(all, softmax),
            })
        };
        let (of_exact, of_default) =
            (found(&exact).unwrap(), found(&Softmax::new(65536.0)).unwrap());
        for at in 0..2 * m * e {
            let (head, i, column) = (at / (m * e), at / e % m, at % e);
            let keys = (0..if is_causal { i + n - m + 1 } else { n }).map(|j| head * n + j);
            let score = |key| (0..d).map(|x| q[(head * m + i) * d + x] * k[key * d + x]).sum();
            let scores: Vec<i128> = keys.clone().map(score).collect();
            let values = keys.map(|key| v[key * e + column]);

            let weights = exponentials(&scores, &exact, d);
            let weighed = values.clone().zip(&weights).map(|(value, weight)| value * weight).sum();
            assert_eq!(of_exact[at], rounded(weighed, weights.iter().sum()));
            let weights = in_floats(&scores, 65536.0 * (d as f64).sqrt());
            let float: f64 = values.zip(weights).map(|(value, weight)| value as f64 * weight).sum();
            assert!((of_default[at] as f64 - float).abs() < 0.55);
        }
    }
}
