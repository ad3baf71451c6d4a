//! A certificate: packs whose texts answer each request of one or more lists exactly once.

use std::collections::BTreeMap;

use crate::format::{Kind, Listing, require};
use crate::{Pack, Rejection, Statement};

/// After the magic and the version, each pack has its length in front, as a `u64`.
pub const KIND: Kind = Kind { name: "certificate", magic: *b"SWORNCRT" };

/// The texts of a certificate's verified packs so far.
#[derive(Default)]
pub struct Tally {
    /// Those of the lists that are whole, in order.
    whole: Vec<Statement>,
    /// The list that lacks some, and its length.
    open: Option<([u8; 32], usize)>,
    answered: BTreeMap<usize, Statement>,
}

impl Tally {
    /// After a rejection it is as it was.
    pub fn add(&mut self, pack: Pack) -> Result<(), Rejection> {
        let (Listing { list, count, places }, texts) = pack.into();
        let is_of_list = self.open.is_none_or(|open| open == (list, count));
        require(is_of_list, "a pack is of another list of requests, before the last is whole")?;
        let is_new = |place: &usize| *place < count && !self.answered.contains_key(place);
        let is_once = places.is_sorted_by(|a, b| a < b) && places.iter().all(is_new);
        require(is_once, "a request is answered twice, or is not in its list")?;
        self.answered.extend(places.into_iter().zip(texts));
        self.open = (self.answered.len() < count).then_some((list, count));
        if self.open.is_none() {
            self.whole.extend(std::mem::take(&mut self.answered).into_values());
        }
        Ok(())
    }

    /// How many requests the whole lists have.
    pub fn settled(&self) -> usize {
        self.whole.len()
    }

    /// Whether the request at this place among all lists has its answer.
    pub fn has(&self, place: usize) -> bool {
        place.checked_sub(self.settled()).is_none_or(|own| self.answered.contains_key(&own))
    }

    pub fn finish(self) -> Result<Vec<Statement>, Rejection> {
        let is_whole = self.open.is_none() && !self.whole.is_empty();
        require(is_whole, "the certificate lacks an answer").map(|()| self.whole)
    }
}
