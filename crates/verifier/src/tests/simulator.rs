//! A simulator with no weights, which knows the challenges ahead, makes accepted transcripts.
//!
//! In a real proof each commitment but the mask's is uniform, as are each masked value and
//! revealed factor, the vector z and its blinder. The simulator draws just those, runs the halving
//! rounds on z as the prover does, and solves for the mask's commitment and value.

use std::collections::VecDeque;
use std::convert::Infallible;

use ark_ff::Field;
use curve25519_dalek::RistrettoPoint;
use sworn_math::field::{self, ONE, ZERO};
use sworn_math::{Encoding, Scalar};

use super::{HIDDEN, PREFIX, SAMPLED, chain, commitment, proof};
use crate::channel::{Channel, Clear, Elements, Secrets, Sum, Transcript};
use crate::equation::multiply;
use crate::plan::{Outline, Passage, Segment};
use crate::protocol::{self, CommittedRows};
use crate::{Equation, Header, Proof, Provable, Rejection, Statement, generators};

fn random_elements(random: &mut Transcript, count: usize) -> Vec<Encoding> {
    let blinding = [generators::blinding()];
    (0..count).map(|_| multiply(&[random.challenge()], &blinding).compress().0).collect()
}

struct Simulator {
    challenges: Transcript,
    random: Transcript,
    messages: Vec<[u8; 32]>,
    /// Where the mask's commitment is in the messages. Its value follows it.
    mask_at: usize,
    z: Vec<Scalar>,
    generators: Vec<RistrettoPoint>,
    /// The product of the halving rounds' challenges, which is the mask's factor in the equation.
    growth: Scalar,
}

impl Simulator {
    fn draw(&mut self, count: usize) -> Vec<Scalar> {
        (0..count).map(|_| self.random.challenge()).collect()
    }

    fn fold(&mut self, challenge: Option<Scalar>) {
        let Some(c) = challenge else { return };
        self.z = self.z.chunks(2).map(|z| z[0] + c * z.get(1).unwrap_or(&ZERO)).collect();
        self.generators =
            self.generators.chunks(2).map(|pair| multiply(&[c, ONE][..pair.len()], pair)).collect();
        self.growth *= c;
    }

    /// z's even entries in the odd places, and its odd entries in the even places.
    fn crossed(&self) -> [Vec<Scalar>; 2] {
        let partner = |at: usize, parity| self.z.get(at ^ 1).filter(|_| at % 2 == parity).copied();
        [1, 0]
            .map(|parity| (0..self.z.len()).map(|at| partner(at, parity).unwrap_or(ZERO)).collect())
    }

    fn send(&mut self, scalars: Vec<Scalar>) -> Result<Vec<Scalar>, Infallible> {
        self.messages.extend(scalars.iter().copied().map(field::to_bytes));
        Ok(scalars)
    }
}

impl Channel for Simulator {
    type Error = Infallible;

    fn elements(&mut self, request: Elements, count: usize) -> Result<Vec<Encoding>, Infallible> {
        let elements = match request {
            Elements::Shared | Elements::Witness(_) | Elements::Pads => {
                random_elements(&mut self.random, count)
            }
            Elements::Mask { form, .. } => {
                self.z = self.draw(form.len());
                (self.generators, self.mask_at) =
                    (generators::vector(form.len()), self.messages.len());
                vec![[0; 32]]
            }
            Elements::Halves { challenge } => {
                self.fold(challenge);
                self.crossed().map(|z| multiply(&z, &self.generators).compress().0).into()
            }
        };
        self.messages.extend(&elements);
        Ok(elements)
    }

    fn masked(&mut self, _: Secrets, count: usize) -> Result<Vec<Scalar>, Infallible> {
        let values = self.draw(count);
        self.send(values)
    }

    fn clear(&mut self, request: Clear, count: usize) -> Result<Vec<Scalar>, Infallible> {
        let values = match request {
            Clear::Reveal(_) | Clear::Blinder { .. } => self.draw(count),
            Clear::MaskValue { .. } => vec![ZERO],
            Clear::CrossTerms { form } => self.crossed().map(|z| field::dot(&z, form)).into(),
            Clear::Folded { challenge } => {
                self.fold(challenge);
                self.z.clone()
            }
        };
        self.send(values)
    }

    fn begin(&mut self, _: Sum) -> Result<(), Infallible> {
        Ok(())
    }

