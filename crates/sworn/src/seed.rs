//! The seed of a request that samples, and has a nonce and no seed.
//!
//! It follows from the request alone, so the server cannot try many and keep the text it likes.

use crate::{Prompt, Salt};

/// Clients that read JSON numbers as doubles get it exactly.
const SEED_BITS: u32 = 53;

pub(crate) fn derive(prompt: &Prompt, nonce: Option<&str>, salt: Option<&Salt>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    let mut field = |bytes: &[u8]| {
        hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
    };
    field(b"sworn seed 1");
    field(nonce.unwrap_or_default().as_bytes());
    match prompt {
        Prompt::Text(text) => {
            field(b"text");
            field(text.as_bytes());
        }
        Prompt::Ids(ids) => {
            field(b"ids");
            field(&ids.iter().flat_map(|id| id.to_le_bytes()).collect::<Vec<_>>());
        }
        Prompt::Chat(messages) => {
            field(b"chat");
            for message in messages {
                field(message.role.as_bytes());
                field(message.content.as_bytes());
                field(message.name.as_deref().unwrap_or_default().as_bytes());
            }
        }
    }
    // The proof shows the seed, which would otherwise confirm a guess at a hidden prompt.
    if let Some(salt) = salt {
        field(b"salt");
        field(salt.as_bytes());
    }
    let hash = hasher.finalize();
    let start = hash.as_bytes().first_chunk().expect("a hash has 32 bytes");
    u64::from_le_bytes(*start) % (1 << SEED_BITS)
}
