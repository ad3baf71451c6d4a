//! Overflows, the order of faults, and work that goes on after one.

use sworn_backend::{Bits, Forward, Function, Label, Output, Reduction, Tensor, Weight};
use sworn_math::Interval;

use crate::compare::{agree, integers};
use crate::inputs::{Input, Kind, Source, output, signed};
use crate::shapes::shape;

pub fn take_fault<B: Forward>(backend: &B) {
    the_lowest_label_is_kept_until_it_is_taken(backend);
    an_overflow_that_wraps_to_zero_is_a_fault(backend);
    an_overflow_in_a_product_with_a_weight_is_a_fault(backend);
    operations_survive_faulty_operands(backend);
}

fn the_lowest_label_is_kept_until_it_is_taken<B: Forward>(backend: &B) {
    for (stage, node, value) in
        [(3, 1, 200), (2, 9, -129), (1, 1, 127), (2, 4, 1_i128 << 64), (5, 0, 128)]
    {
        let output = Output { shape: shape("d2"), bounds: signed(8), label: Label { stage, node } };
        backend.upload(&[0, value], &output).unwrap();
    }
    assert_eq!(backend.take_fault().unwrap(), Some(Label { stage: 2, node: 4 }));
    assert_eq!(backend.take_fault().unwrap(), None);
}

fn an_overflow_that_wraps_to_zero_is_a_fault<B: Forward>(backend: &B) {
    let filled = |value| Input::exactly("t3 d16", vec![value; 48], Interval::around([value]));
    let [same, rows] = ["t3 d16", "t3"].map(|text| output(&shape(text), Interval::ALL));
    let (root, part, large) = (filled(1 << 64), filled(1 << 62), filled(1 << 126));
    let low_bits = Bits { shift: 0, width: Some(8) };
    let outcomes = [
        agree!(backend, "an overflowing multiple", |device| {
            integers(device, device.linear(&[(1 << 64, &root.on(device))], 0, low_bits, &same))
        }),
        agree!(backend, "an overflowing sum of terms", |device| {
            let term = large.on(device);
            integers(device, device.linear(&[(1, &term); 4], 0, Bits::default(), &same))
        }),
        agree!(backend, "an overflowing product", |device| {
            integers(device, device.einsum(&root.on(device), &root.on(device), &same))
        }),
        agree!(backend, "an overflowing sum of products", |device| {
            integers(device, device.einsum(&part.on(device), &part.on(device), &rows))
        }),
        agree!(backend, "an overflowing reduction", |device| {
            integers(device, device.reduce(Reduction::Sum, &large.on(device), &rows))
        }),
    ];
    assert!(outcomes.iter().all(|outcome| outcome.fault.is_some()));
}

fn an_overflow_in_a_product_with_a_weight_is_a_fault<B: Forward>(backend: &B) {
    // The sums are 2^128, with and without the multiplier's help.
    for (rows, exponent, multiplier) in [(1, 108, 1), (70, 108, 1), (1, 100, 256), (70, 100, 256)] {
        let left =
            Input::exactly(&format!("t{rows} d64"), vec![1 << exponent; rows * 64], signed(110));
        let weight = Weight::scaled(vec![1 << 14; 16 * 64], vec![multiplier; 16]);
        let weight = backend.upload_weight(&weight, &shape("o16 d64")).unwrap();
        let output = output(&shape(&format!("t{rows} o16")), Interval::ALL);
        backend.einsum(&left.on(backend), &weight, &output).unwrap();
        assert_eq!(backend.take_fault().unwrap(), Some(output.label), "{left:?} · {multiplier}");
    }
}

fn operations_survive_faulty_operands<B: Forward>(backend: &B) {
    let mut source = Source::default();
    let later = |text: &str, bits| Output {
        shape: shape(text),
        bounds: signed(bits),
        label: Label { stage: 2, node: 0 },
    };
    for bits in [4, 20, 40, 70] {
        let wild = source.input("t9 d33", Kind::Signed(128));
        let first = output(&wild.shape, Interval::new(1, signed(bits).high));
        let faulty: Tensor<B> = backend.upload(&wild.values, &first).unwrap();
        let table = source.input("r8", Kind::Signed(16)).on(backend);
        let weight = source.input("o5 d33", Kind::Scaled(1)).on(backend);
        let (same, root) = (later("t9 d33", 64), Function::InverseRoot { numerator: 1 << 90 });
        backend.linear(&[(1 << 20, &faulty)], 1, Bits::default(), &same).unwrap();
        backend.einsum(&faulty, &faulty, &same).unwrap();
        backend.einsum(&faulty, &weight, &later("t9 o5", 128)).unwrap();
        backend.reduce(Reduction::Sum, &faulty, &later("t9", 32)).unwrap();
        backend.map(root, &faulty, &same).unwrap();
        backend.look_up(&table, 0, &faulty, &same).unwrap();
        backend.count(&[(&faulty, 0)], &later("r8", 32)).unwrap();
        assert_eq!(backend.take_fault().unwrap(), Some(first.label));
    }
}
