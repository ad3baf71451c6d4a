//! The generators of commitments, prepared for a device.

use std::sync::{Arc, Mutex};

use sworn_backend::Algebra;
use sworn_verifier::generators;

use crate::Result;

/// The most that have been asked for so far, with their number.
pub(crate) struct GeneratorCache<B: Algebra>(Mutex<Option<(usize, Arc<B::Generators>)>>);

impl<B: Algebra> GeneratorCache<B> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn at_least(&self, backend: &B, count: usize) -> Result<Arc<B::Generators>> {
        let mut cache = self.0.lock().expect("no thread panicked with the generators");
        if let Some((_, generators)) = cache.as_ref().filter(|(prepared, _)| *prepared >= count) {
            return Ok(Arc::clone(generators));
        }
        // The old ones are freed before the new ones take memory.
        *cache = None;
        let count = with_room_for_pads(count);
        let generators = Arc::new(prepare_generators(backend, count)?);
        *cache = Some((count, Arc::clone(&generators)));
        Ok(generators)
    }
}

/// The pads come after a row's generators, and their number is not known ahead.
pub(crate) fn with_room_for_pads(generators: usize) -> usize {
    generators + (generators / 2).clamp(4096, 1 << 15).max(generators / 8)
}

pub(crate) fn prepare_generators<B: Algebra>(backend: &B, count: usize) -> Result<B::Generators> {
    let _span = tracing::info_span!("generators").entered();
    Ok(backend.generators(&generators::encodings(count), &generators::blinding().compress().0)?)
}
