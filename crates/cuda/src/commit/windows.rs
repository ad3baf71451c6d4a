//! Chooses a tile's windows from the widths of its entries.
//!
//! Costs are counted in mixed additions.

use std::ops::RangeInclusive;

use super::tiles::Tile;
use crate::runtime::constant;

/// The widest has as many buckets as any device's shared memory can count.
pub const WINDOW_BITS: RangeInclusive<u32> = 8..=15;
/// A full addition, and the handing in of a copy.
const BUCKET_COST: u32 = constant!("commit/window.cuh", BUCKET_COST) as u32;
/// What a warp's lanes do at the end of their share of a window.
const SHARE_COST: u32 = 32 * 40;
/// Sorting so many positions takes as long as one addition.
const SORTED_AN_ADDITION: u32 = 12;

/// The twin of `Widths` in `commit/sort.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Widths {
    greatest_size: u32,
    wider: [u32; 32],
}

/// One digit of each entry of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub tile: u32,
    pub shift: u32,
    pub bits: u32,
    /// No digit is further from zero.
    pub buckets: u32,
    /// No more digits are other than zero.
    pub terms: u32,
}

impl Window {
    /// Without the sort.
    pub fn cost(&self) -> u32 {
        self.terms + self.buckets * BUCKET_COST + SHARE_COST
    }

    /// Of scratch memory.
    pub fn words(&self) -> usize {
        (self.buckets + 1 + self.terms) as usize
    }
}

impl Widths {
    /// Those that some entry reaches. An entry of `shift` bits or fewer has no digit from there up.
    pub fn windows(&self, tile: Tile, bits: u32) -> impl Iterator<Item = Window> {
        let window = move |shift: u32| Window {
            tile: tile.number,
            shift,
            bits,
            buckets: ((self.greatest_size >> shift) + 1).min(1 << (bits - 1)),
            terms: self.wider[shift as usize],
        };
        (0..32).step_by(bits as usize).map(window).take_while(|window| window.terms > 0)
    }

    /// The width of the cheapest windows, unless digits of `table_bits` from the table of multiples
    /// cost less, or an entry has over 32 bits.
    pub fn best_window_bits(&self, tile: Tile, table_bits: usize) -> Option<u32> {
        if self.greatest_size >> 31 != 0 {
            return None;
        }
        let sorting = (1 << tile.tile_bits) / SORTED_AN_ADDITION;
        let cost = |bits| self.windows(tile, bits).map(|window| window.cost() + sorting).sum();
        let (least, bits): (u32, _) = WINDOW_BITS.map(|bits| (cost(bits), bits)).min()?;
        (least <= self.wider.iter().step_by(table_bits).sum()).then_some(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shifts and buckets for a tile of 2^17 that has these entries again and again.
    fn chosen(entries: impl Iterator<Item = i64> + Clone) -> Option<Vec<(u32, u32)>> {
        let mut widths = Widths { greatest_size: 0, wider: [0; 32] };
        for entry in entries.cycle().take(1 << 17).filter(|entry| *entry != 0) {
            let size = u32::try_from(entry.max(!entry)).unwrap_or(u32::MAX);
            widths.greatest_size = widths.greatest_size.max(size);
            let width = 33 - size.leading_zeros() as usize;
            widths.wider.iter_mut().take(width).for_each(|count| *count += 1);
        }
        let tile = Tile { number: 0, tile_bits: 17, signed_bits: 64, entries: 1 << 17 };
        let windows = widths.windows(tile, widths.best_window_bits(tile, 9)?);
        Some(windows.map(|window| (window.shift, window.buckets)).collect())
    }

    #[test]
    fn windows_follow_the_real_widths() {
        assert_eq!(chosen(0..1), Some(vec![]));
        assert_eq!(chosen(0..1 << 14), Some(vec![(0, 1 << 14)]));
        assert_eq!(chosen((0..1 << 24).rev().step_by(999)), Some(vec![(0, 4096), (13, 2048)]));
        let one_outlier = (-2048..2048).chain([1 << 20]);
        assert_eq!(chosen(one_outlier), Some(vec![(0, 2048), (12, 257)]));
    }

    #[test]
    fn narrow_and_very_wide_entries_take_the_table() {
        assert_eq!(chosen(-256..256), None);
        assert_eq!(chosen((0..1 << 14).chain([1 << 31])), None);
    }
}
