//! Text as editors and exporters save it.

use std::borrow::Cow;

/// UTF-8, unless a byte order mark says otherwise. A stray byte becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn has_stray_bytes(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// The cause and the remedy, for a `name` that [has stray bytes](has_stray_bytes).
pub(crate) fn not_utf8(name: &str) -> String {
    format!("the name {name:.200} has bytes that are not UTF-8; save the model's files as UTF-8")
}
