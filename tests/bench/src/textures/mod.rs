//! Streamed and compressed textures.

mod flight;

use anyhow::Result;
use kelson_gfx::Gpu;

use crate::harness::Bench;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let gpu = &Gpu::builder().build()?;
    let adapter = gpu.device().adapter();
    eprintln!("{} ({})", adapter.name, adapter.driver);
    flight::run(bench, gpu)
}
