//! Sets `cfg(corpus)` when there is a corpus, so that tests which need one are ignored without it.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    println!("cargo::rerun-if-env-changed=KELSON_CORPUS");
    if std::env::var_os("KELSON_CORPUS").is_some_and(|path| !path.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }
}
