//! Thumbnails: whole programs against their peers, and the texture cache at scale.

mod photos;
mod programs;
mod scale;

use anyhow::Result;

pub use self::programs::as_child;
use crate::harness::Bench;

const SIZE: u32 = 128;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let photos = photos::Photos::new(&bench.options.inputs, scratch.path());
    programs::run(bench, &photos, scratch.path())?;
    scale::run(bench, &photos, scratch.path())
}
