//! Text and file names as editors and exporters save them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Decodes UTF-8 or UTF-16, without any byte order mark. Anything else is taken as Latin-1.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair));
        char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => text.into(),
            Err(_) => rest.iter().map(|&byte| char::from(byte)).collect(),
        },
    }
}

/// The file that a model in `folder` means by `name`.
///
/// Models made on Windows have backslashes, the wrong letter case, or a path on their author's
/// disk. If nothing fits, the answer is the name as written, so that the error shows it.
pub(super) fn locate(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name.replace('\\', "/"));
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
