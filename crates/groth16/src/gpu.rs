//! The GPU back end: arkworks' values as the words that `sworn-cuda` computes with.

use std::fmt;
use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, Field, PrimeField, Zero};
use sworn_backend::Forward;
use sworn_cuda::Cuda;
use sworn_cuda::groth16::{self as device, Bases, Summand, Vector};

use crate::encoding::{self, Element, element_bytes, point_bytes};
use crate::{Backend, CurveName, Group, Result, Scalar, Scale, parallel};

/// Few enough for every core to get some, and enough that joining the parts costs little.
const SUMMANDS_A_TASK: usize = 32;

#[derive(Clone)]
pub struct Gpu(Arc<Cuda>);

impl Gpu {
    pub fn open() -> Result<Self> {
        Ok(Self(Arc::new(Cuda::new()?)))
    }

    /// As if the device had no more memory than this.
    pub fn limit_memory(&self, bytes: u64) {
        self.0.limit_memory(bytes);
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.name())
    }
}

impl Backend for Gpu {
    type Bases<G: Group> = Bases;
    type Vector<F: Scalar> = Vector;
    type Integers<F: Scalar> = Vector;

    fn reserve<F: Scalar>(&self, scalars: usize) -> Result<impl Sized> {
        Ok(Vector::zeros(&self.0, curve::<F>(), scalars)?)
    }

    fn bases<G: Group>(&self, points: Vec<Affine<G>>) -> Result<Bases> {
        let finite = points.iter().zip(0..).filter(|(point, _)| !point.is_zero());
        let owners: Vec<u32> = finite.map(|(_, at)| at).collect();
        let words = point_bytes::<G>() / 8;
        let mut coordinates = vec![0; words * owners.len()];
        parallel::chunks(&mut coordinates, words << 10, |first, places| {
            let points = owners[first / words..].iter().map(|&at| &points[at as usize]);
            let parts = points.flat_map(|point| [&point.x, &point.y]);
            places.chunks_mut(words / 2).zip(parts).for_each(|(place, part)| part.store(place));
        });
        let group = match G::BaseField::extension_degree() {
            1 => device::Group::G1(curve::<G::ScalarField>()),
            _ => device::Group::G2(curve::<G::ScalarField>()),
        };
        Ok(Bases::new(&self.0, group, coordinates, owners)?)
    }

    fn integers<F: Scalar>(&self, integers: &[F::BigInt]) -> Result<Vector> {
        Ok(Vector::upload(&self.0, curve::<F>(), F::integer_words(integers))?)
    }

    fn msm<G: Group>(
        &self,
        bases: &Bases,
        scalars: &Vector,
        first: usize,
    ) -> Result<Projective<G>> {
        let mut summands = bases.sum(&self.0, scalars, first)?;
        summands.sort_by_key(|summand| summand.shift);
        // A short chain stays on this thread: rayon's may be busy with the constraints.
        let is_short = G::ScalarField::MODULUS_BIT_SIZE <= 256;
        let size = if is_short { usize::MAX } else { SUMMANDS_A_TASK };
        let tasks: Vec<_> = summands.chunks(size).collect();
        let parts = parallel::map_in_tasks_of(1, tasks.len(), |at| {
            horner(tasks[at].iter().map(|summand| (summand.shift, point::<G>(summand))))
        });
        Ok(horner([(0, Projective::ZERO)].into_iter().chain(parts)).1)
    }

    fn upload<F: Scalar>(&self, values: Vec<F>) -> Result<Vector> {
        let vector = Vector::upload(&self.0, curve::<F>(), F::words(&values))?;
        // Unmapping the pages takes as long as the copy did.
        rayon::spawn(|| drop(values));
        Ok(vector)
    }

    fn download<F: Scalar>(&self, vector: Vector) -> Result<Vec<F>> {
        let words = vector.download(&self.0)?;
        let read = |bytes: &[u8]| encoding::integer::<F>(bytes).map(F::from_montgomery);
        let values = encoding::records(bytemuck::cast_slice(&words), element_bytes::<F>(), read);
        Ok(values.expect("the kernels' results are reduced"))
    }

    fn transform<F: Scalar>(
        &self,
        vector: &mut Vector,
        root: F,
        scale: Option<Scale<F>>,
    ) -> Result<()> {
        vector.transform(&self.0, F::words(&[F::ONE, root]))?;
        if let Some(Scale { first, ratio }) = scale {
            vector.scale(&self.0, F::words(&[first, ratio]))?;
        }
        Ok(())
    }

    fn product_minus<F: Scalar>(&self, [mut a, b, c]: [Vector; 3]) -> Result<Vector> {
        a.product_minus(&self.0, &b, &c)?;
        Ok(a)
    }

    fn to_integers<F: Scalar>(&self, mut vector: Vector) -> Result<Vector> {
        vector.leave_montgomery_form(&self.0)?;
        Ok(vector)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.0.synchronize()?)
    }
}

fn curve<F: Scalar>() -> device::Curve {
    match F::CURVE {
        CurveName::Bn254 => device::Curve::Bn254,
        CurveName::Bls12_381 => device::Curve::Bls12_381,
        CurveName::Mnt4 => device::Curve::Mnt4753,
        CurveName::Mnt6 => device::Curve::Mnt6753,
    }
}

fn point<G: Group>(summand: &Summand) -> Projective<G> {
    let bytes: &[u8] = bytemuck::cast_slice(&summand.coordinates);
    let read = |at| {
        let bytes = &bytes[at * bytes.len() / 4..][..bytes.len() / 4];
        G::BaseField::read(bytes).expect("the kernels' results are reduced")
    };
    match read(2) {
        zz if zz.is_zero() => Projective::ZERO,
        zz => Projective::new_unchecked(read(0) * zz, read(1) * read(3), zz),
    }
}

/// Σ 2^shift·point over rising shifts, as a multiple of the first's power of two.
fn horner<G: Group>(
    terms: impl DoubleEndedIterator<Item = (usize, Projective<G>)>,
) -> (usize, Projective<G>) {
    let sum = terms.rev().reduce(|(higher, mut sum), (shift, point)| {
        (shift..higher).for_each(|_| _ = sum.double_in_place());
        (shift, sum + point)
    });
    sum.expect("there is a term")
}
