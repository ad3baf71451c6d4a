//! The kernels' sources, embedded in the binary.
//!
//! Each `.cu` file under `kernels/` is one module. Sources include each other by their path from
//! `kernels/`, and include nothing else: NVRTC has no standard library.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};

static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

pub struct Module {
    /// Such as `forward/entrywise.cu`.
    pub path: &'static str,
    pub source: &'static str,
    /// All that it includes, directly or not.
    pub headers: BTreeMap<&'static str, &'static str>,
}

/// Modules of one family are compiled together, when the first of their kernels is launched. Each
/// folder of Groth16's is one, KoalaBear's is one, the banded twins are one, and all other modules
/// are another.
pub fn family(path: &str) -> &str {
    if path.starts_with("banded/") {
        return "banded";
    }
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    if folder.starts_with("groth16") || folder == "koala_bear" { folder } else { "" }
}

pub fn of_family(name: &str) -> Vec<Module> {
    modules().into_iter().filter(|module| family(module.path) == name).collect()
}

pub fn modules() -> Vec<Module> {
    let (mut modules, mut folders) = (Vec::new(), vec![&KERNELS]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        modules.extend(folder.files().filter_map(|file| {
            let path = file.path().to_str().filter(|path| path.ends_with(".cu"))?;
            let source = file.contents_utf8()?;
            Some(Module { path, source, headers: headers(source) })
        }));
    }
    modules
}

/// The module with the same kernels, for pairs with a band.
pub fn banded_twin(path: &str) -> &'static str {
    let twin = KERNELS.get_file(format!("banded/{path}")).and_then(|file| file.path().to_str());
    twin.expect("the module has a banded twin")
}

fn headers(source: &'static str) -> BTreeMap<&'static str, &'static str> {
    let (mut headers, mut unread) = (BTreeMap::new(), vec![source]);
    while let Some(source) = unread.pop() {
        let paths = source.lines().filter_map(|line| line.strip_prefix("#include \""));
        for path in paths.filter_map(|rest| rest.split('"').next()) {
            // The compiler reports a header that does not exist.
            if let Some(header) = KERNELS.get_file(path).and_then(|file| file.contents_utf8())
                && headers.insert(path, header).is_none()
            {
                unread.push(header);
            }
        }
    }
    headers
}
