//! Many answers in one file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use sworn_files::{FIRST_STEP_BYTES, unreadable};
use sworn_verifier::certificate::{KIND, Tally};
use sworn_verifier::{FormatError, Statement, Version, screen, verify_pack};

use crate::difference::unexpected;
use crate::{Answer, Commitment, Error, Proof, Request, Result};

/// The answers of a certificate that has been verified whole.
#[derive(Clone)]
pub struct Certificate {
    commitment: Commitment,
    answers: Vec<Answer>,
    /// The place of the first answer to each request, by its digest.
    places: HashMap<[u8; 32], usize>,
}

debug_by_name!(Certificate);

impl Certificate {
    /// Verifies every proof in the file, and that none is missing, or else gives
    /// [`Error::Rejected`]. It holds one pack of proofs in memory at a time.
    pub fn verify(commitment: &Commitment, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(commitment, Packs::new(File::open(path).map_err(unreadable(path))?, path)?)
    }

    /// The same for a file's contents.
    pub fn verify_bytes(commitment: &Commitment, bytes: &[u8]) -> Result<Self> {
        Self::read(commitment, Packs::new(bytes, Path::new("the certificate"))?)
    }

    fn read(commitment: &Commitment, mut packs: Packs<impl Read>) -> Result<Self> {
        let mut tally = Tally::default();
        while let Some(pack) = packs.next(commitment)? {
            verify_pack(commitment.inner(), &pack)
                .and_then(|pack| tally.add(pack))
                .map_err(Error::invalid)?;
        }
        Self::new(commitment, tally)
    }

    pub(crate) fn new(commitment: &Commitment, tally: Tally) -> Result<Self> {
        let texts = tally.finish().map_err(Error::invalid)?;
        let places =
            texts.iter().map(Statement::request_digest).zip(0..texts.len()).rev().collect();
        let answers = texts.into_iter().map(|text| Answer::new(commitment, text));
        Ok(Self {
            commitment: commitment.clone(),
            answers: answers.collect::<Result<_>>()?,
            places,
        })
    }

    /// In the order of their requests. A constraint can force any text, so if one of them has any,
    /// this gives [`Error::Rejected`]: check it against its request.
    pub fn answers(&self) -> Result<&[Answer]> {
        let Some(index) = self.answers.iter().position(Answer::is_constrained) else {
            return Ok(&self.answers);
        };
        let number = index + 1;
        Err(unexpected(
            "constraint",
            format_args!("answer {number} has one, and no request was given"),
        ))
    }

    /// The answer to just this request, wherever it stands, or else [`Error::Rejected`].
    pub fn answer_to(&self, request: &Request) -> Result<Answer> {
        let asked = request.statement(&self.commitment)?;
        let place = self.places.get(&asked.request_digest());
        let place =
            place.ok_or_else(|| unexpected("request", "the certificate has no answer to it"))?;
        self.opened(*place, asked)
    }

    /// The answers, if they are to just these requests in this order, or else [`Error::Rejected`].
    pub fn answers_to(&self, requests: &[Request]) -> Result<Vec<Answer>> {
        let (has, wanted) = (self.answers.len(), requests.len());
        if has != wanted {
            return Err(unexpected("number of answers", format_args!("it is {has}, not {wanted}")));
        }
        let answer = |(index, request): (usize, &Request)| {
            let asked = request.statement(&self.commitment).map_err(|it| it.in_request(index))?;
            if asked.request_digest() != self.answers[index].statement.request_digest() {
                let number = index + 1;
                return Err(unexpected("request", format_args!("answer {number} is to another")));
            }
            self.opened(index, asked)
        };
        requests.iter().enumerate().map(answer).collect()
    }

    /// The answer with the prompt of its request, which it may hide.
    fn opened(&self, place: usize, mut asked: Statement) -> Result<Answer> {
        let proven = &self.answers[place].statement;
        asked.tokens.extend(proven.completion());
        Answer::new(&self.commitment, Statement { scores: proven.scores.clone(), ..asked })
    }
}

/// Reads a certificate's packs in turn, each no further than a little past its first bad section.
pub(crate) struct Packs<'a, R> {
    file: BufReader<R>,
    path: &'a Path,
}

impl<'a, R: Read> Packs<'a, R> {
    pub fn new(file: R, path: &'a Path) -> Result<Self> {
        let (mut packs, mut start) = (Self { file: BufReader::new(file), path }, Vec::new());
        packs.fill(&mut start, KIND.start().len() as u64)?;
        match KIND.open(&start).map_err(Error::invalid)? {
            (Version::One, _) => Err(Error::invalid(FormatError::Malformed { part: "version" })),
            _ => Ok(packs),
        }
    }

    pub fn next(&mut self, commitment: &Commitment) -> Result<Option<Vec<u8>>> {
        let (mut len, mut pack, mut step) = (Vec::new(), Vec::new(), FIRST_STEP_BYTES);
        self.fill(&mut len, size_of::<u64>() as u64)?;
        if len.is_empty() {
            return Ok(None);
        }
        let cut_short = || Error::invalid(FormatError::Truncated);
        let (size, limit) =
            (u64::from_le_bytes(len.try_into().map_err(|_| cut_short())?), Proof::MAX_BYTES);
        if size > limit {
            return Err(Error::invalid(FormatError::TooLarge { part: "pack", size, limit }));
        }
        while self.fill(&mut pack, step.min(size))? {
            if step >= size {
                return Ok(Some(pack));
            }
            screen::pack(commitment.inner(), &pack).map_err(Error::invalid)?;
            step *= 2;
        }
        Err(cut_short())
    }

    /// Whether the file had enough to make so many bytes.
    fn fill(&mut self, bytes: &mut Vec<u8>, len: u64) -> Result<bool> {
        let mut rest = (&mut self.file).take(len - bytes.len() as u64);
        rest.read_to_end(bytes).map_err(unreadable(self.path))?;
        Ok(bytes.len() as u64 == len)
    }
}
