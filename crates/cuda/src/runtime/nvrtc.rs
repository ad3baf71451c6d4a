//! One copy of NVIDIA's run-time compiler, loaded from a file.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use libloading::Library;

type Handle = *mut c_void;
type Strings = *const *const c_char;
/// Zero is success.
type Status = c_int;
type Getter<T> = unsafe extern "C" fn(Handle, *mut T) -> Status;

/// The functions of `nvrtc.h` that Sworn calls. All of them are in version 11.2 and later.
pub struct Nvrtc {
    version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status,
    count_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    list_architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> Status,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> Status,
    log: (Getter<usize>, Getter<c_char>),
    cubin: (Getter<usize>, Getter<c_char>),
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
}

impl Nvrtc {
    /// A bare name is looked for where the system looks. The library stays loaded for good.
    pub fn load(file: &Path) -> Option<Self> {
        // SAFETY: the file is NVIDIA's library, whose set-up has no precondition, and each type is
        // that of the function in its header. The library is leaked, so the pointers stay valid.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(file).ok()?));
            macro_rules! function {
                ($name:literal) => {
                    *library.get($name).ok()?
                };
            }
            Some(Self {
                version: function!("nvrtcVersion"),
                count_architectures: function!("nvrtcGetNumSupportedArchs"),
                list_architectures: function!("nvrtcGetSupportedArchs"),
                create: function!("nvrtcCreateProgram"),
                compile: function!("nvrtcCompileProgram"),
                log: (function!("nvrtcGetProgramLogSize"), function!("nvrtcGetProgramLog")),
                cubin: (function!("nvrtcGetCUBINSize"), function!("nvrtcGetCUBIN")),
                destroy: function!("nvrtcDestroyProgram"),
            })
        }
    }

    /// The major and the minor number.
    pub fn version(&self) -> (i32, i32) {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it writes two integers.
        unsafe { (self.version)(&mut major, &mut minor) };
        (major, minor)
    }

    /// Each is ten times a compute capability.
    pub fn architectures(&self) -> Vec<i32> {
        let mut count = 0;
        // SAFETY: the list has the length that the library asked for.
        unsafe {
            (self.count_architectures)(&mut count);
            let mut known = vec![0; count as usize];
            (self.list_architectures)(known.as_mut_ptr());
            known
        }
    }

    /// The cubin, or else the compiler's log. Each file is a path and a text; the first includes
    /// the others.
    pub fn compile(&self, files: &[(&str, &str)], options: &[String]) -> Result<Vec<u8>, String> {
        let paths = List::new(files.iter().map(|(path, _)| *path));
        let texts = List::new(files.iter().map(|(_, text)| *text));
        let options = List::new(options.iter().map(String::as_str));
        let ([path, header_paths @ ..], [text, headers @ ..]) = (&paths.1[..], &texts.1[..]) else {
            return Err("there is no source".into());
        };
        let (mut program, count) = (null_mut(), headers.len() as c_int);
        // SAFETY: all strings end in a zero, and each list has the count that is given with it.
        // The program is used only between its creation and its destruction.
        unsafe {
            let lists = (headers.as_ptr(), header_paths.as_ptr());
            if (self.create)(&mut program, *text, *path, count, lists.0, lists.1) != 0 {
                return Err("out of memory".into());
            }
            let status = (self.compile)(program, options.1.len() as c_int, options.1.as_ptr());
            let cubin = (status == 0).then(|| read(program, self.cubin)).flatten();
            let outcome = cubin.ok_or_else(|| {
                let log = read(program, self.log).unwrap_or_default();
                format!("{}(status {status})", String::from_utf8_lossy(&log).replace('\0', ""))
            });
            (self.destroy)(&mut program);
            outcome
        }
    }
}

/// # Safety
///
/// The program must be alive, and the getters those of one of its outputs.
unsafe fn read(program: Handle, getters: (Getter<usize>, Getter<c_char>)) -> Option<Vec<u8>> {
    let ((size, contents), mut len) = (getters, 0);
    // SAFETY: the program is alive, and the buffer has the length that the library asked for.
    unsafe {
        (size(program, &mut len) == 0).then_some(())?;
        let mut bytes = vec![0u8; len];
        (contents(program, bytes.as_mut_ptr().cast()) == 0).then_some(bytes)
    }
}

/// Strings, and the pointers to them that C takes.
struct List(#[expect(dead_code, reason = "it owns the bytes")] Vec<CString>, Vec<*const c_char>);

impl List {
    fn new<'a>(strings: impl Iterator<Item = &'a str>) -> Self {
        let convert = |string| CString::new(string).expect("sources have no zero byte");
        let owned: Vec<_> = strings.map(convert).collect();
        let pointers = owned.iter().map(|string| string.as_ptr()).collect();
        Self(owned, pointers)
    }
}
