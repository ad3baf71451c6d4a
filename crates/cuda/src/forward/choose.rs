//! Picks tokens without a download of their logits.

use sworn_backend::{Choice, Chosen, Draw, Result, Tensor};
use sworn_math::variables_for;

use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer, constant};
use crate::tensor::{Storage, TensorView};

const CHOOSE: Kernel<Choose> = Kernel::new("forward/choose.cu", "choose");
const DIGIT_BITS: usize = constant!("forward/choose.cu", DIGIT_BITS);

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Row {
    masses: Pointer<i32>,
    allowed: Pointer<u32>,
    mass_count: u32,
    dropped_bits: u32,
    top_k: u32,
    top_p_millionths: u32,
    uniform: u32,
    digits: u32,
}

#[repr(C)]
struct Choose {
    logits: Pointer<i64>,
    choices: Pointer<Row>,
    chosen: Pointer<[i64; 3]>,
    len: u32,
    id_bits: u32,
}

impl Row {
    /// None if a rank may not fit in 64 bits.
    fn drawing(draw: &Draw<Cuda>, id_bits: usize) -> Option<Self> {
        let mass_count = draw.masses.shape.entries();
        let rank_bits = variables_for(mass_count) + draw.dropped_bits as usize + id_bits;
        (rank_bits < 64 && draw.masses.buffer.storage == Storage::I32).then(|| Self {
            masses: TensorView::of(&draw.masses).data.cast(),
            allowed: Pointer::NULL,
            mass_count: mass_count as u32,
            dropped_bits: draw.dropped_bits,
            top_k: draw.top_k.unwrap_or(0) as u32,
            top_p_millionths: draw.top_p_millionths.unwrap_or(0),
            uniform: draw.uniform,
            digits: rank_bits.div_ceil(DIGIT_BITS) as u32,
        })
    }
}

pub fn choose(
    cuda: &Cuda,
    logits: &Tensor<Cuda>,
    choices: &[Choice<Cuda>],
) -> Result<Option<Vec<Chosen>>> {
    let len = logits.shape.dims[1].len;
    let id_bits = variables_for(len);
    assert_eq!(logits.shape.entries(), choices.len() * len);
    let row = |choice: &Choice<Cuda>| {
        choice.draw.as_ref().map_or(Some(Row::default()), |draw| Row::drawing(draw, id_bits))
    };
    let rows = choices.iter().map(row).collect::<Option<Vec<_>>>();
    let Some(mut rows) = rows.filter(|_| logits.buffer.storage == Storage::I64) else {
        return Ok(None);
    };
    let mut masks = Vec::new();
    for (row, allowed) in rows.iter_mut().zip(choices.iter().map(|choice| choice.allowed)) {
        let Some(allowed) = allowed else { continue };
        assert_eq!(allowed.len(), len.div_ceil(32));
        masks.push(cuda.to_device(allowed)?);
        row.allowed = masks[masks.len() - 1].pointer();
    }
    let rows = cuda.to_device(&rows)?;
    let arguments = |chosen| Choose {
        logits: TensorView::of(logits).data.cast(),
        choices: rows.pointer(),
        chosen,
        len: len as u32,
        id_bits: id_bits as u32,
    };
    let grid = Grid::new(choices.len(), 1 << DIGIT_BITS);
    // SAFETY: each block has a row of logits, a choice whose mask covers it, and one result to write.
    // It reads no mass past the count.
    let chosen =
        unsafe { cuda.read_back(choices.len(), |to| cuda.launch(&CHOOSE, grid, &arguments(to))) }?;
    let read = |[id, most, least]: [i64; 3]| Chosen {
        id: id as u32,
        extremes: [most.into(), least.into()],
    };
    Ok(Some(chosen.into_iter().map(read).collect()))
}
