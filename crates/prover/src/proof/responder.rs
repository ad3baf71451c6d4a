//! The channel that computes each message, writes it and hashes it.

use std::collections::HashMap;

use ark_ff::Field;
use sworn_backend::Algebra;
use sworn_math::field::{self, ZERO};
use sworn_math::{Encoding, Scalar};
use sworn_verifier::channel::{Channel, Clear, Elements, Secrets, Sum, Transcript};
use sworn_verifier::plan::{Committed, Part, Segment};
use tracing::span::EnteredSpan;
use zeroize::Zeroizing;

use super::inner_product::InnerProduct;
use super::opening::Opening;
use super::pads::Pads;
use super::{Shared, Witness, products};
use crate::past::Note;
use crate::randomness::{ScalarStream, SecretScalars};
use crate::sumcheck::{FractionTree, Sumcheck};
use crate::{Error, Interrupt, Prover, Result};

const IN_ORDER: &str = "the protocol makes its requests in order";

pub(super) struct Responder<'a, B: Algebra> {
    pub prover: &'a Prover<B>,
    pub segment: &'a Segment<'a>,
    pub witness: Witness<B>,
    pub shared: &'a Shared,
    notes: &'a [Note],
    transcript: Transcript,
    messages: Vec<u8>,
    secrets: ScalarStream,
    pub pads: Pads,
    pub blinders: HashMap<Committed, SecretScalars>,
    pub tree: Option<FractionTree<B>>,
    pub sumcheck: Option<Sumcheck<B>>,
    pub opening: Option<Opening<B>>,
    pub inner_product: Option<InnerProduct>,
    phase: Option<(&'static str, EnteredSpan)>,
}

impl<'a, B: Algebra> Responder<'a, B> {
    pub fn new(
        prover: &'a Prover<B>,
        segment: &'a Segment<'a>,
        shared: &'a Shared,
        notes: &'a [Note],
        witness: Witness<B>,
        transcript: Transcript,
        secrets: ScalarStream,
    ) -> Self {
        Self {
            prover,
            segment,
            witness,
            shared,
            notes,
            transcript,
            messages: Vec::new(),
            secrets,
            pads: Pads::default(),
            blinders: HashMap::new(),
            tree: None,
            sumcheck: None,
            opening: None,
            inner_product: None,
            phase: None,
        }
    }

    pub fn into_messages(self) -> Vec<u8> {
        self.messages
    }

    /// Ends the last phase's span, and starts another.
    pub fn enter(&mut self, name: &'static str, span: impl FnOnce() -> tracing::Span) {
        if self.phase.as_ref().is_none_or(|(current, _)| *current != name) {
            self.phase = None;
            self.phase = Some((name, span().entered()));
        }
    }

    /// The blinder of Σ factor · row.
    fn blinder(&self, tensor: Committed, factors: &[Scalar]) -> Scalar {
        match tensor {
            Committed::Weight { stage, slot } => {
                field::dot(factors, &self.prover.key.blinders(stage, slot))
            }
            Committed::Secret => field::dot(
                factors,
                &self.prover.key.secret_blinders(self.segment.plan.instance.rule),
            ),
            Committed::Boundary { .. } | Committed::Span => {
                field::dot(factors, &self.shared.blinders[&tensor])
            }
            Committed::Export { passage, stage, node } => {
                field::dot(factors, &self.notes[passage].blinders(stage, node, factors.len()))
            }
            Committed::Hint { .. } | Committed::Counts(_) => {
                field::dot(factors, &self.blinders[&tensor])
            }
        }
    }

    fn commit_witness(&mut self, part: Part) -> Result<Vec<Encoding>> {
        match part {
            Part::Early => {}
            Part::Whole => self.witness.complete(self.prover, self.segment, [0; 32])?,
            Part::Late { projection } => {
                self.witness.complete(self.prover, self.segment, projection)?
            }
        }
        let groups: Vec<_> = self.segment.witness(part).collect();
        let names = || {
            groups.iter().flat_map(|(names, tiling)| names.iter().map(move |name| (*name, tiling)))
        };
        let tensors: Vec<_> =
            names().map(|(name, tiling)| (self.witness.committed(name), tiling)).collect();
        let all = self.secrets.take(names().map(|(_, tiling)| tiling.tiles()).sum());
        let mut blinders = &all[..];
        for (name, tiling) in names() {
            let own;
            (own, blinders) = blinders.split_at(tiling.tiles());
            self.blinders.insert(name, Zeroizing::new(own.to_vec()));
        }
        self.prover.commit(self.segment.plan.width_bits(), &tensors, &all)
    }

