//! Which expert each choice of a selector has taken: the twin of `kernels/tensor/routes.cuh`.

use sworn_backend::{Result, Spread};

use super::TensorView;
use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer, WARP, constant};

const THREADS: usize = constant!("forward/routing.cu", THREADS);
const SORTING_THREADS: usize = constant!("forward/routing.cu", SORTING_THREADS);
const MODULE: &str = "forward/routing.cu";
const FIND_EXPERTS: Kernel<Routing> = Kernel::overlapping(MODULE, "find_experts");
const SORT_CHOICES: Kernel<Routing> = Kernel::overlapping(MODULE, "sort_choices");
const SLOTS_A_RUN: usize = constant!("forward/matmul/few.cu", RUN);
const SLOTS_A_TILE: usize = constant!("forward/matmul/planes.cuh", TILE);
/// Their counts are in shared memory.
const MOST_EXPERTS: usize = 1 << 13;
/// A grid's second dimension counts tiles of slots.
const MOST_CHOICES: usize = 1 << 21;

/// The default is that of a product with no experts.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RoutesView {
    experts: Pointer<u32>,
    slots: Pointer<u32>,
    starts: Pointer<u32>,
}

#[repr(C)]
struct Routing {
    selector: TensorView,
    routes: RoutesView,
    choices: u32,
    experts: u32,
    slots: u32,
    slots_a_run: u32,
}

/// Each expert's choices start at a multiple of so many slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sorting {
    InRuns = SLOTS_A_RUN as isize,
    InTiles = SLOTS_A_TILE as isize,
}

pub struct Routes {
    pub sorting: Option<Sorting>,
    pub view: RoutesView,
    /// As many as any selector of this shape could need, or 0 if the choices are not sorted.
    pub slots: usize,
    _memory: DeviceArray<u32>,
}

impl Routes {
    pub fn can_hold(spread: Spread<Cuda>) -> bool {
        spread.experts() <= MOST_EXPERTS && spread.choices() <= MOST_CHOICES
    }

    /// Nothing comes back to the host, so a step of decoding can be recorded.
    pub fn find(cuda: &Cuda, spread: Spread<Cuda>, sorting: Option<Sorting>) -> Result<Self> {
        assert!(Self::can_hold(spread));
        let (choices, experts) = (spread.choices(), spread.experts());
        let (sorts, run) = (sorting.is_some(), sorting.map_or(1, |own| own as usize));
        // Each expert that is chosen leaves less than a run unused.
        let runs = (choices + choices.min(experts) * (run - 1)) / run;
        let slots = if sorts { (runs * run).next_multiple_of(SLOTS_A_TILE) } else { 0 };
        let memory = cuda.allocate(choices + slots + experts + 1)?;
        let after = |len| if sorts { memory.pointer().offset(len) } else { Pointer::NULL };
        let view = RoutesView {
            experts: memory.pointer(),
            slots: after(choices),
            starts: after(choices + slots),
        };
        let routing = Routing {
            selector: TensorView::of(spread.selector),
            routes: view,
            choices: choices as u32,
            experts: experts as u32,
            slots: slots as u32,
            slots_a_run: run as u32,
        };
        // SAFETY: whatever the selector holds, each choice gets one of the experts, and there are
        // slots for the worst case.
        unsafe {
            cuda.launch(&FIND_EXPERTS, Grid::covering(WARP * choices, THREADS), &routing)?;
            if sorts {
                let grid = Grid::new(1, SORTING_THREADS).with_shared(experts * size_of::<u32>());
                cuda.launch(&SORT_CHOICES, grid, &routing)?;
            }
        }
        Ok(Self { sorting, view, slots, _memory: memory })
    }
}
