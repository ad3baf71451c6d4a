//! Reads a tensor's entries, whatever their storage, into a wider type.

use sworn_backend::Weight;

use super::{Buffer, Integer, Integers, Run};
use crate::Cpu;
use crate::simd::Isa;

#[derive(Clone, Copy)]
pub enum Entries<'a> {
    I16(&'a [i16]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    I128(&'a [i128]),
    Scaled { values: &'a [i16], multipliers: &'a [i32], row_len: usize },
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub entries: Entries<'a>,
    isa: Isa,
}

impl Cpu {
    pub(crate) fn view<'a>(&self, tensor: &'a Integers) -> View<'a> {
        View::new(self.isa, tensor)
    }
}

impl<'a> View<'a> {
    pub fn new(isa: Isa, tensor: &'a Integers) -> Self {
        let entries = match &*tensor.buffer {
            Buffer::I16(values) => Entries::I16(values),
            Buffer::I32(values) => Entries::I32(values),
            Buffer::I64(values) => Entries::I64(values),
            Buffer::I128(values) => Entries::I128(values),
            Buffer::Weight(Weight::Wide { values }) => Entries::I64(bytemuck::cast_slice(values)),
            Buffer::Weight(Weight::Scaled { values, multipliers }) => {
                let (values, multipliers) =
                    (bytemuck::cast_slice(values), bytemuck::cast_slice(multipliers));
                Entries::Scaled { values, multipliers, row_len: values.len() / multipliers.len() }
            }
        };
        Self { entries, isa }
    }

    /// The low bits of the entries from `offset` on.
    pub fn read<T: Integer>(&self, offset: usize, out: &mut [T]) {
        self.isa.for_integers::<T>().vectorised(
            #[inline(always)]
            || match self.entries {
                Entries::I16(values) => convert(&values[offset..], out),
                Entries::I32(values) => convert(&values[offset..], out),
                Entries::I64(values) => convert(&values[offset..], out),
                Entries::I128(values) => convert(&values[offset..], out),
                Entries::Scaled { values, multipliers, row_len } => {
                    let (mut row, mut at, mut rest) = (offset / row_len, offset, out);
                    while !rest.is_empty() {
                        let (own, multiplier);
                        let len = rest.len().min((row + 1) * row_len - at);
                        ((own, rest), multiplier) = (rest.split_at_mut(len), multipliers[row]);
                        for (out, value) in own.iter_mut().zip(&values[at..]) {
                            *out = T::wrap(i32::from(*value).wrapping_mul(multiplier));
                        }
                        (row, at) = (row + 1, at + len);
                    }
                }
            },
        )
    }

    pub fn read_strided<T: Integer>(&self, offset: usize, stride: usize, out: &mut [T]) {
        match stride {
            0 => out.fill(T::wrap(self.get(offset))),
            1 => self.read(offset, out),
            _ => {
                for (at, out) in out.iter_mut().enumerate() {
                    *out = T::wrap(self.get(offset + at * stride));
                }
            }
        }
    }

    /// Reads each run into its place, and zeros into the gaps.
    pub fn read_runs<T: Integer>(&self, runs: impl IntoIterator<Item = Run>, out: &mut [T]) {
        let mut end = 0;
        for Run { at, offset, stride, len } in runs {
            if end < at {
                out[end..at].fill(T::default());
            }
            end = at + len;
            self.read_strided(offset, stride, &mut out[at..end]);
        }
        if end < out.len() {
            out[end..].fill(T::default());
        }
    }

    /// Where some entries are stored, or nothing if they do not all exist.
    #[inline]
    pub fn bytes(&self, offset: usize, len: usize) -> &'a [u8] {
        fn part<T: Integer>(values: &[T], offset: usize, len: usize) -> &[u8] {
            bytemuck::cast_slice(values.get(offset..offset + len).unwrap_or_default())
        }
        match self.entries {
            Entries::I16(values) | Entries::Scaled { values, .. } => part(values, offset, len),
            Entries::I32(values) => part(values, offset, len),
            Entries::I64(values) => part(values, offset, len),
            Entries::I128(values) => part(values, offset, len),
        }
    }

    #[inline]
    pub fn get(&self, offset: usize) -> i128 {
        match self.entries {
            Entries::I16(values) => values[offset].into(),
            Entries::I32(values) => values[offset].into(),
            Entries::I64(values) => values[offset].into(),
            Entries::I128(values) => values[offset],
            Entries::Scaled { values, multipliers, row_len } => {
                i32::from(values[offset]).wrapping_mul(multipliers[offset / row_len]).into()
            }
        }
    }
}

#[inline(always)]
fn convert<S: Integer, T: Integer>(values: &[S], out: &mut [T]) {
    let len = out.len();
    out.iter_mut().zip(&values[..len]).for_each(|(out, value)| *out = T::wrap(*value));
}
