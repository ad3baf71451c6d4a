//! A back end that follows each definition entry by entry. It is slow, and meant for tests.

mod algebra;
mod delta_rule;
mod forward;

use std::sync::Mutex;

use sworn_math::{Index, Shape};

use crate::Label;

#[derive(Default)]
pub struct Plain {
    fault: Mutex<Option<Label>>,
}

/// The entry of a tensor that an index of `whole` selects, if it exists.
fn entry<T: Copy>(shape: &Shape, values: &[T], whole: &Shape, index: &Index) -> Option<T> {
    shape.offset(&shape.project(whole, index)).map(|offset| values[offset])
}
