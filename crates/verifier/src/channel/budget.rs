//! Ties the verifier's time and memory to the size of its files.
//!
//! A few bytes of a program can describe a huge public tensor, or thousands of claims on one. Sworn's
//! own programs use a small part of what their proofs allow.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Commitment, Rejection};

/// In field products.
const FREE: usize = 1 << 26;
const FOR_EACH_BYTE: usize = 64;

pub struct Budget(AtomicUsize);

impl Budget {
    pub fn for_files(commitment: &Commitment, proof: &[u8]) -> Self {
        Self(AtomicUsize::new(Self::allowance(commitment, proof.len())))
    }

    pub fn allowance(commitment: &Commitment, proof_bytes: usize) -> usize {
        let bytes = 32 * commitment.row_count() + proof_bytes;
        bytes.saturating_mul(FOR_EACH_BYTE).saturating_add(FREE)
    }

    pub fn spend(&self, products: usize) -> Result<(), Rejection> {
        let less = |left: usize| left.checked_sub(products);
        let spent = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
        spent.map(drop).map_err(|_| Rejection::TooMuchWork)
    }
}
