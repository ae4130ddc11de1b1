//! The most recent log messages, in bounded memory.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use log::{Level, LevelFilter, Metadata, Record};
use parking_lot::{Mutex, MutexGuard};

const MOST_ENTRIES: usize = 10_000;
const MOST_BYTES: usize = 4 << 20;
const LONGEST_TEXT: usize = 16 << 10;

/// Keeps the last 10,000 messages, or 4 MiB of them. Clones share it.
#[derive(Clone, Default)]
pub struct LogBook(Arc<Mutex<Pages>>);

pub(crate) struct Pages {
    /// In the order of their numbers, with no gaps.
    pub(crate) entries: VecDeque<Arc<Entry>>,
    /// How many were ever added.
    pub(crate) added: u64,
    /// How many of each level it holds, errors first.
    pub(crate) counts: [usize; 5],
    bytes: usize,
    start: Instant,
    echo: bool,
}

pub(crate) struct Entry {
    pub(crate) number: u64,
    pub(crate) time: Duration,
    pub(crate) level: Level,
    pub(crate) target: String,
    pub(crate) text: String,
}

impl Default for Pages {
    fn default() -> Self {
        let entries = VecDeque::new();
        let start = Instant::now();
        Self { entries, added: 0, counts: [0; 5], bytes: 0, start, echo: false }
    }
}

impl Pages {
    pub(crate) fn drop_oldest(&mut self) -> bool {
        let Some(entry) = self.entries.pop_front() else { return false };
        self.bytes -= entry.target.len() + entry.text.len();
        self.counts[entry.level as usize - 1] -= 1;
        true
    }
}

impl LogBook {
    /// Makes it the logger of the `log` crate, unless there is one, and copies warnings and errors
    /// to standard error from now on. It takes down to the level in `KELSON_LOG`, or `info`.
    pub fn install(&self) {
        self.pages().echo = true;
        if log::set_boxed_logger(Box::new(self.clone())).is_ok() {
            let chosen = std::env::var("KELSON_LOG").ok().and_then(|name| name.parse().ok());
            log::set_max_level(chosen.unwrap_or(LevelFilter::Info));
        }
    }

    /// Adds a message, cut to 16 KiB.
    pub fn add(&self, level: Level, target: &str, text: &str) {
        let target = target.to_owned();
        let kept = &text[..text.floor_char_boundary(LONGEST_TEXT)];
        let mut pages = self.pages();
        let number = pages.added;
        let time = pages.start.elapsed();
        let echo = pages.echo;
        pages.added += 1;
        pages.bytes += target.len() + kept.len();
        pages.counts[level as usize - 1] += 1;
        pages.entries.push_back(Arc::new(Entry { number, time, level, target, text: kept.into() }));
        while pages.entries.len() > MOST_ENTRIES || pages.bytes > MOST_BYTES {
            pages.drop_oldest();
        }
        drop(pages);
        if echo && level <= Level::Warn {
            let word = if level == Level::Error { "error" } else { "warning" };
            self::echo(word, text);
        }
    }

    /// Nothing may be logged while this is held.
    pub(crate) fn pages(&self) -> MutexGuard<'_, Pages> {
        self.0.lock()
    }
}

impl std::fmt::Debug for LogBook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LogBook").finish_non_exhaustive()
    }
}

impl log::Log for LogBook {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // The window system's libraries remark on every desktop that lacks some service.
        let chatty = ["winit", "egui_winit", "calloop", "arboard", "sctk", "tracing"];
        metadata.level() == Level::Error || !chatty.iter().any(|c| metadata.target().starts_with(c))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            self.add(record.level(), record.target(), &record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// Prints a message on standard error. A terminal would obey the control characters of a file's
/// name, so they are spelled out, and further lines are indented so that none passes for a message.
pub(crate) fn echo(level: &str, text: &str) {
    let mut line = format!("{level}: ");
    for c in text.chars() {
        match c {
            '\n' => line.push_str("\n  "),
            c if c.is_control() => line.extend(c.escape_default()),
            c => line.push(c),
        }
    }
    _ = writeln!(io::stderr(), "{line}");
}
