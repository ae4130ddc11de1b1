//! Text and file names as editors and exporters save them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::error::Parsed;

/// UTF-8, unless a byte order mark says otherwise. A stray byte becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn has_stray_bytes(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// The cause and the remedy, for a `name` that [has stray bytes](has_stray_bytes).
pub(crate) fn not_utf8(name: &str) -> String {
    format!("the name {name} has bytes that are not UTF-8; save the model's files as UTF-8")
}

/// The file that a model in `folder` means by `name`.
///
/// Models made on Windows have backslashes, the wrong letter case, or a path on their author's
/// disk. If nothing fits, the answer is the name as written, so that the error shows it.
///
/// # Errors
/// If nothing fits because the name did not decode.
pub(super) fn locate(folder: &Path, name: &str) -> Parsed<PathBuf> {
    let name = name.replace('\\', "/");
    // On Windows, even looking for such a path would ask another computer.
    let on_network = name.strip_prefix("//").and_then(|rest| rest.rsplit('/').next());
    let path = folder.join(on_network.unwrap_or(&name));
    let in_any_case = |folder: &Path| {
        let name = path.file_name()?;
        let entries = folder.join(".").read_dir().ok()?.flatten().map(|entry| entry.file_name());
        entries.filter(|it| it.eq_ignore_ascii_case(name)).min().map(|it| folder.join(it))
    };
    if path.exists() {
        return Ok(path);
    }
    match path.parent().and_then(in_any_case).or_else(|| in_any_case(folder)) {
        Some(found) => Ok(found),
        None if has_stray_bytes(&name) => Err(not_utf8(&name)),
        None => Ok(path),
    }
}
