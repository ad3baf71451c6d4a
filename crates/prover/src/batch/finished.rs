//! The caches of finished texts, which a chat's next turn goes on from.
//!
//! A text that is found starts sooner, and that shows. So only its own *party* finds it.

use std::collections::VecDeque;

use super::pages::Pages;

const MOST_TEXTS: usize = 1024;

/// By default a text finds nothing and leaves nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parties {
    /// The party whose finished texts it may go on from.
    pub finds: Option<u128>,
    /// The party that may go on from it.
    pub leaves: Option<u128>,
}

struct Text {
    party: u128,
    /// Those whose rows the stores have.
    tokens: Vec<u32>,
    slots: Vec<u32>,
}

/// The oldest come first.
#[derive(Default)]
pub(super) struct Finished(VecDeque<Text>);

impl Finished {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keep(&mut self, pages: &mut Pages, party: u128, tokens: &[u32], slots: Vec<u32>) {
        self.0.push_back(Text { party, tokens: tokens.into(), slots });
        if self.0.len() > MOST_TEXTS {
            self.free_oldest(pages);
        }
    }

    /// False if there is none.
    pub fn free_oldest(&mut self, pages: &mut Pages) -> bool {
        self.0.pop_front().map(|oldest| pages.free(&oldest.slots)).is_some()
    }

    /// The longest start of these tokens that the party has left, and its slots. A text is taken only
    /// for half of it or more, since its own next turn then finds nothing.
    pub fn take(
        &mut self,
        pages: &mut Pages,
        party: u128,
        tokens: &[u32],
    ) -> Option<(usize, Vec<u32>)> {
        let shared = |(place, text): (usize, &Text)| {
            let len = text.tokens.iter().zip(tokens).take_while(|(own, new)| own == new).count();
            (2 * len >= text.tokens.len()).then_some((len, place))
        };
        let own = self.0.iter().enumerate().filter(|(_, text)| text.party == party);
        let (len, place) = own.filter_map(shared).max()?;
        let mut slots = self.0.remove(place)?.slots;
        pages.free(&slots.split_off(Pages::whole(len)));
        Some((len, slots))
    }
}
