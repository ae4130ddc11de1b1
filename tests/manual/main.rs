//! Tests of the manual: its Rust blocks compile, its links hold, and the guide's program runs.

mod blocks;
mod guide;
mod links;
mod pages;

use pages::Page;

/// A Rust block that called itself anything else would not be compiled.
#[test]
fn every_block_names_a_known_language() {
    let known = ["rust", "glsl", "slang", "hlsl", "c", "sh", "toml", "json", "text"];
    for page in Page::all() {
        for block in page.blocks() {
            let place = format!("{}:{}", page.name, block.line);
            assert!(known.contains(&&*block.language), "{place}: mark it as one of {known:?}");
        }
    }
}
