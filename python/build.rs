fn main() {
    // On macOS, a build without maturin needs these.
    pyo3_build_config::add_extension_module_link_args();
}
