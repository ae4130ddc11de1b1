//! Reporting what a test had to leave out.

use std::{
    collections::BTreeSet,
    fmt,
    io::{self, Write},
    thread,
};

use parking_lot::Mutex;

/// What each report starts with.
pub(crate) const MARK: &str = "skipped in ";

/// Reports that the calling test, or a part of it, cannot run here. It is shown though the test passes.
pub fn skip(why: impl fmt::Display) {
    show(&format!("{MARK}{}: {why}", thread::current().name().unwrap_or("a test")));
}

/// Writes a line once, past the test runner, which would keep what `eprintln!` is given to itself.
pub(crate) fn show(line: &str) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SHOWN.lock().insert(line.to_owned()) {
        _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}
