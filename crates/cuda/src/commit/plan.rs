//! Cuts windows into batches that fit the scratch memory, and a batch into equal work for each warp.

use std::ops::Range;

use super::windows::Window;
use crate::runtime::constant;

const SHARE_BITS: u32 = constant!("commit/window.cuh", SHARE_BITS) as u32;

/// The twin of `Window` in `commit/window.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlacedWindow {
    tile: u32,
    shift: u32,
    bits: u32,
    buckets: u32,
    offset: u32,
}

/// The twin of `Share` in `commit/window.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Share {
    pub window: u32,
    from: u32,
    to: u32,
}

#[derive(Default)]
pub struct Plan {
    pub windows: Vec<PlacedWindow>,
    /// Of the windows.
    pub batches: Vec<Range<usize>>,
    /// In the windows' order.
    pub shares: Vec<Share>,
    /// For each warp of each batch, and then the end.
    pub first_shares: Vec<u32>,
    /// What the largest batch takes.
    pub scratch_words: usize,
}

impl Plan {
    /// A batch has at least one window, even if that passes `most_words`.
    pub fn new(windows: &[Window], most_words: usize, warps: usize) -> Self {
        let mut plan = Self::default();
        let mut words_left: usize = windows.iter().map(Window::words).sum();
        while words_left > 0 {
            // A short last batch would be mostly the ends of shares.
            let wanted = words_left.div_ceil(words_left.div_ceil(most_words.max(1)));
            let (first, mut words) = (plan.windows.len(), 0);
            for window @ &Window { tile, shift, bits, buckets, .. } in &windows[first..] {
                if words >= wanted || words > 0 && words + window.words() > most_words {
                    break;
                }
                let offset = u32::try_from(words).expect("scratch memory is under 16 GiB");
                plan.windows.push(PlacedWindow { tile, shift, bits, buckets, offset });
                words += window.words();
            }
            plan.share_out(first, &windows[first..plan.windows.len()], warps);
            plan.batches.push(first..plan.windows.len());
            plan.scratch_words = plan.scratch_words.max(words);
            words_left -= words;
        }
        plan.first_shares.push(plan.shares.len() as u32);
        plan
    }

    /// Lays the windows' costs end to end, and gives each warp an equal stretch.
    fn share_out(&mut self, first: usize, batch: &[Window], warps: usize) {
        let total: u64 = batch.iter().map(|window| u64::from(window.cost())).sum();
        let (mut at, mut start, mut from) = (0, 0, 0);
        for warp in 1..=warps as u64 {
            self.first_shares.push(self.shares.len() as u32);
            let end = total * warp / warps as u64;
            while let Some(window) = batch.get(at) {
                let cost = u64::from(window.cost());
                let to = (((end - start).min(cost) << SHARE_BITS) / cost) as u32;
                if to > from {
                    self.shares.push(Share { window: (first + at) as u32, from, to });
                }
                from = to;
                if end < start + cost {
                    break;
                }
                (at, start, from) = (at + 1, start + cost, 0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_fit_and_their_shares_cover_each_window_once() {
        let window = |tile: u32| Window {
            tile,
            shift: 0,
            bits: 12,
            buckets: 2048,
            terms: 1 + tile.pow(3) % 100_000,
        };
        let windows: Vec<_> = (0..200).map(window).collect();
        for (most_words, warps) in [(110_000, 1584), (1 << 20, 7), (1 << 28, 1584)] {
            let plan = Plan::new(&windows, most_words, warps);
            assert!(plan.scratch_words <= most_words);
            assert_eq!(plan.first_shares.len(), plan.batches.len() * warps + 1);
            for (batch, firsts) in plan.batches.iter().zip(plan.first_shares.chunks(warps)) {
                assert_eq!(plan.shares[firsts[0] as usize].window as usize, batch.start);
            }
            let mut reached = 0;
            for Share { window, from, to } in plan.shares {
                assert_eq!((window << SHARE_BITS) + from, reached);
                reached += to - from;
            }
            assert_eq!(reached, 200 << SHARE_BITS);
        }
    }
}
