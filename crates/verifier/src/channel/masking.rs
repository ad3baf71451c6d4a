//! Zero knowledge: every field message is masked by a pad that was committed before it.
//!
//! The verifier's checks then become linear relations between the pads. They are collected here,
//! and joined by a challenge into the one relation that the final argument proves.

use sworn_math::field::{self, ZERO};
use sworn_math::{Encoding, Scalar};

use super::{Channel, Clear, Elements, Hidden, Secrets, products};

pub(crate) struct Masking<'c, C> {
    pub channel: &'c mut C,
    block_len: usize,
    blocks: Vec<Encoding>,
    pads_used: usize,
    zeros: Vec<Hidden>,
    /// x, y and what was sent as x·y.
    products: Vec<[Hidden; 3]>,
}

/// Says that the value given to [`Masking::finish`] is `constant` + ⟨`factors`, pads⟩. That holds
/// only if every check did.
pub(crate) struct PadRelation {
    pub blocks: Vec<Encoding>,
    pub factors: Vec<Scalar>,
    pub constant: Scalar,
}

impl<'c, C: Channel> Masking<'c, C> {
    pub fn new(channel: &'c mut C, block_len: usize) -> Self {
        Self { channel, block_len, blocks: vec![], pads_used: 0, zeros: vec![], products: vec![] }
    }

    pub fn challenge(&mut self) -> Scalar {
        self.channel.challenge()
    }

    pub fn receive<const N: usize>(&mut self, request: Secrets) -> Result<[Hidden; N], C::Error> {
        Ok(self.receive_many(request, N)?.try_into().expect("a channel gives what it is asked"))
    }

    fn receive_many(&mut self, request: Secrets, count: usize) -> Result<Vec<Hidden>, C::Error> {
        let first_pad = self.pads_used;
        self.pads_used += count;
        while self.blocks.len() * self.block_len < self.pads_used {
            self.blocks.extend(self.channel.elements(Elements::Pads, 1)?);
        }
        let masked = self.channel.masked(request, count)?;
        Ok(masked
            .into_iter()
            .zip(first_pad..)
            .map(|(masked, pad)| Hidden::unmask(masked, pad))
            .collect())
    }

    pub fn assert_zero(&mut self, value: Hidden) {
        self.zeros.push(value);
    }

    pub fn assert_product(&mut self, x: Hidden, y: Hidden, product: Hidden) {
        self.products.push([x, y, product]);
    }

    pub fn multiply(&mut self, x: Hidden, y: Hidden) -> Result<Hidden, C::Error> {
        let [product] = self.receive(Secrets::Product(&x, &y))?;
        self.assert_product(x, y, product.clone());
        Ok(product)
    }

    pub fn finish(mut self, value: Hidden) -> Result<(&'c mut C, PadRelation), C::Error> {
        for batch in std::mem::take(&mut self.products).chunks(products::BATCH) {
            self.check_products(batch)?;
        }
        let powers = field::powers(self.challenge()).skip(1);
        let joined =
            value + self.zeros.iter().zip(powers).map(|(zero, by)| zero * by).sum::<Hidden>();
        let mut factors = vec![ZERO; self.blocks.len() * self.block_len];
        joined.pads.into_iter().for_each(|(pad, factor)| factors[pad] += factor);
        Ok((self.channel, PadRelation { blocks: self.blocks, factors, constant: joined.constant }))
    }

    /// Turns products into linear checks, as [`products`] explains.
    fn check_products(&mut self, batch: &[[Hidden; 3]]) -> Result<(), C::Error> {
        let sent = self.receive_many(Secrets::ProductPolynomial(batch), batch.len() + 3)?;
        let at = self.challenge();
        let [x, y, product] = products::evaluate(batch, &sent, at);
        let factors = [x, y];
        let revealed = self.channel.clear(Clear::Reveal(&factors), 2)?;
        self.assert_zero(product - revealed[0] * revealed[1]);
        for (factor, revealed) in factors.into_iter().zip(revealed) {
            self.assert_zero(factor - revealed);
        }
        Ok(())
    }
}
