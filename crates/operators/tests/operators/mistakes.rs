//! Each mistake is a typed error, and leaves the builder as it was.

use sworn_operators::{BuildError, Builder, Digits, Softmax};

#[test]
fn shapes_that_do_not_fit_are_named() {
    let mut p = Builder::new();
    let [a, b, c] = [("a", &[2, 3][..]), ("b", &[2]), ("c", &[1, 3])]
        .map(|(name, shape)| p.public_input(name, shape, 8).unwrap());
    let softmax = Softmax::new(1.0);
    let mistakes = [
        p.matmul(a, a),
        p.matmul(b, a),
        p.add(a, b),
        p.attention([a, a, b], &softmax),
        p.causal_attention([a, c, c], &softmax),
        p.weight("w", &[], 8),
        p.weight("w", &[4, 0], 8),
        p.weight("w", &[1; 7], 8),
        p.weight("w", &[usize::MAX], 8),
    ];
    assert!(mistakes.iter().all(|result| matches!(result, Err(BuildError::Shape { .. }))));
    let message = mistakes[0].as_ref().unwrap_err().to_string();
    assert!(message.starts_with("matmul cannot take the shapes [[2, 3], [2, 3]]"));
}

#[test]
fn what_could_overflow_is_refused_and_leaves_no_trace() {
    let build = |makes_mistakes| {
        let mut p = Builder::new();
        let x = p.private_input("x", &[4, 4], 64).unwrap();
        let doubled = p.affine(x, 2, 0).unwrap();
        if makes_mistakes {
            assert!(matches!(p.matmul(x, x), Err(BuildError::TooWide { operator: "matmul", .. })));
            let too_wide = p.output("y", doubled);
            assert!(matches!(too_wide, Err(BuildError::TooWide { bits: 65, limit: 64, .. })));
        }
        p.output("y", x).unwrap();
        p.finish().unwrap().loaded().graph().clone()
    };
    assert_eq!(build(true), build(false));
}

#[test]
fn parameters_out_of_bounds_are_named() {
    let mut p = Builder::new();
    let x = p.public_input("x", &[4], 8).unwrap();
    let mut softmax = |bases: &[u32], low, high, thetas: &[u32]| {
        p.softmax(x, &Softmax::with_digits(1.0, Digits::new(bases, low, high, thetas)), 1)
    };
    let mut mistakes = vec![
        softmax(&[1], 0, 0, &[1]),
        softmax(&[(1 << 20) + 1], 0, 0, &[1]),
        softmax(&[4, 4], 1, 1, &[]),
        softmax(&[4], usize::MAX, usize::MAX, &[1]),
        softmax(&[4], 0, 0, &[0]),
        softmax(&[1 << 20; 5], 4, 0, &[1]),
        softmax(&[1 << 20; 9], 0, 8, &[1]),
    ];
    mistakes.extend([
        p.softmax(x, &Softmax::new(f64::NAN), 1),
        p.softmax(x, &Softmax::new(1.0), 0),
        p.rescale(x, 0),
        p.relu(x, u64::MAX),
        p.narrow(x, 0),
        p.weight("w", &[1], 65),
        p.lookup(x, 0, &[]),
    ]);
    for result in mistakes {
        assert!(matches!(result, Err(BuildError::Parameter { .. })), "{result:?}");
    }
}

#[test]
fn names_tensors_and_the_whole_are_checked() {
    let (mut p, mut other) = (Builder::new(), Builder::new());
    let x = p.weight("x", &[4], 8).unwrap();
    for name in ["x", "", "tab\t", "é", &"n".repeat(65)] {
        assert_eq!(p.output(name, x), Err(BuildError::Name(name.into())));
    }
    assert_eq!(other.rescale(x, 2), Err(BuildError::ForeignTensor));
    assert_eq!(p.finish().unwrap_err(), BuildError::Limit("has no output"));
}
