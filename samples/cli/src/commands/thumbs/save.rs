//! `--out`: reading thumbnails back from the GPU into PNG files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use kelson_gfx::rhi::Queue;
use kelson_gfx::runtime::{BoxError, Handle, Scheduler, create_atomically, write_atomically};
use kelson_gfx::{Gpu, Texture};

use super::product;
use crate::identity::FileId;
use crate::inputs::Input;
use crate::output::{printable, spell};
use crate::status::OrCannotRun;

/// Of a source's name, in characters. With the rest, that is under any file system's 255 bytes.
const LONGEST_STEM: usize = 48;
/// A file that replaces another is synced, and the disk serves many syncs at once almost as fast as one.
const WRITERS: usize = 16;

pub(super) struct Saver {
    gpu: Gpu,
    /// Threads of their own. Were the workers to wait for the disk, new threads would take over the
    /// loads, and each would make its own command pools.
    writers: Scheduler,
    dir: PathBuf,
    /// In lower case, since a file system may ignore it.
    taken: HashSet<String>,
    inputs: HashSet<FileId>,
}

impl Saver {
    pub(super) fn new(gpu: &Gpu, dir: &Path, inputs: &[Input]) -> Result<Self> {
        let made = fs::create_dir_all(dir);
        made.with_context(|| format!("cannot make the folder {}", printable(&spell(dir))))
            .or_cannot_run()?;
        let inputs = inputs.iter().filter_map(|input| input.id.clone()).collect();
        let writers = Scheduler::builder().thread_name("writer").workers(WRITERS).build()?;
        Ok(Self { gpu: gpu.clone(), writers, dir: dir.to_owned(), taken: HashSet::new(), inputs })
    }

    /// Resolves to the file that was written.
    pub(super) fn save(&mut self, source: &Path, texture: &Handle<Texture>) -> Handle<PathBuf> {
        let gpu = self.gpu.clone();
        let out = self.free_path(source);
        let copied = texture.then(move |texture| {
            let image = texture.image();
            gpu.job(Queue::Download, move |cmd| Ok((image.size(), cmd.read_image(&image)?)))
        });
        let writers = self.writers.unowned();
        copied.then(move |(size, pixels)| {
            let encode = || Ok::<_, BoxError>(product::thumbnail(*size, &pixels.wait::<u8>()?)?);
            match encode() {
                Ok(png) if write_if_nothing_is_lost(&out, &png).is_ok() => Handle::ready(out),
                Ok(png) => writers.try_spawn(move || {
                    write_atomically(&out, |file| file.write_all(&png)).map(|()| out)
                }),
                Err(error) => Handle::failed(error),
            }
        })
    }

    /// The source's name and a hash of its whole path, so that the next run gives the same name, and
    /// a run on another folder gives others. The hash counts on past any name that is an input's.
    fn free_path(&mut self, source: &Path) -> PathBuf {
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.trim_start_matches('.').chars().take(LONGEST_STEM);
        let stem: String = stem.map(|c| if c.is_control() { '_' } else { c }).collect();
        let whole = std::path::absolute(source).unwrap_or_else(|_| source.to_owned());
        let mut hash = crc32fast::hash(whole.as_os_str().as_encoded_bytes());
        loop {
            let name = format!("{stem}-{hash:08x}.png");
            let path = self.dir.join(&name);
            if self.taken.insert(name.to_lowercase())
                && FileId::of(&path).is_none_or(|id| !self.inputs.contains(&id))
            {
                return path;
            }
            hash = hash.wrapping_add(1);
        }
    }
}

/// Writes a file that is new, or dates one that has these bytes already. Neither needs a sync, which
/// can cost as much as making the thumbnail.
fn write_if_nothing_is_lost(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(old) = fs::metadata(path) else {
        return create_atomically(path, |file| file.write_all(bytes));
    };
    if !old.is_file() || old.len() != bytes.len() as u64 || fs::read(path)? != bytes {
        return Err(ErrorKind::AlreadyExists.into());
    }
    File::options().append(true).open(path)?.set_modified(SystemTime::now())
}
