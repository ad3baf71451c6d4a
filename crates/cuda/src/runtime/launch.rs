//! Launches kernels.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use cudarc::driver::sys;
use sworn_backend::Result;

use super::device::Handle;
use super::error::Check;
use super::{Cuda, constant, sources};

pub const WARP: usize = constant!("common.cuh", WARP);
const MOST_THREADS_A_MULTIPROCESSOR: usize = 2048;

/// Names `KERNEL name(const __grid_constant__ Arguments arguments)` in a module such as
/// `"forward/entrywise.cu"`. `A` is the `#[repr(C)]` twin of that one parameter.
pub struct Kernel<A> {
    pub(super) module: &'static str,
    pub(super) name: &'static str,
    overlaps: bool,
    arguments: PhantomData<fn(A)>,
}

impl<A> Kernel<A> {
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        Self { module, name, overlaps: false, arguments: PhantomData }
    }

    /// For a kernel that calls `await_earlier_kernels`, and so may start before they end.
    pub const fn overlapping(module: &'static str, name: &'static str) -> Self {
        Self { overlaps: true, ..Self::new(module, name) }
    }

    /// For a module that defines `HAS_BANDED_TWIN`, whose own kernels cannot read a band.
    pub fn for_band(&self, is_banded: bool) -> Self {
        let module = if is_banded { sources::banded_twin(self.module) } else { self.module };
        Self { module, ..*self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: [usize; 3],
    pub threads: usize,
    /// Dynamic shared memory. Every supported device has 99 KiB.
    pub shared_bytes: usize,
}

impl Grid {
    /// The most blocks along the second dimension, and along the third.
    pub const MOST_ACROSS: usize = u16::MAX as usize;

    pub fn new(blocks: usize, threads: usize) -> Self {
        Self { blocks: [blocks, 1, 1], threads, shared_bytes: 0 }
    }

    /// One thread for each of `items`, in blocks of `threads`.
    pub fn covering(items: usize, threads: usize) -> Self {
        Self::new(items.div_ceil(threads), threads)
    }

    /// Sets the second and third dimensions.
    pub fn times(self, y: usize, z: usize) -> Self {
        Self { blocks: [self.blocks[0], y, z], ..self }
    }

    pub fn with_shared(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// All of a launch but its parameter.
#[derive(Clone, Copy)]
pub(super) struct Launch {
    function: Handle<sys::CUfunction>,
    grid: Grid,
    overlaps: bool,
}

pub(super) type Recorded = (Launch, Vec<MaybeUninit<u128>>);

impl Launch {
    /// # Safety
    /// As for [`Cuda::launch`].
    pub unsafe fn issue(&self, stream: sys::CUstream, parameter: *const u8) -> sys::CUresult {
        // The driver refuses a saturated count, where a truncated one would skip work.
        let [x, y, z] = self.grid.blocks.map(|blocks| u32::try_from(blocks).unwrap_or(u32::MAX));
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let configuration = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: self.grid.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.grid.shared_bytes as u32,
            hStream: stream,
            attrs: &raw mut overlap,
            numAttrs: self.overlaps.into(),
        };
        let mut parameter = parameter.cast_mut().cast();
        // SAFETY: the caller vouches for the kernel, and the driver copies the parameter.
        unsafe {
            sys::cuLaunchKernelEx(&configuration, self.function.0, &raw mut parameter, null_mut())
        }
    }
}

impl Cuda {
    /// Queues a kernel. A grid with no block does nothing.
    ///
    /// # Safety
    /// `A` must have the layout of the kernel's parameter, and with these arguments and this grid
    /// the kernel must stay within arrays that are alive at this call.
    pub(crate) unsafe fn launch<A>(
        &self,
        kernel: &Kernel<A>,
        grid: Grid,
        arguments: &A,
    ) -> Result<()> {
        if grid.blocks.contains(&0) {
            return Ok(());
        }
        let stream = self.device.bind();
        let function = self.modules.function(kernel, grid.shared_bytes)?;
        let overlaps = kernel.overlaps && self.device.architecture >= 90;
        let own = Launch { function: Handle(function), grid, overlaps };
        let parameter = std::ptr::from_ref(arguments).cast::<u8>();
        self.note(|| {
            let mut copy = vec![MaybeUninit::<u128>::uninit(); size_of::<A>().div_ceil(16)];
            // SAFETY: the copy is long enough, and takes padding as it is.
            unsafe { parameter.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), size_of::<A>()) };
            (own, copy)
        });
        let launch = || {
            // SAFETY: the caller vouches for the kernel.
            let start = || unsafe { own.issue(stream, parameter) };
            let mut code = start();
            // The threads' stacks come from outside the pool, which may be holding free memory.
            if code == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                self.heap.release_all()?;
                code = start();
            }
            if code == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Err(self.heap.out_of_memory(self.stack_bytes(function)));
            }
            Ok(code.check(format_args!("launch {}", kernel.name))?)
        };
        match &self.profile {
            Some(profile) => profile.time((kernel.module, kernel.name), launch),
            None => launch(),
        }
    }

    /// The driver sets a stack aside for each thread that the device could hold.
    fn stack_bytes(&self, function: sys::CUfunction) -> usize {
        let (mut bytes, local) = (0, sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
        // SAFETY: the function is loaded, and the driver writes one integer.
        unsafe { sys::cuFuncGetAttribute(&mut bytes, local, function) };
        bytes as usize * MOST_THREADS_A_MULTIPROCESSOR * self.multiprocessors()
    }
}
