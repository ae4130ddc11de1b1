//! The list of files that slangc read, which it writes as a rule for make.

use std::path::PathBuf;

/// The prerequisites of `target: first second`, in which a backslash escapes a byte and `$` is doubled.
pub(super) fn parse(rule: &[u8]) -> Vec<PathBuf> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    let mut bytes = rule.trim_ascii_end().iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' | b'$' => word.extend(bytes.next()),
            b' ' => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).skip(1).map(path).collect()
}

fn path(bytes: Vec<u8>) -> PathBuf {
    cfg_select! {
        unix => { <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into() }
        _ => { String::from_utf8_lossy(&bytes).into_owned().into() }
    }
}
