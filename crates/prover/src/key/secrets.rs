//! All that follows from a key's seed.

use sworn_math::Encoding;
use sworn_math::field::ZERO;
use sworn_program::SECRET_LEN;
use zeroize::Zeroizing;

use crate::randomness::{ScalarStream, SecretScalars, Seed};

#[derive(Clone)]
pub(super) struct Secrets {
    pub seed: Seed,
    /// Otherwise the commitment has no blinders, and its secret is zeros.
    pub is_hiding: bool,
}

impl Secrets {
    /// Those of a prefix with these committed rows. They hide under a public commitment too.
    pub fn of_prefix(&self, rows: &[Encoding]) -> Self {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("Sworn 2 prefix secrets"));
        let seed = hasher.update(&*self.seed).update(rows.as_flattened()).finalize();
        Self { seed: Seed::new(seed.into()), is_hiding: true }
    }

    pub fn weight_blinders(&self, stage: usize, slot: usize, rows: usize) -> SecretScalars {
        self.blinders(&[stage, slot], rows)
    }

    pub fn secret_blinders(&self, rows: usize) -> SecretScalars {
        self.blinders(&[0], rows)
    }

    /// What is sampled with.
    pub fn secret(&self) -> Zeroizing<Vec<u16>> {
        let mut secret = Zeroizing::new(vec![0; SECRET_LEN]);
        if self.is_hiding {
            let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("Sworn 2 secret"));
            let mut stream = Zeroizing::new(hasher.update(&*self.seed).finalize_xof());
            stream.fill(bytemuck::cast_slice_mut(&mut secret));
        }
        secret
    }

    pub fn memo_key(&self) -> Seed {
        blake3::derive_key("Sworn 2 memo", &*self.seed).into()
    }

    fn blinders(&self, labels: &[usize], rows: usize) -> SecretScalars {
        if self.is_hiding {
            return ScalarStream::new(&self.seed, labels).take(rows);
        }
        Zeroizing::new(vec![ZERO; rows])
    }
}
