//! Seeded tensors of about a trained model's magnitudes, for benchmarks and tests.
//!
//! An entry is a hash of the seed, the tensor's name and its index, so nothing is stored and any
//! part can be made by any thread.

use super::{Floats, Role, Runs, Tensors};
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub struct Random {
    pub seed: u32,
}

impl Tensors for Random {
    fn find(&self, name: &str, _: &[usize], role: Role) -> Result<Box<dyn Floats + '_>> {
        let (mean, deviation) = match role {
            Role::Embedding { width } => (0.0, 4.0 / libm::sqrtf(width as f32)),
            // 0.02 at a width of 4096, and at any width a product about as large as its input.
            Role::Matrix { inputs } => (0.0, 1.28 / libm::sqrtf(inputs as f32)),
            Role::Gain => (0.9, 0.35),
            Role::Bias => (0.0, 0.15),
            // Decays then have a median near 0.998, as trained ones do.
            Role::FadingBias => (-6.0, 2.5),
        };
        let key = name.bytes().fold(mix(self.seed), |key, byte| mix(key ^ u32::from(byte)));
        // The difference of two uniform 16-bit numbers deviates by 2^16/√6.
        Ok(Box::new(Triangular { key, mean, step: deviation * libm::sqrtf(6.0) / 65536.0 }))
    }
}

struct Triangular {
    key: u32,
    mean: f32,
    step: f32,
}

impl Floats for Triangular {
    fn read(&self, runs: Runs, values: &mut [f32]) {
        let _span = tracing::info_span!("random floats", parallel = true).entered();
        for (start, values) in runs.split(values) {
            let first = self.key.wrapping_add(start as u32);
            for (offset, value) in values.iter_mut().enumerate() {
                let bits = mix(first.wrapping_add(offset as u32));
                let difference = (bits >> 16) as i32 - (bits & 0xffff) as i32;
                *value = self.mean + self.step * difference as f32;
            }
        }
    }
}

/// A bijection that spreads each bit over the word. The factors are the leading bits of √2 and √3.
fn mix(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(0xb504_f333);
    let word = (word ^ word >> 15).wrapping_mul(0xddb3_d743);
    word ^ word >> 16
}
