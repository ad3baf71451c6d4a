//! Keeps cubins on disk, so that NVRTC runs once for each source and architecture.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sworn_backend::Result;

use super::compiler::{self, Compiler, Target};
use super::device::Device;
use super::error::CudaError;
use super::sources::{self, Module};

type Cubin = std::result::Result<Vec<u8>, CudaError>;

/// Fills the cache for a GPU of compute capability `architecture` / 10. It needs NVRTC and no GPU.
/// `is_wanted` is given each module's path.
///
/// The cache is under `SWORN_CACHE_DIR`, or else `sworn` in the user's cache directory.
pub fn compile_kernels(architecture: u32, is_wanted: &dyn Fn(&str) -> bool) -> Result<()> {
    let compiler =
        Compiler::find(Target { architecture: Some(architecture), driver_version: None })?;
    let compile = |module: &Module| {
        let path = path(module, architecture);
        match read(&path) {
            Some(_) => Ok(()),
            None => write(&path, &compiler.compile(module, architecture)?),
        }
    };
    let mut modules = sources::modules();
    modules.retain(|module| is_wanted(module.path));
    Ok(in_parallel(&modules, compile).into_iter().collect::<std::result::Result<_, _>>()?)
}

/// Each module's path with its cubin, or with the reason why it does not compile.
pub fn cubins(modules: Vec<Module>, device: &Device) -> Result<Vec<(&'static str, Cubin)>> {
    let architecture = device.architecture;
    let (mut cubins, mut missing) = (Vec::new(), Vec::new());
    for module in modules {
        match read(&path(&module, architecture)) {
            Some(cubin) => cubins.push((module.path, Ok(cubin))),
            None => missing.push(module),
        }
    }
    if missing.is_empty() {
        return Ok(cubins);
    }
    let compiler = Compiler::find(device.into())?;
    tracing::info!("compiling GPU kernels for sm_{architecture}; this happens once");
    let compile = |module: &Module| {
        let cubin = compiler.compile(module, architecture);
        if let Ok(cubin) = &cubin
            && let Err(error) = write(&path(module, architecture), cubin)
        {
            tracing::warn!("{error}");
        }
        (module.path, cubin)
    };
    cubins.extend(in_parallel(&missing, compile));
    Ok(cubins)
}

/// Whether no NVRTC is needed for these.
pub fn holds(modules: &[Module], architecture: u32) -> bool {
    modules.iter().all(|module| read(&path(module, architecture)).is_some())
}

/// In any order, and not on rayon's threads: they may be waiting for a lock that the caller holds.
fn in_parallel<T: Send>(modules: &[Module], work: impl Fn(&Module) -> T + Sync) -> Vec<T> {
    let queue = Mutex::new(modules.iter());
    let next = || queue.lock().unwrap().next();
    let drain = || Vec::from_iter(std::iter::from_fn(next).map(&work));
    std::thread::scope(|scope| {
        let count = rayon::current_num_threads().min(modules.len());
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(drain)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

pub fn folder() -> PathBuf {
    let root = match std::env::var_os("SWORN_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => folder.into(),
        None => dirs::cache_dir().unwrap_or_else(|| ".cache".into()).join("sworn"),
    };
    root.join("kernels")
}

fn path(module: &Module, architecture: u32) -> PathBuf {
    let options = compiler::options(architecture).join(" ");
    let mut hasher = blake3::Hasher::new();
    for text in [&options, module.source].iter().chain(module.headers.values()) {
        hasher.update(blake3::hash(text.as_bytes()).as_bytes());
    }
    let name = module.path.trim_end_matches(".cu").replace('/', "-");
    let key = &hasher.finalize().to_hex()[..32];
    folder().join(format!("{name}-sm_{architecture}-{key}.cubin"))
}

/// A file ends in its cubin's hash, because the driver trusts the lengths in a cubin.
fn read(path: &Path) -> Option<Vec<u8>> {
    let file = std::fs::read(path).ok()?;
    let (cubin, hash) = file.split_last_chunk()?;
    (blake3::hash(cubin) == *hash).then(|| cubin.to_vec())
}

fn write(path: &Path, cubin: &[u8]) -> std::result::Result<(), CudaError> {
    let folder = path.parent().unwrap_or(path);
    let write = || -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        // An image's cache is often filled by another user than the one who runs it.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
        let mut file = builder.tempfile_in(folder)?;
        file.write_all(cubin)?;
        file.write_all(blake3::hash(cubin).as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    let path = folder.display().to_string();
    write().map_err(|cause| CudaError::Cache { path, cause: cause.to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_counts_as_missing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernels/one.cubin");
        write(&path, b"machine code").unwrap();
        assert_eq!(read(&path).unwrap(), b"machine code");
        std::fs::write(&path, &std::fs::read(&path).unwrap()[1..]).unwrap();
        assert_eq!(read(&path), None);
    }

    #[test]
    fn the_key_depends_on_headers_and_architecture() {
        let module = |header| Module { path: "a.cu", source: "", headers: [("b", header)].into() };
        assert_eq!(path(&module("1"), 80), path(&module("1"), 80));
        assert_ne!(path(&module("1"), 80), path(&module("2"), 80));
        assert_ne!(path(&module("1"), 80), path(&module("1"), 90));
    }
}
