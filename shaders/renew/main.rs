//! What `cargo xtask shaders` runs: compiles each stale shader, or with `--all` every one.

// Not through kelson-shaders, which does not build while the SPIR-V of a built-in shader is missing.
#[path = "../src/compile/mod.rs"]
pub mod compile;
mod record;

use std::io;
use std::process::ExitCode;

use crate::compile::Compiler;

fn main() -> io::Result<ExitCode> {
    let all = std::env::args().any(|argument| argument == "--all");
    let root = record::repository();
    let compiler = Compiler::new().include_dir(root.join(record::FOLDERS[0]));
    let mut status = ExitCode::SUCCESS;
    for source in record::sources(root)? {
        if !all && record::staleness(root, &source).is_none() {
            continue;
        }
        match compiler.compile_file(&source) {
            Ok(compiled) => {
                compiled.warnings.iter().for_each(|warning| eprintln!("{warning}"));
                record::write(root, &source, &compiled.spirv, &compiled.files)?;
                eprintln!("compiled {}", source.strip_prefix(root).unwrap_or(&source).display());
            }
            Err(error) => {
                eprintln!("{error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    for orphan in record::orphans(root)? {
        std::fs::remove_file(&orphan)?;
        eprintln!("removed {}, whose source is gone", orphan.display());
    }
    Ok(status)
}
