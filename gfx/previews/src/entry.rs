//! A file or folder, as far as a listing tells.

use std::ffi::OsStr;
use std::path::Path;

/// Letters of an extension that a label shows.
const LONGEST_LABEL: usize = 7;

/// A path, and whether it is a folder. Any borrowed path or string converts into a file's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry<'a> {
    path: &'a Path,
    is_folder: bool,
}

impl<'a> Entry<'a> {
    /// The caller says which it is, so that nothing need ask the disk.
    pub fn new(path: &'a (impl AsRef<Path> + ?Sized), is_folder: bool) -> Self {
        Self { path: path.as_ref(), is_folder }
    }

    /// The path as it was given.
    pub fn path(self) -> &'a Path {
        self.path
    }

    /// Whether it is a folder.
    pub fn is_folder(self) -> bool {
        self.is_folder
    }

    /// Whether it is a file with this extension, in any case. The name of a file with none, such as
    /// `Makefile` or `.gitignore`, counts as its extension.
    pub fn has_extension(self, extension: &str) -> bool {
        let own = self.path.extension().or(self.path.file_name()).unwrap_or_default();
        let own = own.as_encoded_bytes();
        let own = own.strip_prefix(b".").unwrap_or(own);
        !self.is_folder && own.eq_ignore_ascii_case(extension.trim_start_matches('.').as_bytes())
    }

    /// A label for its icon: the first few letters of a file's extension, in capitals.
    pub(crate) fn label(self) -> String {
        let extension = self.path.extension().filter(|_| !self.is_folder);
        let extension = extension.map(OsStr::to_string_lossy).unwrap_or_default();
        let letters = extension.chars().filter(|letter| !letter.is_control());
        letters.flat_map(char::to_uppercase).take(LONGEST_LABEL).collect()
    }
}

impl<'a, P: AsRef<Path> + ?Sized> From<&'a P> for Entry<'a> {
    fn from(path: &'a P) -> Self {
        Self::new(path, false)
    }
}
