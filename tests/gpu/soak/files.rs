//! Picture files that keep changing. The one colour of each says which file and version it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::{self, Image, Queue};
use kelson_tests::Outcome;
use tempfile::TempDir;

use super::{World, count};

pub(super) const COUNT: usize = 32;
/// The files below this are only ever replaced whole. The rest are also cut short and deleted.
pub(super) const WHOLE: usize = 26;

pub(super) struct Files {
    folder: TempDir,
    /// Raised only once the file has that version.
    versions: [AtomicU32; COUNT],
}

impl Files {
    pub(super) fn new() -> Outcome<Self> {
        let files = Self { folder: tempfile::tempdir()?, versions: <_>::default() };
        fs::create_dir(files.folder().join("subfolder"))?;
        (0..COUNT).try_for_each(|file| fs::write(files.path(file), picture(file, 0)))?;
        Ok(files)
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path(&self, file: usize) -> PathBuf {
        self.folder().join(format!("{file}.png"))
    }

    pub(super) fn other_spelling(&self, file: usize) -> PathBuf {
        self.folder().join(format!("subfolder/../{file}.png"))
    }

    pub(super) fn version(&self, file: usize) -> u32 {
        self.versions[file].load(SeqCst)
    }

    /// Leaves every file whole.
    pub(super) fn rewrite(&self, mut rng: Rng, end: Instant, rewrites: &AtomicU64) -> Outcome {
        let pause = || thread::sleep(Duration::from_millis(10));
        while Instant::now() < end {
            let file = rng.usize(..COUNT);
            let path = self.path(file);
            let version = self.version(file) + 1;
            let bytes = picture(file, version);
            if file < WHOLE {
                let draft = self.folder().join("draft");
                fs::write(&draft, bytes)?;
                fs::rename(draft, path)?;
            } else {
                match rng.bool() {
                    true => fs::remove_file(&path)?,
                    false => fs::write(&path, &bytes[..rng.usize(..bytes.len())])?,
                }
                (0..4).for_each(|_| pause());
                fs::write(path, bytes)?;
            }
            self.versions[file].store(version, SeqCst);
            count(rewrites);
            pause();
        }
        Ok(())
    }
}

/// A PNG whose size also changes with its version.
pub(super) fn picture(file: usize, version: u32) -> Vec<u8> {
    let mark = version * COUNT as u32 + file as u32;
    let [red, green, blue, 0] = mark.to_le_bytes() else { panic!("the colours have run out") };
    let mut rng = Rng::with_seed(mark.into());
    let most = if file.is_multiple_of(8) { 220 } else { 48 };
    let size = [rng.u32(1..most), rng.u32(1..most)];
    encode_png(size, &[red, green, blue, 255].repeat((size[0] * size[1]) as usize)).unwrap()
}

/// Reads an image back, and checks that every texel of every mip is of one version of `file`.
pub(super) fn version_in(image: &Image, world: &World, file: usize) -> rhi::Result<u32> {
    let mut encoder = world.cache.gpu().device().encoder(Queue::Download)?;
    let texels = encoder.read_image(image)?;
    encoder.submit()?;
    let texels = texels.wait::<[u8; 4]>()?;
    let first @ [red, green, blue, _] = texels[0];
    assert!(texels.iter().all(|texel| *texel == first), "{image:?} is not all {first:?}");
    let mark = u32::from_le_bytes([red, green, blue, 0]);
    assert_eq!((mark as usize % COUNT, first[3]), (file, 255), "{image:?} shows another picture");
    count(&world.counts.read_back);
    Ok(mark / COUNT as u32)
}
