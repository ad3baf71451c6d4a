//! The quotient of a circuit's constraints by the domain's vanishing polynomial.

use crate::{Backend, Domain, Result, Scalar, Scale};

/// What a key's last vector of points is to be multiplied with.
#[derive(Clone, Copy)]
pub enum Quotient {
    /// a·b − c at the coset's points. circom's keys have the division built in.
    OnCoset,
    /// The coefficients of the polynomial that equals (a·b − c) / (X^n − 1) on the coset.
    Coefficients,
}

impl Quotient {
    /// The three sides, and a transform's spare.
    pub(crate) const MOST_VECTORS: usize = 4;

    /// `sides` are the values of a, b and c on the domain. All vectors are in natural order.
    pub fn compute<F: Scalar, B: Backend>(
        self,
        backend: &B,
        domain: &Domain<F>,
        [a, b, c]: [B::Vector<F>; 3],
    ) -> Result<B::Vector<F>> {
        let _phase = tracing::info_span!("quotient").entered();
        let inverse = |value: F| value.inverse().expect("a domain's constants are not zero");
        let (inverse_root, inverse_size) =
            (inverse(domain.root), inverse(F::from(domain.size as u64)));
        let on_coset = |mut side| -> Result<_> {
            let onto_coset = Scale { first: inverse_size, ratio: domain.shift };
            backend.transform(&mut side, inverse_root, Some(onto_coset))?;
            backend.transform(&mut side, domain.root, None)?;
            Ok(side)
        };
        let mut values = backend.product_minus([on_coset(a)?, on_coset(b)?, on_coset(c)?])?;
        if let Self::Coefficients = self {
            let first = inverse_size * inverse(domain.vanishing(domain.shift));
            let off_coset = Scale { first, ratio: inverse(domain.shift) };
            backend.transform(&mut values, inverse_root, Some(off_coset))?;
        }
        backend.wait()?;
        Ok(values)
    }
}