    fn challenge(&mut self) -> Scalar {
        self.challenges.challenge()
    }
}

/// The verifier's channel, with its challenges programmed.
struct Replay {
    challenges: Transcript,
    messages: VecDeque<[u8; 32]>,
}

impl Replay {
    fn scalars(&mut self, count: usize) -> Result<Vec<Scalar>, Infallible> {
        Ok(self.messages.drain(..count).map(|word| field::from_bytes(&word).unwrap()).collect())
    }
}

impl Channel for Replay {
    type Error = Infallible;

    fn elements(&mut self, _: Elements, count: usize) -> Result<Vec<Encoding>, Infallible> {
        Ok(self.messages.drain(..count).collect())
    }

    fn masked(&mut self, _: Secrets, count: usize) -> Result<Vec<Scalar>, Infallible> {
        self.scalars(count)
    }

    fn clear(&mut self, _: Clear, count: usize) -> Result<Vec<Scalar>, Infallible> {
        self.scalars(count)
    }

    fn begin(&mut self, _: Sum) -> Result<(), Infallible> {
        Ok(())
    }

    fn challenge(&mut self) -> Scalar {
        self.challenges.challenge()
    }
}

fn simulate(segment: &Segment, rows: &mut CommittedRows, challenges: &Transcript) -> Vec<[u8; 32]> {
    let mut simulator = Simulator {
        challenges: challenges.clone(),
        random: challenges.fork(usize::MAX),
        messages: vec![],
        mask_at: 0,
        z: vec![],
        generators: vec![],
        growth: ONE,
    };
    let Ok(errors) = protocol::segment(segment, &mut simulator);
    // Whatever was committed before the segment, the weights too, is random elements.
    for (name, scalars) in &errors.tensors {
        rows.entry(*name).or_insert_with(|| random_elements(&mut simulator.random, scalars.len()));
    }
    let errors = errors.with_rows(|name| Some(&rows[&name]));
    let Simulator { mut messages, mask_at, growth, .. } = simulator;
    let errors = errors.scaled(-growth.inverse().unwrap());
    messages[mask_at + 1] = field::to_bytes(errors.residual);
    messages[mask_at] = errors.group_side().unwrap().compress().0;
    messages
}

fn replay(segment: &Segment, rows: &CommittedRows, mut channel: Replay) -> Equation {
    let Ok(equation) = protocol::segment(segment, &mut channel);
    assert!(channel.messages.is_empty());
    equation.with_rows(|name| Some(&rows[&name]))
}

#[test]
fn transcripts_made_without_weights_are_accepted_under_programmed_challenges() {
    let (chained, links) = chain();
    let [first, second] = links.map(|file| Proof::from_bytes(file).unwrap().header);
    let sampled = Proof::from_bytes(SAMPLED).unwrap().header;
    // Of hidden tokens it has only the commitments.
    let [prefix, hidden] = [PREFIX, HIDDEN].map(|file| Proof::from_bytes(file).unwrap().header);
    let cases = [
        (&commitment(), proof().header),
        (&commitment(), sampled),
        (&chained, first),
        (&chained, second),
        (&chained, prefix),
        (&chained, hidden),
    ];
    let (mut random, mut simulated) = (Transcript::new(b"simulator"), 0);
    for (commitment, Header { statement, layout, .. }) in cases {
        // The text is any text.
        let shift = u32::from(!statement.is_prefix());
        let tokens = statement.tokens.iter().map(|token| (token + shift) % 7).collect();
        let statement = Statement { tokens, ..statement }.published().into_owned();
        let whole = Passage { start: 0, len: 7, kept: 7, row_bits: 3 };
        let past = Passage::before(&[whole], statement.past_len());
        let outline = Outline::new(commitment, &statement, &layout, &past).unwrap();
        for plan in outline.plans() {
            for segment in (0..layout.segments.len()).filter_map(|index| plan.segment(index)) {
                random.absorb(b"next");
                let mut rows = CommittedRows::new();
                let messages = VecDeque::from(simulate(&segment, &mut rows, &random));
                let check = |challenges| {
                    replay(&segment, &rows, Replay { challenges, messages: messages.clone() })
                        .check()
                };
                assert_eq!(check(random.clone()), Ok(()));
                assert_eq!(check(Transcript::new(b"other")), Err(Rejection::Relations));
                simulated += 1;
            }
        }
    }
    assert_eq!(simulated, 10);
}
