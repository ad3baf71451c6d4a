//! Turns a module's source into a cubin with NVRTC.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;

use cudarc::nvrtc::sys::{self, nvrtcResult::NVRTC_SUCCESS};

use super::device::Device;
use super::error::CudaError;
use super::sources::Module;

pub fn options(architecture: u32) -> Vec<String> {
    // Hopper's asynchronous matrix products need a target of their own.
    let suffix = if architecture == 90 { "a" } else { "" };
    vec![
        format!("--gpu-architecture=sm_{architecture}{suffix}"),
        "--std=c++20".into(),
        "--device-int128".into(),
        "--device-as-default-execution-space".into(),
    ]
}

pub fn is_present() -> bool {
    // SAFETY: loading NVIDIA's library has no precondition.
    unsafe { sys::is_culib_present() }
}

/// The major and the minor number.
pub fn version() -> Result<(i32, i32), CudaError> {
    is_present().then_some(()).ok_or(CudaError::NoCompiler)?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the library is present, and it writes two integers.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
    Ok((major, minor))
}

/// Whether the device and its driver can run what NVRTC makes.
pub fn check(device: &Device) -> Result<(), CudaError> {
    let (major, driver) = (version()?.0, device.driver_version / 1000);
    (major <= driver).then_some(()).ok_or(CudaError::NewCompiler(driver))?;
    check_architecture(device.architecture)
}

pub fn check_architecture(architecture: u32) -> Result<(), CudaError> {
    version()?;
    let mut count = 0;
    // SAFETY: the library is present, and the list has the length that it asked for.
    let known = unsafe {
        sys::nvrtcGetNumSupportedArchs(&mut count);
        let mut known = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(known.as_mut_ptr());
        known
    };
    known.contains(&(architecture as i32)).then_some(()).ok_or(CudaError::OldCompiler(architecture))
}

pub fn compile(module: &Module, architecture: u32) -> Result<Vec<u8>, CudaError> {
    version()?;
    let failure = |log| CudaError::Compilation { module: module.path.into(), architecture, log };
    let program = Program::new(module).ok_or_else(|| failure("out of memory".into()))?;
    let options = Strings::new(options(architecture));
    // SAFETY: the program is alive, and the count is that of the options.
    let status = unsafe { sys::nvrtcCompileProgram(program.0, options.count(), options.list()) };
    if status != NVRTC_SUCCESS {
        let log = program.read(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
        let log = String::from_utf8_lossy(&log.unwrap_or_default()).replace('\0', "");
        return Err(failure(format!("{log}{status:?}")));
    }
    program
        .read(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
        .ok_or_else(|| failure("no cubin".into()))
}

struct Program(sys::nvrtcProgram);

type Getter<T> = unsafe fn(sys::nvrtcProgram, *mut T) -> sys::nvrtcResult;

impl Program {
    fn new(module: &Module) -> Option<Self> {
        let main = Strings::new([module.source, module.path]);
        let names = Strings::new(module.headers.keys().copied());
        let headers = Strings::new(module.headers.values().copied());
        let mut program = null_mut();
        // SAFETY: all strings end in a zero, and both lists have the given count.
        let status = unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                main.pointers[0],
                main.pointers[1],
                headers.count(),
                headers.list(),
                names.list(),
            )
        };
        (status == NVRTC_SUCCESS).then(|| Self(program))
    }

    fn read(&self, size: Getter<usize>, contents: Getter<c_char>) -> Option<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is alive, and the buffer has the length that NVRTC asked for.
        unsafe {
            size(self.0, &mut len).result().ok()?;
            let mut bytes = vec![0u8; len];
            contents(self.0, bytes.as_mut_ptr().cast()).result().ok()?;
            Some(bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is the program's only owner.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

/// A list of strings as C takes it.
struct Strings {
    owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(strings: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let convert = |string| CString::new(string).expect("sources have no zero byte");
        let owned: Vec<_> = strings.into_iter().map(convert).collect();
        Self { pointers: owned.iter().map(|string| string.as_ptr()).collect(), owned }
    }

    fn count(&self) -> i32 {
        self.owned.len() as i32
    }

    fn list(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}
