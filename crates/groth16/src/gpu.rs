//! The GPU back end: arkworks' values as the words that `sworn-cuda` computes with.

use std::fmt;
use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, Field, Zero};
use sworn_backend::Forward;
use sworn_cuda::Cuda;
use sworn_cuda::groth16::{self as device, Bases, Integers, Summand, Vector};

use crate::encoding::{self, Element, element_bytes, point_bytes};
use crate::{Backend, CurveName, Group, Matrices, Result, Scalar, Scale, parallel};

/// Few enough for every core to get some, and enough that joining the parts costs little.
const SUMMANDS_A_TASK: usize = 32;

#[derive(Clone)]
pub struct Gpu {
    cuda: Arc<Cuda>,
    halvings: Option<u32>,
}

/// Matrices for which the device has no room are multiplied on the host.
pub enum Kept<F> {
    OnDevice(device::Matrices),
    OnHost(Matrices<F>),
}

impl Gpu {
    pub fn open() -> Result<Self> {
        Ok(Self { cuda: Arc::new(Cuda::new()?), halvings: None })
    }

    /// Every sum halves its terms so often, up to 5 times, as otherwise only long ones do.
    pub fn with_halvings(self, halvings: u32) -> Self {
        Self { halvings: Some(halvings), ..self }
    }

    /// As if the device had no more memory than this.
    pub fn limit_memory(&self, bytes: u64) {
        self.cuda.limit_memory(bytes);
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cuda.name())
    }
}

impl Backend for Gpu {
    type Bases<G: Group> = Bases;
    type Matrices<F: Scalar> = Kept<F>;
    type Vector<F: Scalar> = Vector;
    type Integers<'a, F: Scalar> = Integers;

    fn reserve<F: Scalar>(&self, scalars: usize) -> Result<impl Sized> {
        Ok(Vector::zeros(&self.cuda, curve::<F>(), scalars)?)
    }

    fn bases<G: Group>(&self, points: Vec<Affine<G>>, first: usize) -> Result<Bases> {
        let point = |owner: u32| {
            let at = (owner as usize).checked_sub(first)?;
            Some(&points[at]).filter(|point| !point.is_zero())
        };
        let all = 0..(first + points.len()) as u32;
        let mut owners: Vec<u32> = all.clone().filter(|owner| point(*owner).is_some()).collect();
        // Lists with the same owners share a sort, which is worth a few points at infinity.
        if owners.len() >= all.len() - all.len() / 16 {
            owners = all.collect();
        }
        let words = point_bytes::<G>() / 8;
        let mut coordinates = vec![0; words * owners.len()];
        parallel::chunks(&mut coordinates, words << 10, |start, places| {
            for (place, owner) in places.chunks_mut(words).zip(&owners[start / words..]) {
                match point(*owner) {
                    Some(point) => {
                        point.x.store(&mut place[..words / 2]);
                        point.y.store(&mut place[words / 2..]);
                    }
                    None => place.fill(u64::MAX),
                }
            }
        });
        let group = match G::BaseField::extension_degree() {
            1 => device::Group::G1(curve::<G::ScalarField>()),
            _ => device::Group::G2(curve::<G::ScalarField>()),
        };
        Ok(Bases::new(&self.cuda, group, coordinates, owners)?)
    }

    fn matrices<F: Scalar>(&self, matrices: Matrices<F>) -> Result<Kept<F>> {
        let Matrices { starts, entries, factors } = &matrices;
        let kept =
            device::Matrices::new(&self.cuda, curve::<F>(), starts, entries, F::words(factors))?;
        Ok(kept.map_or(Kept::OnHost(matrices), Kept::OnDevice))
    }

    fn integers<'a, F: Scalar>(&self, integers: &'a [F::BigInt]) -> Result<Self::Integers<'a, F>> {
        Ok(Integers::new(Vector::upload(&self.cuda, curve::<F>(), F::integer_words(integers))?))
    }

    fn msm<G: Group>(&self, bases: &Bases, scalars: &Integers) -> Result<Projective<G>> {
        let mut summands = bases.sum(&self.cuda, scalars, self.halvings)?;
        summands.sort_by_key(|summand| summand.shift);
        let tasks: Vec<_> = summands.chunks(SUMMANDS_A_TASK).collect();
        let parts = parallel::map_in_tasks_of(1, tasks.len(), |at| {
            horner(tasks[at].iter().map(|summand| (summand.shift, point::<G>(summand))))
        });
        Ok(horner([(0, Projective::ZERO)].into_iter().chain(parts)).1)
    }

    fn sides<F: Scalar>(&self, matrices: &Kept<F>, witness: Integers) -> Result<[Vector; 3]> {
        let witness = witness.into_vector();
        match matrices {
            Kept::OnDevice(matrices) => Ok(matrices.sides(&self.cuda, &witness)?),
            Kept::OnHost(matrices) => {
                // These are plain integers, so their words are taken back as they are.
                let witness = self.download::<F>(witness)?;
                let witness = parallel::map(witness.len(), |at| witness[at].montgomery());
                let [a, b, c] = matrices.sides(&witness).map(|side| self.upload(side));
                Ok([a?, b?, c?])
            }
        }
    }

    fn upload<F: Scalar>(&self, values: Vec<F>) -> Result<Vector> {
        let vector = Vector::upload(&self.cuda, curve::<F>(), F::words(&values))?;
        // Unmapping the pages takes as long as the copy did.
        rayon::spawn(|| drop(values));
        Ok(vector)
    }

    fn download<F: Scalar>(&self, vector: Vector) -> Result<Vec<F>> {
        let words = vector.download(&self.cuda)?;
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
        vector.transform(&self.cuda, F::words(&[F::ONE, root]))?;
        if let Some(Scale { first, ratio }) = scale {
            vector.scale(&self.cuda, F::words(&[first, ratio]))?;
        }
        Ok(())
    }

    fn product_minus<F: Scalar>(&self, [mut a, b, c]: [Vector; 3]) -> Result<Vector> {
        a.product_minus(&self.cuda, &b, &c)?;
        Ok(a)
    }

    fn to_integers<F: Scalar>(&self, mut vector: Vector) -> Result<Integers> {
        vector.leave_montgomery_form(&self.cuda)?;
        Ok(Integers::new(vector))
    }

    fn wait(&self) -> Result<()> {
        Ok(self.cuda.synchronize()?)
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
