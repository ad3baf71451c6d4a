//! Which of a stored matrix's rows a weight takes, and in what order.

use std::ops::Range;

/// `len` rows, in runs of `run` that start `stride` apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    /// How many the checkpoint holds.
    pub stored: usize,
    pub len: usize,
    first: usize,
    run: usize,
    stride: usize,
    pub pairing: Option<Pairing>,
}

/// RoPE pairs a head's channel c with c + `turned`/2 and leaves those past `turned` alone, but the
/// program pairs c with c + `channels`/2. So each half of a head gets half of each sort.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pairing {
    pub channels: usize,
    pub turned: usize,
    /// What the rows of the channels that turn are multiplied by.
    pub turned_scale: f64,
    /// Whether the checkpoint pairs channel 2c with 2c + 1.
    pub is_interleaved: bool,
}

impl Rows {
    pub fn within(used: Range<usize>, stored: usize) -> Self {
        let (first, len) = (used.start, used.len());
        Self { stored, len, first, run: len, stride: len, pairing: None }
    }

    /// One of several modules of `len` rows each, which take turns in `runs` runs each.
    pub fn fused(len: usize, (module, modules): (usize, usize), runs: usize) -> Self {
        let run = len / runs;
        let (first, stride) = (module * run, modules * run);
        Self { stored: modules * len, len, first, run, stride, pairing: None }
    }

    /// A run of the stored rows in each of their periods.
    pub fn periodic(len: usize, run: Range<usize>, period: usize) -> Self {
        let (first, run) = (run.start, run.len());
        Self { stored: len / run * period, len, first, run, stride: period, pairing: None }
    }

    /// Where a row is stored.
    pub fn place(&self, row: usize) -> usize {
        let row = self.pairing.map_or(row, |pairing| pairing.place(row));
        self.first + row / self.run * self.stride + row % self.run
    }

    /// What a row is multiplied by.
    pub fn scale(&self, row: usize) -> f64 {
        let turns = |own: &Pairing| row % (own.channels / 2) < own.turned / 2;
        self.pairing.filter(turns).map_or(1.0, |own| own.turned_scale)
    }
}

impl Pairing {
    pub fn place(self, row: usize) -> usize {
        let (channel, pairs, turning) = (row % self.channels, self.channels / 2, self.turned / 2);
        let (half, pair) = (channel / pairs, channel % pairs);
        let stored = if pair < turning && self.is_interleaved {
            2 * pair + half
        } else if pair < turning {
            half * turning + pair
        } else {
            self.turned + half * (pairs - turning) + (pair - turning)
        };
        row - channel + stored
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(rows: Rows) -> Vec<usize> {
        (0..rows.len).map(|row| rows.place(row)).collect()
    }

    #[test]
    fn fused_modules_are_stored_whole_or_head_by_head() {
        assert_eq!(places(Rows::fused(4, (1, 3), 1)), [4, 5, 6, 7]);
        assert_eq!(places(Rows::fused(4, (1, 3), 2)), [2, 3, 8, 9]);
    }

    #[test]
    fn channels_that_turn_together_end_up_half_a_head_apart() {
        let paired = |turned| {
            places(Rows {
                pairing: Some(Pairing {
                    channels: 6,
                    turned,
                    turned_scale: 1.0,
                    is_interleaved: false,
                }),
                ..Rows::within(0..12, 12)
            })
        };
        assert_eq!(paired(2), [0, 2, 3, 1, 4, 5, 6, 8, 9, 7, 10, 11]);
        assert_eq!(paired(6), Vec::from_iter(0..12));
    }
}
