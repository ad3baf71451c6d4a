//! The gated delta rule: six kernels for each round of stretches.

use sworn_backend::{DeltaRule, HeadSizes, Output, Result, Solution, Stretch, Tensor};

use super::select::stored_as;
use super::target::Target;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer, WARP, constant};
use crate::tensor::{Precision, Storage, TensorView};

const MODULE: &str = "forward/delta_rule.cu";
const KEEP_TIME: Kernel<Round> = Kernel::overlapping(MODULE, "keep_time");
const SHARE_OUT: Kernel<Round> = Kernel::overlapping(MODULE, "share_out");
/// For keys and for queries.
const RECALL: [Kernel<Round>; 2] =
    [Kernel::overlapping(MODULE, "recall_keys"), Kernel::overlapping(MODULE, "recall_queries")];
const RECALL_ONE: [Kernel<Round>; 2] = [
    Kernel::overlapping(MODULE, "recall_one_key"),
    Kernel::overlapping(MODULE, "recall_one_query"),
];
const SOLVE: Kernel<Round> = Kernel::overlapping(MODULE, "solve");
const END_CHUNK: Kernel<Round> = Kernel::overlapping(MODULE, "end_chunk");

const THREADS: usize = constant!("forward/delta_rule.cu", THREADS);
const SUMS: usize = constant!("forward/delta_rule.cu", SUMS);
const PARTS: usize = constant!("forward/delta_rule.cu", PARTS);
/// Of a chunk and of a key, as shared memory has room for.
const LONGEST: usize = constant!("forward/delta_rule.cu", LONGEST);

/// The pass's own slices, and the store of earlier ones.
type Slices = [Pointer<u8>; 2];

#[repr(C)]
struct Round {
    /// The results, the clocks, the stamps, the updates and the states.
    targets: [Target; 5],
    /// The values, the fading, the damping and the table.
    views: [TensorView; 4],
    queries: Pointer<u8>,
    /// The keys, the clocks, the stamps, the updates and the states.
    slices: [Slices; 5],
    stretches: Pointer<u8>,
    /// Those of open rows, of clocks and of states.
    slots: [Pointer<u8>; 3],
    ticks: Pointer<i64>,
    shares: [Pointer<i64>; 2],
    pending: Pointer<i128>,
    lowest: i64,
    /// The table's rows, and the bits of a key, of a rounding and of the clock.
    numbers: [u32; 4],
    /// The rows, h, g, d, o and a chunk.
    lens: [u32; 6],
    count: u32,
    longest: u32,
}

