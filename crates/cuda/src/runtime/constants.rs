//! Reads a kernel's constants while Rust compiles, so that each has one source.

/// The value of `NAME = 7` or `NAME = 1 << 7` in a file under `kernels/`, as a `usize`.
macro_rules! constant {
    ($path:literal, $name:ident) => {
        const {
            $crate::runtime::value_after(
                include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $path)),
                concat!(" ", stringify!($name), " = ").as_bytes(),
            )
        }
    };
}
pub(crate) use constant;

pub(crate) const fn value_after(mut source: &[u8], start: &[u8]) -> usize {
    let rest = loop {
        if let Some(rest) = after(source, start) {
            break rest;
        }
        source = source.split_first().expect("the kernel has no such constant").1;
    };
    let (mut value, mut rest) = number(rest);
    if let Some(bits) = after(rest, b" << ") {
        (value, rest) = (value << number(bits).0, number(bits).1);
    }
    assert!(matches!(rest, [b',' | b';', ..]), "the kernel's constant is no plain number");
    value
}

const fn after<'a>(text: &'a [u8], start: &[u8]) -> Option<&'a [u8]> {
    match (text, start) {
        (_, []) => Some(text),
        ([first, text @ ..], [wanted, start @ ..]) if *first == *wanted => after(text, start),
        _ => None,
    }
}

const fn number(mut text: &[u8]) -> (usize, &[u8]) {
    let mut value = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (value, text) = (10 * value + (*digit - b'0') as usize, rest);
    }
    (value, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &[u8] =
        b"constexpr u32 MOST_RUNS = 9, RUNS = 32, CHUNK = 3 << 4, ALL = 2 * RUNS;";

    #[test]
    fn a_constant_is_found_by_its_whole_name() {
        assert_eq!(
            [" RUNS = ", " CHUNK = "].map(|name| value_after(SOURCE, name.as_bytes())),
            [32, 48]
        );
    }

    #[test]
    #[should_panic = "no plain number"]
    fn an_expression_is_not_read_in_part() {
        value_after(SOURCE, b" ALL = ");
    }
}
