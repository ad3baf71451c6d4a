//! Loads modules on demand, and launches their kernels.

use std::collections::HashMap;
use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use sworn_backend::Result;

use super::device::{Device, Handle};
use super::error::{Check, CudaError};
use super::{Cuda, cache, compiler, sources};

const MOST_THREADS_A_MULTIPROCESSOR: usize = 2048;

/// Names `KERNEL name(const __grid_constant__ Arguments arguments)` in a module such as
/// `"forward/linear.cu"`. `A` is the `#[repr(C)]` twin of that one parameter.
pub struct Kernel<A> {
    module: &'static str,
    name: &'static str,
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
}

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: [usize; 3],
    pub threads: usize,
    /// Dynamic shared memory. Every supported device has 99 KiB.
    pub shared_bytes: usize,
}

impl Grid {
    pub fn new(blocks: usize, threads: usize) -> Self {
        Self { blocks: [blocks, 1, 1], threads, shared_bytes: 0 }
    }

    /// One thread for each of `items`, in blocks of `threads`.
    pub fn covering(items: usize, threads: usize) -> Self {
        Self::new(items.div_ceil(threads), threads)
    }

    /// Sets the second and third dimensions, each under 2^16.
    pub fn times(self, y: usize, z: usize) -> Self {
        Self { blocks: [self.blocks[0], y, z], ..self }
    }

    pub fn with_shared(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}

enum Module {
    Compiled(std::result::Result<Vec<u8>, CudaError>),
    Loaded(Handle<sys::CUmodule>),
}

struct Function {
    handle: Handle<sys::CUfunction>,
    shared_limit: usize,
}

struct Loaded {
    modules: HashMap<&'static str, Module>,
    functions: HashMap<(&'static str, &'static str), Function>,
}

pub struct Modules {
    device: Arc<Device>,
    loaded: Mutex<Loaded>,
}

impl Modules {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        // What would stop every kernel shows now, while the caller can still turn to the CPU.
        let modules = if compiler::is_present() {
            compiler::check_architecture(device.architecture)?;
            HashMap::new()
        } else {
            compile_family("", device)?.collect()
        };
        let loaded = Loaded { modules, functions: HashMap::new() };
        Ok(Self { device: Arc::clone(device), loaded: Mutex::new(loaded) })
    }

    fn function<A>(&self, kernel: &Kernel<A>, shared_bytes: usize) -> Result<sys::CUfunction> {
        let Loaded { modules, functions } = &mut *self.loaded.lock().unwrap();
        let function = match functions.entry((kernel.module, kernel.name)) {
            std::collections::hash_map::Entry::Occupied(entry) => entry.into_mut(),
            std::collections::hash_map::Entry::Vacant(entry) => {
                if !modules.contains_key(kernel.module) {
                    modules.extend(compile_family(sources::family(kernel.module), &self.device)?);
                }
                let module = modules.get_mut(kernel.module).expect("kernels name a source file");
                let handle = Handle(self.find(module.load(kernel.module)?, kernel)?);
                entry.insert(Function { handle, shared_limit: 0 })
            }
        };
        if shared_bytes > function.shared_limit {
            let limit = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function's module stays loaded.
            unsafe { sys::cuFuncSetAttribute(function.handle.0, limit, shared_bytes as i32) }
                .check(format_args!("give {} its shared memory", kernel.name))?;
            function.shared_limit = shared_bytes;
        }
        Ok(function.handle.0)
    }

    fn find<A>(&self, module: sys::CUmodule, kernel: &Kernel<A>) -> Result<sys::CUfunction> {
        let (name, mut function) = (kernel.name, null_mut());
        let symbol = CString::new(name).expect("names have no zero byte");
        // SAFETY: the module is loaded, and the driver writes one handle.
        unsafe { sys::cuModuleGetFunction(&mut function, module, symbol.as_ptr()) }
            .check(format_args!("find the kernel {name}"))?;
        if self.device.driver_version >= 12_040 {
            let (mut offset, mut expected) = (0, 0);
            // SAFETY: this driver has the function, which writes two sizes.
            unsafe { sys::cuFuncGetParamInfo(function, 0, &mut offset, &mut expected) }
                .check(format_args!("describe the kernel {name}"))?;
            if expected != size_of::<A>() {
                return Err(CudaError::Arguments { name, expected, given: size_of::<A>() }.into());
            }
        }
        Ok(function)
    }
}

fn compile_family(
    family: &str,
    device: &Device,
) -> Result<impl Iterator<Item = (&'static str, Module)>> {
    let mut modules = sources::modules();
    modules.retain(|module| sources::family(module.path) == family);
    let cubins = cache::cubins(modules, device.architecture)?;
    Ok(cubins.into_iter().map(|(path, cubin)| (path, Module::Compiled(cubin))))
}

impl Module {
    fn load(&mut self, path: &str) -> Result<sys::CUmodule> {
        let cubin = match self {
            Self::Loaded(handle) => return Ok(handle.0),
            Self::Compiled(cubin) => cubin.as_ref().map_err(Clone::clone)?,
        };
        let mut handle = null_mut();
        // SAFETY: the image is NVRTC's whole output, and the driver writes one handle.
        unsafe { sys::cuModuleLoadData(&mut handle, cubin.as_ptr().cast()) }
            .check(format_args!("load {path} (is NVRTC newer than the driver?)"))?;
        *self = Self::Loaded(Handle(handle));
        Ok(handle)
    }
}

impl Drop for Modules {
    fn drop(&mut self) {
        self.device.synchronize().ok();
        for module in self.loaded.lock().unwrap().modules.values() {
            if let Module::Loaded(handle) = module {
                // SAFETY: no kernel is running, and none can be launched any more.
                unsafe { sys::cuModuleUnload(handle.0) };
            }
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
        // The driver refuses a saturated count, where a truncated one would skip work.
        let [x, y, z] = grid.blocks.map(|blocks| u32::try_from(blocks).unwrap_or(u32::MAX));
        let mut overlap = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let configuration = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: grid.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: grid.shared_bytes as u32,
            hStream: stream,
            attrs: &raw mut overlap,
            numAttrs: (kernel.overlaps && self.device.architecture >= 90).into(),
        };
        let mut parameter = std::ptr::from_ref(arguments).cast_mut().cast();
        let mut launch = || {
            let (list, extra) = (&raw mut parameter, null_mut());
            // SAFETY: the caller vouches for the kernel, and the driver copies the parameter.
            let start = || unsafe { sys::cuLaunchKernelEx(&configuration, function, list, extra) };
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
            Some(profile) => profile.time(kernel.name, launch),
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
