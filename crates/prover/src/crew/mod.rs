//! One proof by several workers, each of which loads a run of stages: its *share*.
//!
//! 1. The workers decode as a pipeline. The driver keeps the residual stream that passes between
//!    them, which is then each share's whole input, so the other steps run on all at once.
//! 2. Each commits to its stages' outputs.
//! 3. Each gets all those commitments, and the blinders of its input, and proves its segments.
//!
//! A worker draws its own randomness, and step 3 uses up what step 2 drew. So no order, even one
//! that arrives twice, makes it use a mask again. After a failure all steps are run anew.
//!
//! Orders and replies hold activations and blinders. They are as secret as the key.

mod driver;
mod orders;
mod worker;

pub use driver::{Crew, Step, prove_together};
pub use worker::Worker;
