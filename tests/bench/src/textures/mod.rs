//! Streamed and compressed textures.

use anyhow::Result;
use kelson_gfx::Gpu;

use crate::harness::Bench;

pub(crate) fn run(_bench: &mut Bench) -> Result<()> {
    let gpu = &Gpu::builder().build()?;
    let adapter = gpu.device().adapter();
    eprintln!("{} ({})", adapter.name, adapter.driver);
    Ok(())
}
