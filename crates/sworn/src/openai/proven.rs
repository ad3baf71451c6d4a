//! All that an honest server's response follows from.

use sworn_text::reply::Reader;

use super::report::{Report, Texts};
use super::{Endpoint, RequestBody};
use crate::{Answer, Commitment, Guidance, Result};

pub(super) struct Proven<'a> {
    pub answer: &'a Answer,
    pub body: Option<&'a RequestBody>,
    pub report: Report,
    commitment: &'a Commitment,
    reader: Reader,
}

impl<'a> Proven<'a> {
    pub fn new(
        commitment: &'a Commitment,
        answer: &'a Answer,
        body: Option<&'a RequestBody>,
        choice: usize,
        endpoint: Endpoint,
    ) -> Result<Self> {
        commitment.check_tokenizer()?;
        let guidance =
            body.map_or_else(Guidance::default, |body| body.requests[0].guidance.clone());
        let chat = (endpoint != Endpoint::Completion).then(|| answer.prompt_ids());
        let reader = guidance.reader(commitment, chat)?;
        // Two texts can have the same ids, so the echo is of the prompt that was chosen.
        let extras = body.map(|body| body.extras(choice)).unwrap_or_default();
        Ok(Self {
            answer,
            body,
            report: Report::of(commitment, answer, &reader, &extras),
            commitment,
            reader,
        })
    }

    pub fn voids(&self, sent: &Texts) -> bool {
        self.report.voids(sent, self.commitment, self.answer, &self.reader)
    }
}