    fn send(&mut self, words: &[[u8; 32]], count: usize) {
        assert_eq!(words.len(), count, "a message has the length that was asked for");
        self.transcript.absorb(words.as_flattened());
        self.messages.extend(words.as_flattened());
    }

    fn send_scalars(&mut self, scalars: Vec<Scalar>, count: usize) -> Result<Vec<Scalar>> {
        self.send(&scalars.iter().copied().map(field::to_bytes).collect::<Vec<_>>(), count);
        Ok(scalars)
    }
}

impl<B: Algebra> Channel for Responder<'_, B> {
    type Error = Error;

    fn elements(&mut self, request: Elements, count: usize) -> Result<Vec<Encoding>> {
        let prover = self.prover;
        Interrupt::check()?;
        let elements = match request {
            Elements::Shared => unreachable!("the shared rows come before the segments"),
            Elements::Witness(part) => self.commit_witness(part)?,
            Elements::Pads => {
                self.pads.commit_block(prover, &self.segment.plan, &mut self.secrets)?
            }
            Elements::Mask { form, term_factors, rows, pad_factors } => {
                self.enter("inner product", || tracing::info_span!("inner product"));
                let of_rows = rows.iter().map(|(tensor, factors)| self.blinder(*tensor, factors));
                let blinder =
                    of_rows.sum::<Scalar>() + field::dot(pad_factors, &self.pads.blinders);
                let factors = [term_factors, pad_factors];
                let argument = InnerProduct::new(form.len(), factors, blinder, &mut self.secrets);
                self.inner_product.insert(argument).commit_mask(prover)?
            }
            Elements::Halves { challenge } => {
                self.inner_product.as_mut().expect(IN_ORDER).commit_halves(prover, challenge)?
            }
        };
        self.send(&elements, count);
        Ok(elements)
    }

    fn masked(&mut self, request: Secrets, count: usize) -> Result<Vec<Scalar>> {
        Interrupt::check()?;
        let backend = self.prover.backend();
        let values = match request {
            Secrets::Root { tree, challenges } => {
                let [p, q] = self.grow_tree(tree, challenges)?;
                vec![p, q, p * q.inverse().unwrap_or(ZERO)]
            }
            Secrets::SumValue => vec![self.sumcheck.as_ref().expect(IN_ORDER).value()],
            Secrets::Round { challenge } => match &mut self.opening {
                Some(opening) => opening.round(backend, challenge)?.to_vec(),
                None => self.sumcheck.as_mut().expect(IN_ORDER).round(backend, challenge)?.to_vec(),
            },
            Secrets::Ends { challenge } => {
                let ends = self.sumcheck.take().expect(IN_ORDER).ends(backend, challenge)?;
                self.tree.iter_mut().for_each(|tree| tree.end_level(&ends));
                ends
            }
            Secrets::Product(x, y) => vec![self.pads.reveal(x) * self.pads.reveal(y)],
            Secrets::ProductPolynomial(batch) => {
                let [x, y] = [0, 1].map(|side| {
                    let known = batch.iter().map(|product| self.pads.reveal(&product[side]));
                    Zeroizing::new(
                        [self.secrets.one()].into_iter().chain(known).collect::<Vec<_>>(),
                    )
                });
                products::extend(&x, &y)
            }
        };
        let masked = self.pads.mask(values);
        self.send_scalars(masked, count)
    }

    fn clear(&mut self, request: Clear, count: usize) -> Result<Vec<Scalar>> {
        let argument = self.inner_product.as_mut();
        let values = match request {
            Clear::Reveal(values) => values.iter().map(|value| self.pads.reveal(value)).collect(),
            Clear::MaskValue { form } => vec![field::dot(&argument.expect(IN_ORDER).z, form)],
            Clear::Blinder { challenge } => {
                let (backend, opening) =
                    (self.prover.backend(), self.opening.take().expect(IN_ORDER));
                vec![argument.expect(IN_ORDER).respond(backend, challenge, opening, &self.pads)?]
            }
            Clear::CrossTerms { form } => argument.expect(IN_ORDER).cross_terms(form).to_vec(),
            Clear::Folded { challenge } => argument.expect(IN_ORDER).folded(challenge).to_vec(),
        };
        self.send_scalars(values, count)
    }

    fn begin(&mut self, sum: Sum) -> Result<()> {
        self.begin_sum(sum)
    }

    fn checked_against(&self, _: impl FnOnce() -> Scalar) -> Scalar {
        ZERO
    }

    fn challenge(&mut self) -> Scalar {
        self.transcript.challenge()
    }
}
