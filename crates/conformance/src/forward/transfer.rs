//! Operations that only move entries.

use sworn_backend::{Forward, NO_SLICE};
use sworn_math::Axis;

use super::agree_at_all_widths;
use crate::compare::{agree, integers};
use crate::inputs::{KINDS, Kind, Source};
use crate::shapes::shape;

pub fn upload<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for text in ["", "d1", "t5 d13", "h2 t3 e7", "t70 d1001"] {
        for bits in [1, 8, 16, 17, 32, 33, 64, 65, 128] {
            let input = source.input(text, Kind::Signed(bits));
            agree_at_all_widths!(backend, format!("{input:?}"), &input.shape, |device, output| {
                device.upload(&input.values, output)
            });
        }
    }
}

pub fn upload_weight<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for text in ["", "d7", "o5 d13", "o3 h4 d9", "o130 d257"] {
        for kind in [Kind::Scaled(1), Kind::Scaled(2), Kind::Wide(10), Kind::Wide(64)] {
            let input = source.input(text, kind);
            agree!(backend, format!("{input:?}"), |device| integers(device, Ok(input.on(device))));
            assert_eq!(input.on(backend).bounds, input.bounds);
        }
    }
}

pub fn append<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for kind in [16, 32, 64, 128].map(Kind::Signed) {
        let first = source.input("t3 h3 d7", kind);
        let steps = [1, 1, 5, 1, 70, 1].map(|rows| source.input(&format!("t{rows} h3 d7"), kind));
        agree!(backend, format!("{first:?}"), |device| {
            let joined = steps.iter().try_fold(first.on(device), |mut cache, rows| {
                cache.shape = cache.shape.rename(Axis::TOKEN, Axis::EARLIER);
                device.append(cache, &rows.on(device))
            });
            integers(device, joined)
        });
    }
}

pub fn gather<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for kind in KINDS {
        for (slice, rows) in [("", 3), ("d13", 1), ("h3 d67", 70)] {
            let table = source.input(&format!("v41 {slice}"), kind);
            let mut ids: Vec<_> = (0..rows).map(|_| source.below(41) as u32).collect();
            ids.iter_mut().skip(1).step_by(5).for_each(|id| *id = NO_SLICE);
            let shape = shape(&format!("t{rows} {slice}"));
            agree_at_all_widths!(backend, format!("{table:?}"), shape, |device, output| {
                device.gather(&table.on(device), &ids, output)
            });
        }
        for matrix in ["t5 e23", "t9 e14 ~4"] {
            let whole = source.input(&format!("h5 g2 {matrix}"), kind);
            let piece = shape(&format!("h2 g2 {matrix}"));
            agree_at_all_widths!(backend, format!("{whole:?}"), piece, |device, output| {
                device.gather(&whole.on(device), &[2, 3], output)
            });
        }
    }
}
