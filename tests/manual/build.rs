//! Turns each Rust block of the manual into a function, which the tests compile and never call.
//!
//! A page becomes a file whose lines have the same numbers, so an error in `docs-rhi.md.rs:42` is
//! one in line 42 of `docs/rhi.md`. All that a block takes for granted is declared on the line of
//! its opening fence, from `context.txt`.

mod pages;

use std::path::PathBuf;
use std::{env, fs};

use pages::{Block, MANUAL, Page, repository};

const CONTEXT: &str = include_str!("context.txt");

fn main() {
    for name in MANUAL {
        println!("cargo::rerun-if-changed={}", repository().join(name).display());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut modules = String::new();
    for (number, page) in Page::all().iter().enumerate() {
        let mut file = String::new();
        for block in page.blocks() {
            if block.language == "rust" && block.guide_file().is_none() {
                let written = file.matches('\n').count();
                file += &"\n".repeat((block.line - 1).saturating_sub(written));
                file += &function(&page.name, &block);
            }
        }
        let path = out.join(format!("{}.rs", page.name.replace('/', "-")));
        fs::write(&path, file).unwrap();
        modules += &format!("mod page_{number} {{ include!({path:?}); }}\n");
    }
    fs::write(out.join("pages.rs"), modules).unwrap();
}

fn function(page: &str, Block { line, code, .. }: &Block) -> String {
    // A whole program must compile as it stands.
    let context = if code.contains("fn main(") { String::new() } else { context(page, code) };
    let result = "Result<(), kelson_gfx::runtime::BoxError>";
    format!("fn line_{line}() -> {result} {{ {context} {{\n{code}}}; Ok(()) }}\n")
}

/// A page's own variables come last, and so hide those for all pages.
fn context(page: &str, code: &str) -> String {
    let words = Vec::from_iter(code.split(|it: char| it != '_' && !it.is_alphanumeric()));
    let mut statements = String::from("use crate::blocks::prelude::*;");
    for line in section("all").chain(section(page)) {
        match line.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
            Some((name, _)) if !words.contains(&name) => {}
            Some(_) => statements += &format!(" let mut {line} = given();"),
            None => statements += line,
        }
    }
    statements
}

fn section(name: &str) -> impl Iterator<Item = &'static str> {
    let heading = format!("[{name}]");
    let lines = CONTEXT.lines().skip_while(move |line| *line != heading).skip(1);
    lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with('#'))
}
