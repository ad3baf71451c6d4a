//! A channel that lets a test replace any of the honest prover's messages.

use sworn_math::{Encoding, Scalar, field};
use sworn_verifier::channel::{Channel, Clear, Elements, Secrets, Sum, Transcript};
use sworn_verifier::plan::Part;

use crate::proof::Witness;
use crate::proof::responder::Responder;
use crate::tests::support::Device;
use crate::{Error, Result};

pub type Honest<'a> = Responder<'a, Device>;

/// By default each message is the honest one.
pub trait Lie {
    fn elements(&mut self, honest: &mut Honest, request: Elements, count: usize) -> Vec<Encoding> {
        honest.elements(request, count).unwrap()
    }

    fn masked(&mut self, honest: &mut Honest, request: Secrets, count: usize) -> Vec<Scalar> {
        honest.masked(request, count).unwrap()
    }

    fn clear(&mut self, honest: &mut Honest, request: Clear, count: usize) -> Vec<Scalar> {
        honest.clear(request, count).unwrap()
    }

    fn begin(&mut self, honest: &mut Honest, sum: Sum) {
        honest.begin(sum).unwrap();
    }

    /// Sees each challenge. A verifier would notice if it returned another.
    fn challenge(&mut self, challenge: Scalar) -> Scalar {
        challenge
    }
}

pub struct Truth;

impl Lie for Truth {}

/// The honest answer, with `change` applied under its masks.
pub fn changed_secrets(
    honest: &mut Honest,
    request: Secrets,
    count: usize,
    change: impl FnOnce(&mut [Scalar]),
) -> Vec<Scalar> {
    let masked = honest.masked(request, count).unwrap();
    honest.pads.used -= count;
    let pads = &honest.pads.values[honest.pads.used..];
    let mut values: Vec<_> = masked.iter().zip(pads).map(|(masked, pad)| *masked - pad).collect();
    change(&mut values);
    honest.pads.mask(values)
}

/// It keeps a transcript of its own. The responder learns challenges from the requests.
pub struct Liar<'a, 'l, L> {
    honest: Honest<'a>,
    transcript: Transcript,
    lie: &'l mut L,
    /// The whole witness under a projection.
    projected: &'l dyn Fn([u8; 32]) -> Witness<Device>,
    pub messages: Vec<u8>,
}

impl<'a, 'l, L> Liar<'a, 'l, L> {
    pub fn new(
        honest: Honest<'a>,
        transcript: Transcript,
        lie: &'l mut L,
        projected: &'l dyn Fn([u8; 32]) -> Witness<Device>,
    ) -> Self {
        Self { honest, transcript, lie, projected, messages: vec![] }
    }

    fn send<T: Copy>(&mut self, message: Vec<T>, encode: fn(T) -> [u8; 32]) -> Result<Vec<T>> {
        let bytes: Vec<_> = message.iter().copied().flat_map(encode).collect();
        self.transcript.absorb(&bytes);
        self.messages.extend(bytes);
        Ok(message)
    }
}

impl<L: Lie> Channel for Liar<'_, '_, L> {
    type Error = Error;

    fn elements(&mut self, request: Elements, count: usize) -> Result<Vec<Encoding>> {
        if let Elements::Witness(Part::Late { projection }) = request {
            self.honest.witness = (self.projected)(projection);
        }
        let elements = self.lie.elements(&mut self.honest, request, count);
        self.send(elements, |point| point)
    }

    fn masked(&mut self, request: Secrets, count: usize) -> Result<Vec<Scalar>> {
        let scalars = self.lie.masked(&mut self.honest, request, count);
        self.send(scalars, field::to_bytes)
    }

    fn clear(&mut self, request: Clear, count: usize) -> Result<Vec<Scalar>> {
        let scalars = self.lie.clear(&mut self.honest, request, count);
        self.send(scalars, field::to_bytes)
    }

    fn begin(&mut self, sum: Sum) -> Result<()> {
        self.lie.begin(&mut self.honest, sum);
        Ok(())
    }

    fn challenge(&mut self) -> Scalar {
        self.lie.challenge(self.transcript.challenge())
    }
}
