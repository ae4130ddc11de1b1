//! Drafts on the disk. All of this blocks.
//!
//! A run keeps each kind in a folder of its own, and holds a lock on a file beside that. So a folder
//! whose lock file can be locked, or is gone, is that of a run that has ended.
//!
//! A `.draft` file is a line of JSON, then the text, then the base. The first release wrote
//! `NAME.unsaved` instead, with the text alone.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use kelson_gfx::runtime::write_atomically;
use serde::{Deserialize, Serialize};

use super::{Abandoned, Draft, DraftKind};
use crate::widgets::file_name;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    version: u64,
    name: String,
    /// As the system spells it, which need not be UTF-8.
    path: Option<OsString>,
    text_bytes: usize,
    base_bytes: Option<usize>,
}

/// It is made when there is first something to put in it.
pub(super) struct RunFolder {
    path: PathBuf,
    lock: Option<File>,
    /// The copies that have been written, and the files that hold them.
    copies: Vec<(Draft, PathBuf)>,
}

/// Gives each folder and each copy of this process a name that no other has had.
fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl RunFolder {
    pub(super) fn new(root: &Path, kind: DraftKind) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let name = format!("{}-{now}-{}-{}", prefix(kind), std::process::id(), next_number());
        Self { path: root.join(name), lock: None, copies: Vec::new() }
    }

    /// Leaves these drafts in it, and no others, and removes the `adopted` copies of earlier runs.
    /// Nothing is removed before all are written.
    pub(super) fn write(&mut self, drafts: &[Draft], adopted: &[PathBuf]) -> io::Result<()> {
        let mut copies = Vec::new();
        for draft in drafts {
            self.create()?;
            let is_taken = |file: &PathBuf| copies.iter().any(|(_, taken)| taken == file);
            let earlier = self.copies.iter().find(|(old, file)| {
                (&old.name, &old.path) == (&draft.name, &draft.path) && !is_taken(file)
            });
            let file = match earlier {
                Some((_, file)) => file.clone(),
                None => self.path.join(format!("{}.draft", next_number())),
            };
            if earlier.is_none_or(|(old, _)| old != draft) {
                write(&file, draft)?;
            }
            copies.push((draft.clone(), file));
        }
        self.copies = copies;
        let current: HashSet<_> = self.copies.iter().map(|(_, file)| file).collect();
        list(&self.path).filter(|file| !current.contains(file)).try_for_each(fs::remove_file)?;
        for copy in adopted {
            // Another run may have been offered it too.
            _ = fs::remove_file(copy);
            copy.parent().into_iter().for_each(remove_if_empty);
        }
        Ok(())
    }

    fn create(&mut self) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        // The originals may be private.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true);
        if self.lock.is_none() {
            self.path.parent().map_or(Ok(()), |root| folders.create(root))?;
            let lock = File::create(self.path.with_extension("lock"))?;
            lock.lock()?;
            self.lock = Some(lock);
        }
        folders.create(&self.path)
    }

    /// What is still in it is then there for the next run.
    pub(super) fn release(self) {
        drop(self.lock);
        remove_if_empty(&self.path);
    }
}

fn prefix(kind: DraftKind) -> &'static str {
    match kind {
        DraftKind::Text => "text",
        DraftKind::Scene => "scene",
    }
}

fn remove_if_empty(folder: &Path) {
    if fs::remove_dir(folder).is_ok() {
        _ = fs::remove_file(folder.with_extension("lock"));
    }
}

fn write(file: &Path, draft: &Draft) -> io::Result<()> {
    let header = Header {
        version: VERSION,
        name: draft.name.clone(),
        path: draft.path.clone().map(Into::into),
        text_bytes: draft.text.len(),
        base_bytes: draft.base.as_ref().map(|base| base.len()),
    };
    write_atomically(file, |file| {
        serde_json::to_writer(&mut *file, &header)?;
        let base = draft.base.as_deref().unwrap_or_default();
        [b"\n", draft.text.as_bytes(), base].into_iter().try_for_each(|part| file.write_all(part))
    })
}

fn parse(bytes: &[u8]) -> Result<Draft> {
    let end = bytes.iter().position(|&byte| byte == b'\n').context("it has no header")?;
    let header: serde_json::Value = serde_json::from_slice(&bytes[..end])?;
    ensure!(header["version"] == VERSION, "it is from another version of the sandbox");
    let header: Header = serde_json::from_value(header)?;
    let parts = bytes[end + 1..].split_at_checked(header.text_bytes);
    let parts = parts.filter(|(_, base)| base.len() == header.base_bytes.unwrap_or(0));
    let (text, base) = parts.context("it has not the length that its header gives")?;
    Ok(Draft {
        name: header.name,
        path: header.path.map(Into::into),
        text: str::from_utf8(text)?.into(),
        base: header.base_bytes.map(|_| base.into()),
    })
}

/// `None` for a file that is no draft, such as the temporary file of a write that was cut short.
fn read(copy: &Path) -> Result<Option<Abandoned>> {
    let extension = copy.extension().unwrap_or_default().to_string_lossy();
    let draft = if extension == "draft" {
        parse(&fs::read(copy)?)?
    } else if extension.starts_with("unsaved") {
        let name = file_name(&copy.with_extension(""));
        Draft { name, path: None, text: fs::read_to_string(copy)?, base: None }
    } else {
        return Ok(None);
    };
    Ok(Some(Abandoned { draft, copy: copy.into(), written: fs::metadata(copy)?.modified()? }))
}

/// The drafts of the runs that have ended, oldest first. One that cannot be read is left alone.
pub(super) fn abandoned(root: &Path, kind: DraftKind) -> Vec<Abandoned> {
    let is_of_kind = |folder: &PathBuf| {
        let name = file_name(folder);
        // The first release's folders start with the time.
        let is_plain = name.starts_with(|first: char| first.is_ascii_digit());
        name.starts_with(prefix(kind)) || is_plain && kind == DraftKind::Text
    };
    let has_ended = |folder: &PathBuf| match File::open(folder.with_extension("lock")) {
        Ok(lock) => lock.try_lock_shared().is_ok(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    let mut found = Vec::new();
    for folder in list(root).filter(is_of_kind).filter(|it| it.is_dir()).filter(has_ended) {
        for copy in list(&folder) {
            match read(&copy) {
                Ok(abandoned) => found.extend(abandoned),
                Err(error) => log::warn!("cannot read the draft {}: {error}", copy.display()),
            }
        }
        remove_if_empty(&folder);
    }
    found.sort_by(|a, b| (a.written, &a.copy).cmp(&(b.written, &b.copy)));
    found
}

fn list(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
