//! Statements that one proof establishes, for one reader.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sworn_program::{Decoding, Packing, Rule, Sampling, Score, Version};

use super::{Instance, Kind, Provable, require};
use crate::{Commitment, Rejection, Statement};

/// Where a pack's texts stand in a certificate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// The same in each pack of one list of requests.
    pub list: [u8; 32],
    /// How many requests that list has.
    pub count: usize,
    /// For each text, its place in the list.
    pub places: Vec<usize>,
}

type Stored = (Listing, Vec<Statement>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Pack {
    listing: Listing,
    texts: Vec<Statement>,
    /// These three follow from the texts.
    tokens: Vec<u32>,
    scores: Vec<Score>,
    packing: Packing,
}

impl Pack {
    pub fn new(listing: Listing, texts: Vec<Statement>) -> Self {
        let tokens = texts.iter().flat_map(|text| &text.tokens).copied().collect();
        let scores = texts.iter().flat_map(|text| &text.scores).copied().collect();
        let packing = Packing::new(texts.iter().map(Statement::lengths));
        Self { listing, texts, tokens, scores, packing }
    }

    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    pub fn texts(&self) -> &[Statement] {
        &self.texts
    }

    /// Texts can share a pack if they have one and the same. It is all that their head's circuit
    /// depends on.
    pub fn class_of(commitment: &Commitment, text: &Statement) -> Option<(Decoding, bool)> {
        let Rule { decoding, constraint: None, span: None, prefix: None, is_scored, .. } =
            text.rule()
        else {
            return None;
        };
        match decoding {
            Decoding::Greedy => Some((decoding, is_scored)),
            Decoding::Sample(_) if commitment.program().version() == Version::One => None,
            Decoding::Sample(own) => {
                Some((Decoding::Sample(Sampling { seed: 0, ..own }), is_scored))
            }
        }
    }
}

impl PartialEq for Pack {
    fn eq(&self, other: &Self) -> bool {
        self.listing == other.listing && self.texts == other.texts
    }
}

impl From<Stored> for Pack {
    fn from((listing, texts): Stored) -> Self {
        Self::new(listing, texts)
    }
}

impl From<Pack> for Stored {
    fn from(pack: Pack) -> Self {
        (pack.listing, pack.texts)
    }
}

impl Provable for Pack {
    const KIND: Kind = Kind { name: "pack", magic: *b"SWORNPAK" };

    /// Format 1 has none, and [`verify_pack`](crate::verify_pack) refuses it.
    type Version1 = Self;

    fn check(&self, commitment: &Commitment) -> Result<(), Rejection> {
        self.check_sizes(commitment)?;
        self.texts.iter().try_for_each(|text| text.check(commitment))
    }

    fn check_sizes(&self, commitment: &Commitment) -> Result<(), Rejection> {
        let is_listed = !self.texts.is_empty() && self.listing.places.len() == self.texts.len();
        require(is_listed, "a pack has no text, or not one place for each")?;
        let Listing { count, places, .. } = &self.listing;
        let is_in_list = u32::try_from(*count).is_ok() && places.iter().all(|place| place < count);
        require(is_in_list, "a pack has a place outside its list, or a list of 2^32 requests")?;
        for text in &self.texts {
            text.check_sizes(commitment)?;
            require(text.past.is_none() && !text.is_prefix(), "a pack has a past or a prefix")?;
        }
        let class = Self::class_of(commitment, &self.texts[0]);
        let is_alike = |text| class.is_some() && Self::class_of(commitment, text) == class;
        require(self.texts[1..].iter().all(is_alike), "a pack's texts do not have one rule")?;
        // The loader has bounded each tensor's size for so many rows.
        let fits = self.packing.lengths().rows <= commitment.program().graph().context;
        require(fits, "a pack has more rows than the context")
    }

    fn instance(&self) -> Instance<'_> {
        let Self { texts, tokens, scores, packing, .. } = self;
        if let [only] = &texts[..] {
            return only.instance();
        }
        let rule = Rule { packing: Some(packing), ..texts[0].rule() };
        Instance { scores, texts, ..Instance::new(tokens, packing.lengths(), rule) }
    }

    fn published(&self) -> Cow<'_, Self> {
        let texts = self.texts.iter().map(|text| text.published().into_owned());
        Cow::Owned(Self::new(self.listing.clone(), texts.collect()))
    }
}
