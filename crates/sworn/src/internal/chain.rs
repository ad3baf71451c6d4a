//! Verifies the proofs that another continues, given in any order.
//!
//! A proof's id needs all of its file, and a file can be screened only once the proof before it is
//! verified. So each header is read first, and the chain is verified from its start.

use std::path::{Path, PathBuf};

use crate::proof::{Needed, START_BYTES, continued};
use crate::{Answer, Commitment, Error, Expected, Proof, ProofId, Rejection, Result, hidden};
use sworn_files::Source;

pub enum Link {
    File(PathBuf),
    Proof(Proof),
    /// It stands for its proof, and for all before that.
    Verified(Box<Answer>),
}

/// Proofs that have all been accepted.
pub struct Chain<'a> {
    commitment: &'a Commitment,
    answers: Vec<Answer>,
    /// The file that was given which is a hidden system prompt.
    pub prefix_file: Option<PathBuf>,
}

enum Unverified<'a> {
    File(&'a Path, Source<'a>),
    Proof(&'a Proof),
}

/// With the proof that it continues.
type Waiting<'a> = (Unverified<'a>, Option<Needed>);

impl<'a> Chain<'a> {
    pub fn verify(commitment: &'a Commitment, links: &[Link]) -> Result<Self> {
        let (mut chain, mut waiting) =
            (Self { commitment, answers: vec![], prefix_file: None }, Vec::new());
        for link in links {
            match link {
                Link::Verified(answer) => chain.answers.push((**answer).clone()),
                Link::Proof(proof) => {
                    let earlier = Needed::by(proof.as_bytes(), commitment);
                    waiting.push((Unverified::Proof(proof), earlier));
                }
                Link::File(path) => {
                    let mut source = Source::open(path)?;
                    let earlier = Needed::by(source.start(START_BYTES)?, commitment);
                    waiting.push((Unverified::File(path, source), earlier));
                }
            }
        }
        while let Some(ready) = waiting.iter().position(|(_, earlier)| chain.has(*earlier)) {
            let (link, earlier) = waiting.swap_remove(ready);
            let answer = match link {
                Unverified::Proof(proof) => chain.check_link(proof, earlier).map_err(blame(None)),
                Unverified::File(path, source) => {
                    let proof = Proof::read(source, commitment, &chain.answers);
                    let answer = proof.and_then(|proof| chain.check_link(&proof, earlier));
                    if answer.as_ref().is_ok_and(Answer::is_prefix) {
                        chain.prefix_file = Some(path.into());
                    }
                    answer.map_err(blame(Some(path)))
                }
            };
            chain.answers.push(answer?);
        }
        match missing(waiting)? {
            Some(needed) => Err(needed.missing(&chain.answers)),
            None => Ok(chain),
        }
    }

    /// As [`Proof::open_after`], after whichever link the proof names.
    pub fn open(&self, path: &Path) -> Result<Proof> {
        Proof::read(Source::open(path)?, self.commitment, &self.answers)
    }

    /// As [`crate::verify`], after whichever link the proof names.
    pub fn check(&self, proof: &Proof, expected: Expected) -> Result<Answer> {
        // A missing link comes first, as it does for a file.
        let named = continued(proof.as_bytes(), self.commitment, &self.answers)?;
        // Each prefix that was given is insisted on, whether or not the proof names it.
        let prefixes = || self.answers.iter().filter(|answer| answer.prefix_len() > 0);
        let after = named.or_else(|| prefixes().next()).cloned();
        let answer = crate::verify(self.commitment, proof, &Expected { after, ..expected })?;
        prefixes().try_for_each(|given| hidden::check_prefix(&answer.statement, Some(given)))?;
        Ok(answer)
    }

    fn check_link(&self, proof: &Proof, earlier: Option<Needed>) -> Result<Answer> {
        let after = earlier.and_then(|needed| needed.find(&self.answers)).cloned();
        crate::verify(self.commitment, proof, &Expected { after, ..Expected::default() })
    }

    fn has(&self, earlier: Option<Needed>) -> bool {
        earlier.is_none_or(|needed| needed.find(&self.answers).is_some())
    }
}

/// A proof that one of these continues, and that is none of them.
fn missing(waiting: Vec<Waiting>) -> Result<Option<Needed>> {
    let (links, needed): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
    let id_of = |link| match link {
        Unverified::Proof(proof) => Ok(proof.id()),
        Unverified::File(_, source) => {
            Ok(ProofId(sworn_verifier::ProofId(source.hash(Proof::MAX_BYTES)?)))
        }
    };
    let given = links.into_iter().map(id_of).collect::<Result<Vec<_>>>()?;
    Ok(needed.into_iter().flatten().find(|needed| !given.contains(&needed.id)))
}

/// Says that a rejection is of an earlier proof, and not of the last.
fn blame(path: Option<&Path>) -> impl FnOnce(Error) -> Error {
    let name = path
        .map_or("an earlier proof".into(), |path| format!("the earlier proof {}", path.display()));
    move |error| match error {
        Error::Rejected(cause) => Rejection::Invalid(format!("{name}: {cause}").into()).into(),
        other => other,
    }
}
