//! Short ways to write shapes.

use sworn_math::{Axis, Band, Shape, Tiling};

/// Reads `"h2 t5 e7"`: a letter and a length for each axis. `t` is `TOKEN` and `e` is `EARLIER`.
/// Pairs may end in a band: `~4` is a window of 4 rows, and `/9` starts a text after 9 rows, after
/// 10 more, after 11 more and so on.
pub fn shape(text: &str) -> Shape {
    let (dims, band) = text.split_at(text.find(['~', '/']).unwrap_or(text.len()));
    let shape = Shape::new(dims.split_whitespace().map(|dim| {
        let (name, len) = dim.split_at(1);
        (axis(name.chars().next().unwrap()), len.parse().unwrap())
    }));
    let Some((kind, len)) = band.trim().split_at_checked(1) else { return shape };
    let len: usize = len.parse().unwrap();
    let starts = (0..).map(|text: usize| text * len + text * text.saturating_sub(1) / 2);
    let first = |row: usize| match kind {
        "~" => (row + 1).saturating_sub(len),
        _ => starts.clone().take_while(|start| *start <= row).last().unwrap(),
    };
    let band = Band::new((shape.past()..shape.columns()).map(first));
    shape.with_band(band)
}

pub fn axis(name: char) -> Axis {
    match name {
        't' => Axis::TOKEN,
        'e' => Axis::EARLIER,
        other => Axis(other as u8),
    }
}

/// The inverse of [`shape`], with any band written out.
pub fn describe(shape: &Shape) -> String {
    let name = |axis| match axis {
        Axis::TOKEN => 't',
        Axis::EARLIER => 'e',
        Axis(other) => other as char,
    };
    let dims: Vec<_> =
        shape.dims.iter().map(|dim| format!("{}{}", name(dim.axis), dim.len)).collect();
    let band = if shape.band == Band::default() { "" } else { &format!(" from {:?}", shape.band) };
    dims.join(" ") + band
}

/// Shapes that a proof can tile: their rank is positive.
pub const TILED: [&str; 15] = [
    "d1",
    "d301",
    "t5 d12",
    "t33 d96",
    "t9 h3 g2 d10",
    "t1 e1",
    "h3 t13 e13",
    "h2 g2 t34 e34",
    "o70 d130",
    "h3 t6 e75",
    "h2 t1 e40",
    "h2 t37 e37 ~9",
    "h3 t1 e50 ~21",
    "t45 e70 /6",
    "h2 g2 t19 e67 ~40",
];

/// The tiling with exact tiles for odd `turn`s of a shape with axes, and otherwise the usual one.
pub fn tiling(shape: &Shape, tile_bits: usize, turn: usize) -> Tiling {
    if turn % 2 == 1 && shape.rank() > 0 {
        Tiling::exact(shape, tile_bits)
    } else {
        Tiling::new(shape, tile_bits)
    }
}
