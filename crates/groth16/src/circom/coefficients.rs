//! A key's list of coefficients, which are the entries of its matrices.

use super::container::Reader;
use crate::encoding::{self, element_bytes};
use crate::error::{ensure, malformed};
use crate::source::PART_BYTES;
use crate::{Matrices, Prime, Result, Source};

/// Most of a circuit's factors are a few values, such as ±1 and powers of two. One that is among so
/// many recent ones is not stored again.
const RECENT_FACTORS: usize = 1 << 12;

pub fn read<F: Prime>(
    file: &dyn Source,
    section: &[u8],
    constraints: u32,
    signals: u32,
) -> Result<Matrices<F>> {
    let (mut reader, size) = (Reader(section), 12 + element_bytes::<F>());
    let count = reader.u32()?;
    ensure!(
        reader.0.len() as u64 == u64::from(count) * size as u64,
        "section 4 does not hold the {count} coefficients that it claims; the file is damaged"
    );
    let mut starts = vec![0; 2 * constraints as usize + 1];
    let (mut entries, mut factors) = (Vec::with_capacity(count as usize), Vec::new());
    let mut recent = vec![0; RECENT_FACTORS];
    for part in reader.0.chunks(PART_BYTES / size * size) {
        for record in part.chunks_exact(size) {
            let (indices, value) = record.split_at(12);
            let [matrix, constraint, signal] =
                [0, 1, 2].map(|at| u32::from_le_bytes(indices.as_chunks().0[at]));
            let is_inside = matrix < 2 && constraint < constraints && signal < signals;
            let Some(words) = encoding::integer::<F>(value).filter(|_| is_inside) else {
                let at = entries.len();
                return Err(malformed!("coefficient {at} is out of range; the file is damaged"));
            };
            let factor = &mut recent[words.as_ref()[0] as usize % RECENT_FACTORS];
            if factors.get(*factor as usize) != Some(&F::from_montgomery(words)) {
                *factor = factors.len() as u32;
                factors.push(F::from_montgomery(words));
            }
            let row = 2 * constraint + matrix;
            starts[row as usize + 1] += 1;
            entries.push((row, [signal, *factor]));
        }
        file.release(part);
    }
    // snarkjs writes them in this order, which the sort sees in one pass.
    entries.sort_unstable_by_key(|(row, _)| *row);
    (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
    Ok(Matrices { starts, entries: entries.iter().map(|(_, entry)| *entry).collect(), factors })
}
