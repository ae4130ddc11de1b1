//! Text and file names as editors and exporters save them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_8, WINDOWS_1252};

/// Goes by the byte order mark. Without one, what is not UTF-8 is taken as Windows-1252.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }.decode(bytes).0
}

/// The file that a model in `folder` means by `name`.
///
/// Models made on Windows have backslashes, the wrong letter case, or a path on their author's
/// disk. If nothing fits, the answer is the name as written, so that the error shows it.
pub(super) fn locate(folder: &Path, name: &str) -> PathBuf {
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
        return path;
    }
    path.parent().and_then(in_any_case).or_else(|| in_any_case(folder)).unwrap_or(path)
}
