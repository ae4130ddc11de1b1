//! Sends the `log` crate's messages to standard error.

use log::{Level, LevelFilter, Metadata, Record};

use crate::output;

struct Stderr;

impl log::Log for Stderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        let level = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug => "debug",
            Level::Trace => "trace",
        };
        let message = format!("{level}: {}", record.args());
        // Only the layers write several lines. Any other line break is part of a name.
        if record.target() == "vulkan" {
            message.lines().for_each(output::note);
        } else {
            output::note(message);
        }
    }

    fn flush(&self) {}
}

/// Shows warnings and errors, or down to the level in `KELSON_LOG` (`off` to `trace`).
///
/// Does nothing if the program already has a logger.
pub(crate) fn install() {
    if log::set_logger(&Stderr).is_err() {
        return;
    }
    log::set_max_level(LevelFilter::Warn);
    if let Ok(name) = std::env::var("KELSON_LOG") {
        match name.parse() {
            Ok(level) => log::set_max_level(level),
            Err(_) => log::warn!("KELSON_LOG={name} is not off, error, warn, info, debug or trace"),
        }
    }
}
