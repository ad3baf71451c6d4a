//! The costly steps of a proof, which a device takes over.

use ark_ec::short_weierstrass::{Affine, Projective};

use crate::{Cpu, Group, Matrices, Result, Scalar};

/// Multiplies entry k by first·ratio^k.
#[derive(Clone, Copy)]
pub struct Scale<F> {
    pub first: F,
    pub ratio: F,
}

/// Points and scalars stay where the back end put them: a key's points for all of its proofs, and
/// a witness or a quotient for all steps of one proof.
pub trait Backend: Clone + Send + Sync + 'static {
    type Bases<G: Group>: Send + Sync;
    type Matrices<F: Scalar>: Send + Sync;
    type Vector<F: Scalar>;
    /// Not in Montgomery form.
    type Integers<'a, F: Scalar>;

    /// While the result lives, points leave room for this many scalars.
    fn reserve<F: Scalar>(&self, _scalars: usize) -> Result<impl Sized> {
        Ok(())
    }

    /// The points are on the curve, and may repeat or be at infinity. Point i is for scalar
    /// `first` + i.
    fn bases<G: Group>(&self, points: Vec<Affine<G>>, first: usize) -> Result<Self::Bases<G>>;

    fn matrices<F: Scalar>(&self, matrices: Matrices<F>) -> Result<Self::Matrices<F>>;

    /// They are under the modulus.
    fn integers<'a, F: Scalar>(&self, integers: &'a [F::BigInt]) -> Result<Self::Integers<'a, F>>;

    /// The sum of all bases, each times its scalar.
    fn msm<G: Group>(
        &self,
        bases: &Self::Bases<G>,
        scalars: &Self::Integers<'_, G::ScalarField>,
    ) -> Result<Projective<G>>;

    /// A·w, B·w and their product, entry by entry.
    fn sides<F: Scalar>(
        &self,
        matrices: &Self::Matrices<F>,
        witness: Self::Integers<'_, F>,
    ) -> Result<[Self::Vector<F>; 3]>;

    fn upload<F: Scalar>(&self, values: Vec<F>) -> Result<Self::Vector<F>>;

    fn download<F: Scalar>(&self, vector: Self::Vector<F>) -> Result<Vec<F>>;

    /// Entry k becomes Σ vector[j]·root^(j·k), and is then scaled. The root's order is the length.
    fn transform<F: Scalar>(
        &self,
        vector: &mut Self::Vector<F>,
        root: F,
        scale: Option<Scale<F>>,
    ) -> Result<()>;

    /// a·b − c, entry by entry.
    fn product_minus<F: Scalar>(&self, sides: [Self::Vector<F>; 3]) -> Result<Self::Vector<F>>;

    fn to_integers<F: Scalar>(&self, vector: Self::Vector<F>)
    -> Result<Self::Integers<'static, F>>;

    /// Waits for the steps so far, so that their time is counted as theirs.
    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

/// A back end that is chosen at run time.
#[derive(Clone, Debug)]
pub enum Device {
    Cpu(Cpu),
    #[cfg(feature = "cuda")]
    Gpu(crate::Gpu),
}

/// Evaluates `$body` with `$backend` as the back end in a [`Device`].
#[cfg(feature = "cuda")]
#[macro_export]
macro_rules! on_device {
    ($device:expr, $backend:ident => $body:expr) => {
        match $device {
            $crate::Device::Cpu($backend) => $body,
            $crate::Device::Gpu($backend) => $body,
        }
    };
}

/// A feature that is tested inside a macro would be its caller's.
#[cfg(not(feature = "cuda"))]
#[macro_export]
macro_rules! on_device {
    ($device:expr, $backend:ident => $body:expr) => {
        match $device {
            $crate::Device::Cpu($backend) => $body,
        }
    };
}
