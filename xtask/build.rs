//! Tells xtask the name that cargo's configuration has for this machine.

fn main() {
    println!("cargo::rustc-env=HOST_TRIPLE={}", std::env::var("TARGET").unwrap());
    println!("cargo::rerun-if-changed=build.rs");
}
