//! An earlier proof on its owner's side, which a new one may continue.

use std::sync::Arc;

use sworn_prover::Earlier;
use sworn_verifier::Verified;

/// A proof that this key made.
pub(crate) struct Recalled {
    pub earlier: Earlier,
    /// With it, the check of a later proof need not commit to this one's exports again.
    pub verified: Option<Arc<Verified>>,
}
