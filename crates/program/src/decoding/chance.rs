//! The uniform number behind each draw, which only the owner can compute and nobody can choose.
//!
//! u = ((⟨a, s⟩ + b) mod 2^64) >> 32, for the committed secret s. The words a and b are a hash of
//! all that the token's distribution depends on. This is the learning-with-rounding function of
//! Banerjee, Peikert and Rosen (2012). The commitment makes u unique, and b makes it uniform
//! whatever s is.
//!
//! Were u to stay while anything moved the distribution, a requester could bisect on that thing.
//! Were the owner free to respell anything in the hash, it could draw again. So the hash has just
//! what the request fixes: no nonce, no token limit, no stop string and no past.

use super::{Decoding, Rule};
use crate::Graph;

/// How many entries the secret has.
pub const SECRET_LEN: usize = 2048;
/// Each is under 2^this.
pub const SECRET_BITS: u32 = 16;

/// The hash for one token.
#[derive(Clone)]
pub struct Chance(blake3::OutputReader);

impl Chance {
    /// Those of the tokens that follow each of the last `count` tokens of `text`.
    pub fn after(
        model_id: &[u8; 32],
        graph: &Graph,
        rule: Rule,
        text: &[u32],
        count: usize,
    ) -> Vec<Self> {
        let Decoding::Sample(sampling) = rule.decoding else { return vec![] };
        let spans = [rule.prefix, rule.span];
        let is_shown = spans.iter().all(Option::is_none);
        let context = if is_shown { "Sworn 2 chance" } else { "Sworn 2 hidden chance" };
        let mut hasher = blake3::Hasher::new_derive_key(context);
        hasher.update(model_id).update(&sampling.seed.to_le_bytes());
        let top_k = sampling.limit(graph).unwrap_or(0) as u32;
        let top_p = sampling.top_p_millionths.unwrap_or(0);
        // Without a constraint, it does not matter where the prompt ends.
        let constrained_from = rule.constraint.map_or(0, |_| rule.prompt_len as u32);
        for number in [sampling.temperature_millionths, top_k, top_p, constrained_from] {
            hasher.update(&number.to_le_bytes());
        }
        hasher.update(&rule.constraint.map_or([0; 32], |constraint| constraint.digest()));

        // A span's commitment stands for its ids, and a prefix's secret must come before b.
        // The commitment of the model fixes the size of each.
        let mut text = text.to_vec();
        for span in spans.into_iter().filter(|_| !is_shown) {
            hasher.update(&span.map_or(0, |span| span.len as u32).to_le_bytes());
            if let Some(span) = span {
                hasher.update(span.rows.as_flattened()).update(span.secret_rows.as_flattened());
                span.blank(&mut text);
            }
        }
        let (before, last) = text.split_at(text.len() - count);
        hasher.update(&Vec::from_iter(before.iter().flat_map(|token| token.to_le_bytes())));
        last.iter().map(|token| Self(hasher.update(&token.to_le_bytes()).finalize_xof())).collect()
    }

    /// b. Signed or not, a word is the same modulo 2^64.
    pub fn offset(&self) -> i64 {
        self.words(1)[0]
    }

    /// a.
    pub fn factors(&self) -> Vec<i64> {
        self.words(1 + SECRET_LEN).split_off(1)
    }

    /// u.
    pub fn uniform(&self, secret: &[u16]) -> u32 {
        let terms = self.factors().into_iter().zip(secret);
        let terms = terms.map(|(factor, entry)| factor.wrapping_mul((*entry).into()));
        (terms.fold(self.offset(), i64::wrapping_add) >> 32) as u32
    }

    fn words(&self, count: usize) -> Vec<i64> {
        let mut words = vec![[0; 8]; count];
        self.0.clone().fill(words.as_flattened_mut());
        words.into_iter().map(i64::from_le_bytes).collect()
    }
}
