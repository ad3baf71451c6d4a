//! Attention for one row of each of many texts.

use sworn_backend::{Forward, Ids, Reaches, Reduction};
use sworn_math::{Axis, Interval};

use super::agree_at_all_widths;
use crate::compare::{agree, integers};
use crate::inputs::{Kind, Source, output};
use crate::shapes::shape;

/// Heads, queries of a head, and channels.
const AXES: [[&str; 3]; 6] = [
    ["h2", "g4", "d128"],
    ["h3", "", "d64"],
    ["h1", "g7", "o2 d18"],
    ["", "g9", "d4"],
    ["h2", "g2", "d6"],
    ["", "", "d8"],
];
const REACHES: [usize; 4] = [1, 170, 33, 5];
/// With seven that pad.
const PAIRS: usize = 216;

pub fn slots(source: &mut Source) -> Vec<Vec<u32>> {
    REACHES.map(|len| (0..len).map(|_| source.below(50) as u32).collect()).into()
}

pub fn reaches<B: Forward>(backend: &B, slots: &[Vec<u32>]) -> Reaches<B> {
    Reaches::new(backend, slots.iter().map(Vec::as_slice), 50, 8).unwrap()
}

pub fn scatter<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for kind in [8, 16, 32, 64, 128].map(Kind::Signed) {
        let writes = [(4, vec![3, 0]), (4, vec![1]), (9, vec![8, 2, 3]), (9, vec![4, 5, 6, 7])];
        let writes = writes
            .map(|(len, ids)| (len, source.input(&format!("t{} h3 d7", ids.len()), kind), ids));
        let found = agree!(backend, format!("{kind:?}"), |device| {
            let store = writes.iter().fold(None, |store, (len, rows, ids)| {
                Some(
                    device
                        .scatter(
                            store,
                            &Ids::new(device, ids.clone(), *len).unwrap(),
                            &rows.on(device),
                        )
                        .unwrap(),
                )
            });
            integers(device, Ok(store.unwrap()))
        });
        assert_eq!(found.values[3 * 21..4 * 21], writes[2].1.values[2 * 21..]);
        assert_eq!(found.values[..21], writes[0].1.values[21..]);
    }
}

pub fn products_with_store<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for ([h, g, d], bits) in AXES.into_iter().flat_map(|axes| [24, 32, 40].map(|bits| (axes, bits)))
    {
        let (slots, kind) = (slots(&mut source), Kind::Signed(bits));
        let left = source.input(&format!("t4 {h} {g} {d}"), kind);
        let store = source.input(&format!("e50 {h} {d}"), kind);
        let flat = shape(&format!("t{PAIRS} {h} {g}"));
        agree_at_all_widths!(backend, format!("{left:?}"), flat.clone(), |device, output| {
            device.products_with_store(
                [&left.on(device), &store.on(device)],
                &reaches(device, &slots),
                output,
            )
        });

        // By the definition, which the plain back end reaches only through other operations.
        let (own, all) = (reaches(backend, &slots), output(&flat, Interval::ALL));
        let mut keys = store.on(backend).slices_at(backend, &own.slots).unwrap();
        keys.shape = keys.shape.rename(Axis::EARLIER, Axis::TOKEN);
        let queries = left.on(backend).slices_at(backend, &own.rows).unwrap();
        let found =
            backend.products_with_store([&left.on(backend), &store.on(backend)], &own, &all);
        integers(backend, found)
            .assert_is(&integers(backend, backend.einsum(&queries, &keys, &all)), h);
    }
}

pub fn sums_of_store<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for ([h, g, d], bits) in AXES.into_iter().flat_map(|axes| [24, 32, 40].map(|bits| (axes, bits)))
    {
        let (slots, kind) = (slots(&mut source), Kind::Signed(bits));
        let flat = source.input(&format!("t{PAIRS} {h} {g}"), kind);
        let store = source.input(&format!("e50 {h} {d}"), kind);
        let rows = shape(&format!("t4 {h} {g} {d}"));
        agree_at_all_widths!(backend, format!("{flat:?}"), rows, |device, output| {
            device.sums_of_store(
                [&flat.on(device), &store.on(device)],
                &reaches(device, &slots),
                output,
            )
        });
    }
}

pub fn reduce_runs<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for ([h, g, _], bits) in
        AXES.into_iter().flat_map(|axes| [8, 32, 55, 64, 90].map(|bits| (axes, bits)))
    {
        let slots = slots(&mut source);
        let flat = source.input(&format!("t{PAIRS} {h} {g}"), Kind::Signed(bits));
        for reduction in [Reduction::Sum, Reduction::Max] {
            let rows = shape(&format!("t4 {h} {g}"));
            agree_at_all_widths!(backend, format!("{flat:?}"), rows, |device, output| {
                device.reduce_runs(reduction, &flat.on(device), &reaches(device, &slots), output)
            });
        }
    }
}
