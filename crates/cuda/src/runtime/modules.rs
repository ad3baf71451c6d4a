//! Compiles and loads modules when their kernels are first launched.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use sworn_backend::Result;

use super::compiler::Compiler;
use super::device::{Device, Handle};
use super::error::{Check, CudaError};
use super::{Kernel, cache, sources};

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
        if !cache::holds(&sources::of_family(""), device.architecture) {
            Compiler::find((&**device).into())?;
        }
        let loaded = Loaded { modules: HashMap::new(), functions: HashMap::new() };
        Ok(Self { device: Arc::clone(device), loaded: Mutex::new(loaded) })
    }

    pub fn function<A>(&self, kernel: &Kernel<A>, shared_bytes: usize) -> Result<sys::CUfunction> {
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
    let cubins = cache::cubins(sources::of_family(family), device)?;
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
        unsafe { sys::cuModuleLoadData(&mut handle, cubin.as_ptr().cast()) }.check(
            format_args!(
                "load {path} (if a newer NVRTC filled {}, delete that)",
                cache::folder().display()
            ),
        )?;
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
