//! `--out`: reading thumbnails back from the GPU into PNG files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kelson_gfx::decode::encode_png;
use kelson_gfx::rhi::Queue;
use kelson_gfx::runtime::{BoxError, Handle};
use kelson_gfx::{Gpu, Texture};

use crate::status::OrCannotRun;

/// Of a source's name, in characters. With the rest, that is under any file system's 255 bytes.
const LONGEST_STEM: usize = 48;

pub(super) struct Saver {
    gpu: Gpu,
    dir: PathBuf,
    /// In lower case, since a file system may ignore it.
    taken: HashSet<String>,
}

impl Saver {
    pub(super) fn new(gpu: &Gpu, dir: &Path) -> Result<Self> {
        let made = fs::create_dir_all(dir);
        made.with_context(|| format!("cannot make the folder {}", dir.display()))
            .or_cannot_run()?;
        Ok(Self { gpu: gpu.clone(), dir: dir.to_owned(), taken: HashSet::new() })
    }

    /// Resolves to the file that was written.
    pub(super) fn save(&mut self, source: &Path, texture: &Handle<Texture>) -> Handle<PathBuf> {
        let gpu = self.gpu.unowned();
        let out = self.dir.join(unique_name(source, &mut self.taken));
        let copied = texture.then(move |texture| {
            let image = texture.image();
            gpu.job(Queue::Download, move |cmd| Ok((image.size(), cmd.read_image(&image)?)))
        });
        copied.try_map(move |(size, pixels)| -> Result<_, BoxError> {
            let written = fs::write(&out, encode_png(*size, &pixels.wait::<u8>()?)?);
            written.map_err(|error| format!("cannot write {}: {error}", out.display()))?;
            Ok(out)
        })
    }
}

/// The source's name and a hash of its whole path, so that the next run gives the same name, and a
/// run on another folder gives others.
fn unique_name(source: &Path, taken: &mut HashSet<String>) -> String {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let stem: String = stem.trim_start_matches('.').chars().take(LONGEST_STEM).collect();
    let whole = std::path::absolute(source).unwrap_or_else(|_| source.to_owned());
    let hash = crc32fast::hash(whole.as_os_str().as_encoded_bytes());
    let mut names = (0..).map(|step| format!("{stem}-{:08x}.png", hash.wrapping_add(step)));
    names.find(|name| taken.insert(name.to_lowercase())).expect("there are fewer files than hashes")
}