pub fn delta_rule(
    cuda: &Cuda,
    rule: &DeltaRule<Cuda>,
    outputs: &Solution<Output>,
) -> Result<Solution<Tensor<Cuda>>> {
    use Storage::{I16, I32, I64};
    let (course, rows) = (rule.course, rule.values.shape.dims[0].len);
    let HeadSizes { key_heads, group, channels, width } = rule.sizes();
    let heads = key_heads * group;
    assert_within_arrays(rule, outputs);

    let storages =
        Solution { result: I32, clocks: I64, stamps: I64, updates: I32, states: Some(I32) };
    let own = outputs.filled(storages, |storage, output| {
        Ok(output.tensor::<Cuda>(cuda.buffer(storage, output.shape.entries())?))
    })?;
    let target =
        |tensor: &Tensor<Cuda>, output| Target::new(cuda, &tensor.buffer, output, Precision::I128);
    // With no chunk to end, nothing is stored there.
    let states =
        own.states.as_ref().zip(outputs.states.as_ref()).unwrap_or((&own.result, &outputs.result));

    let (queries, keys) = (stored_as(cuda, rule.queries, I16)?, stored_as(cuda, rule.keys, I16)?);
    let stores = [
        (rule.earlier_keys, I16),
        (rule.earlier.clocks, I64),
        (rule.earlier.stamps, I64),
        (rule.earlier.updates, I32),
        (rule.earlier.states, I32),
    ];
    let stores =
        stores.map(|(store, storage)| store.map(|all| stored_as(cuda, all, storage)).transpose());
    let stores = stores.into_iter().collect::<Result<Vec<_>>>()?;
    let data = |tensor: &Tensor<Cuda>| TensorView::of(tensor).data;
    let made = [&keys, &own.clocks, &own.stamps, &own.updates, states.0];

    let ticks = cuda.allocate::<i64>(rows * heads)?;
    let shares = cuda.allocate::<i64>(2 * rows * heads * course.chunk)?;
    let pending = cuda.allocate::<i128>(rows * heads * width)?;
    let [table, slots @ ..] = course.ids().map(|ids| data(ids.on_device()));
    let mut round = Round {
        targets: [
            target(&own.result, &outputs.result),
            target(&own.clocks, &outputs.clocks),
            target(&own.stamps, &outputs.stamps),
            target(&own.updates, &outputs.updates),
            target(states.0, states.1),
        ],
        views: [rule.values, rule.fading, rule.damping, rule.table].map(TensorView::of),
        queries: data(&queries),
        slices: std::array::from_fn(|at| {
            [data(made[at]), stores[at].as_ref().map_or(Pointer::NULL, data)]
        }),
        stretches: table,
        slots,
        ticks: ticks.pointer(),
        shares: [0, rows * heads * course.chunk].map(|start| shares.pointer().offset(start)),
        pending: pending.pointer(),
        lowest: rule.lowest,
        numbers: [
            rule.table.shape.entries() as u32,
            rule.key_bits,
            rule.dropped_bits(),
            rule.clock_bits,
        ],
        lens: [rows, key_heads, group, channels, width, course.chunk].map(|len| len as u32),
        count: 0,
        longest: 0,
    };
    for stretches in &course.rounds {
        let lens = course.stretches()[stretches.clone()].iter().map(|stretch| stretch.len as usize);
        let (count, longest) = (stretches.len(), lens.fold(0, usize::max));
        round.stretches = table.offset(stretches.start * size_of::<Stretch>());
        (round.count, round.longest) = (count as u32, longest as u32);
        let blocks = |each: usize| Grid::new(count * each, THREADS);
        let warps = |each: usize| Grid::covering(count * each * WARP, THREADS);
        let ([recall_keys, recall_queries], recalls) = match longest {
            1 => (&RECALL_ONE, Grid::new(count * heads, PARTS * THREADS)),
            _ => (&RECALL, blocks(heads * longest.div_ceil(SUMS))),
        };
        let endings = if own.states.is_some() { heads * channels.div_ceil(SUMS) } else { 0 };
        for (kernel, grid) in [
            (&KEEP_TIME, warps(heads)),
            (&SHARE_OUT, blocks(key_heads * longest)),
            (recall_keys, recalls),
            (&SOLVE, warps(heads * width)),
            (recall_queries, recalls),
            (&END_CHUNK, blocks(endings)),
        ] {
            // SAFETY: the stretches cover the rows, and their slots and states exist, as asserted.
            unsafe { cuda.launch(kernel, grid, &round) }?;
        }
    }
    Ok(own)
}

/// A replay has other stretches of the same lengths. Its caller must leave room for their states, and
/// have stores for their slots.
fn assert_within_arrays(rule: &DeltaRule<Cuda>, outputs: &Solution<Output>) {
    let (course, slices) = (rule.course, |tensor: &Tensor<Cuda>| tensor.shape.dims[0].len);
    assert!(course.chunk <= LONGEST && rule.sizes().channels <= LONGEST);
    let rows: u32 = course.stretches().iter().map(|stretch| stretch.len).sum();
    let operands = [rule.queries, rule.keys, rule.values, rule.fading, rule.damping];
    assert!(operands.into_iter().all(|operand| slices(operand) == rows as usize));
    assert!(course.endings() <= outputs.states.as_ref().map_or(0, |all| all.shape.dims[0].len));
    for (ids, store) in [
        (&course.open_slots, rule.earlier_keys),
        (&course.open_slots, rule.earlier.stamps),
        (&course.open_slots, rule.earlier.updates),
        (&course.clock_slots, rule.earlier.clocks),
        (&course.state_slots, rule.earlier.states),
    ] {
        let len = store.map_or(0, slices);
        assert!(ids.iter().all(|id| (*id as usize) < len || *id == sworn_backend::NO_SLICE));
    }
}
