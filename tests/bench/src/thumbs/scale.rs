//! The texture cache in one process: the cost of asking, growth, and the disk cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kelson_gfx::decode::{DiskCache, encode_png};
use kelson_gfx::runtime::Handle;
use kelson_gfx::{Gpu, Texture, TextureCache};

use super::SIZE;
use super::photos::{Coding, Photos};
use crate::harness::Bench;

const FILES: usize = 10_000;
const REQUEST_TARGET: Duration = Duration::from_micros(2);

pub(super) fn run(bench: &mut Bench, photos: &Photos, scratch: &Path) -> Result<()> {
    if ["request_miss", "request_hit", "growth"].iter().any(|name| bench.wants(name)) {
        many_files(bench, &Gpu::builder().build()?, &small_files(&scratch.join("small"))?)?;
    }
    if bench.wants("disk_cache") {
        disk_cache(bench, &Gpu::builder().build()?, photos, scratch)?;
    }
    Ok(())
}

/// Small, so that the time is the cache's own and not the decoder's.
fn small_files(dir: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir(dir)?;
    let pixels: Vec<_> =
        (0..SIZE * SIZE).flat_map(|n| [n as u8, (n / SIZE) as u8, 90, 255]).collect();
    let png = encode_png([SIZE; 2], &pixels)?;
    let write = |index| {
        let path = dir.join(format!("picture-{index:05}.png"));
        fs::write(&path, &png)?;
        Ok(path)
    };
    (0..FILES).map(write).collect()
}

/// The handles, the time that asking took, and the time until all were ready.
fn load(
    cache: &TextureCache,
    files: &[PathBuf],
) -> Result<(Vec<Handle<Texture>>, Duration, Duration)> {
    let start = Instant::now();
    let handles: Vec<_> = files.iter().map(|file| cache.thumbnail(file, SIZE)).collect();
    let asked = start.elapsed();
    for handle in &handles {
        ensure!(handle.wait()?.size() == [SIZE; 2], "a thumbnail has the wrong size");
    }
    Ok((handles, asked, start.elapsed()))
}

fn many_files(bench: &mut Bench, gpu: &Gpu, files: &[PathBuf]) -> Result<()> {
    let fresh = |count| load(&TextureCache::new(gpu)?, &files[..count]);
    let target = || Ok(REQUEST_TARGET * FILES as u32);
    let miss = bench.case("request_miss", "the target").per(FILES as u64).runs(5).at_most(1.0);
    miss.run(|| Ok(fresh(FILES)?.1), target)?;

    if bench.wants("request_hit") {
        let cache = TextureCache::new(gpu)?;
        let _held = load(&cache, files)?;
        let hit = bench.case("request_hit", "the target").per(FILES as u64).at_most(1.0);
        hit.run(|| Ok(load(&cache, files)?.1), target)?;
    }

    let growth = bench.case("growth", "1,000 files").runs(5).at_most(11.0);
    growth.run(|| Ok(fresh(FILES)?.2), || Ok(fresh(FILES / 10)?.2))
}

fn disk_cache(bench: &mut Bench, gpu: &Gpu, photos: &Photos, scratch: &Path) -> Result<()> {
    let count = 16 * gpu.scheduler().workers();
    let files = photos.fill(&scratch.join("stored"), Coding::Baseline, count)?;
    let through = |dir: &Path| -> Result<_> {
        let cache = TextureCache::builder(gpu).disk_cache(DiskCache::new(dir)).build()?;
        Ok((load(&cache, &files)?.2, cache.stats().disk_hits))
    };
    let filled = tempfile::tempdir_in(scratch)?;
    through(filled.path())?;
    let warm = || {
        let (time, hits) = through(filled.path())?;
        ensure!(hits == count as u64, "only {hits} of {count} were found on disk");
        Ok(time)
    };
    let cold = || Ok(through(tempfile::tempdir_in(scratch)?.path())?.0);
    bench.case("disk_cache", "cold").per(count as u64).runs(5).at_most(0.05).run(warm, cold)
}
