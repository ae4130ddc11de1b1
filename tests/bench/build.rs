//! Compiles the peers that are not written in Rust.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "runtime")]
    openmp();
}

#[cfg(feature = "runtime")]
fn openmp() {
    let source = "src/runtime/cholesky_openmp.cpp";
    println!("cargo::rerun-if-changed={source}");
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").flag("-fopenmp").file(source).compile("cholesky_openmp");
    let library = if build.get_compiler().is_like_clang() { "omp" } else { "gomp" };
    println!("cargo::rustc-link-lib={library}");
}
