//! Streamed and compressed textures.

mod bc7;
mod bc7_peer;
mod flight;
mod loading;
mod pictures;

use anyhow::Result;
use kelson_gfx::Gpu;

pub use self::flight::as_child;
use crate::harness::Bench;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let gpu = &Gpu::builder().build()?;
    let adapter = gpu.device().adapter();
    eprintln!("{} ({})", adapter.name, adapter.driver);
    flight::run(bench, gpu)?;
    bc7::run(bench, gpu)?;
    loading::run(bench, gpu)
}
