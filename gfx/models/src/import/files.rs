//! Finding the files that a model names.
//!
//! Models made on Windows have backslashes, the wrong letter case, or a path on their author's disk.
//! So a name that does not lead to a file is tried in any case, then with fewer and fewer of its
//! leading folders, and last in the folders where pictures are usually kept.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::work;
use crate::error::Parsed;
use crate::text;

/// How many of a path's last parts are looked for beside the model.
const DEEPEST: usize = 6;
const USUAL_FOLDERS: [&[&str]; 5] =
    [&["textures"], &["texture"], &["images"], &["maps"], &["..", "textures"]];

/// Lists each folder at most once, however many names are missing from it.
#[derive(Default)]
pub(crate) struct Finder {
    /// By a folder's resolved path, its entries by their names in lower case.
    listings: RefCell<HashMap<PathBuf, HashMap<String, OsString>>>,
}

impl Finder {
    /// The file that a model in `folder` means by `name`.
    pub(crate) fn find(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let written = as_written(folder, name);
        if written.is_file() {
            return Some(written);
        }
        let parts = name.rsplit(['/', '\\']).filter(|it| !matches!(*it, "" | "."));
        // A drive would replace the folder that it is joined to.
        let mut parts = Vec::from_iter(parts.take(DEEPEST).take_while(|it| !it.ends_with(':')));
        parts.reverse();
        let file = parts.last()?;
        let beside = || self.walk(written.parent()?, [file]);
        let shortened = || (0..parts.len()).find_map(|skip| self.walk(folder, &parts[skip..]));
        let usual =
            || USUAL_FOLDERS.iter().find_map(|it| self.walk(folder, it.iter().chain([file])));
        beside().or_else(shortened).or_else(usual)
    }

    /// As [`find`](Self::find), or else as [`missing`].
    pub(crate) fn locate(&self, folder: &Path, name: &str) -> Parsed<PathBuf> {
        self.find(folder, name).map_or_else(|| missing(folder, name), Ok)
    }

    /// Follows `parts` from `folder` to a file, in any letter case.
    fn walk<'a>(
        &self,
        folder: &Path,
        parts: impl IntoIterator<Item = &'a &'a str>,
    ) -> Option<PathBuf> {
        let mut path = folder.to_owned();
        for part in parts {
            let exact = path.join(part);
            path = if exact.exists() { exact } else { path.join(self.in_any_case(&path, part)?) };
        }
        path.is_file().then_some(path)
    }

    fn in_any_case(&self, folder: &Path, name: &str) -> Option<OsString> {
        let folder = folder.join(".").canonicalize().ok()?;
        let mut listings = self.listings.borrow_mut();
        let listing = listings.entry(folder).or_insert_with_key(|folder| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut names = Vec::from_iter(entries.map(|entry| entry.file_name()));
            work::count(names.len());
            // Of names that differ only in case, the least wins.
            names.sort_by(|a, b| b.cmp(a));
            names.into_iter().filter_map(|it| Some((it.to_str()?.to_lowercase(), it))).collect()
        });
        listing.get(&name.to_lowercase()).cloned()
    }
}

/// The path of a file that was not found, for messages to show.
///
/// # Errors
/// If it was not found because its name did not decode.
pub(crate) fn missing(folder: &Path, name: &str) -> Parsed<PathBuf> {
    if text::has_stray_bytes(name) {
        Err(text::not_utf8(name))
    } else {
        Ok(as_written(folder, name))
    }
}

fn as_written(folder: &Path, name: &str) -> PathBuf {
    let name = name.replace('\\', "/");
    // On Windows, even looking for such a path would ask another computer.
    let on_network = name.strip_prefix("//").and_then(|rest| rest.rsplit('/').next());
    folder.join(on_network.unwrap_or(&name))
}
