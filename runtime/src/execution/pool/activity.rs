//! Telling a thread that is asleep from one that computes, or only waits for a core.
//!
//! Linux says which in `/proc`. Elsewhere time is all there is to go by.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Where the system does not say, a thread counts as asleep after this long.
const PRESUMED_ASLEEP: Duration = Duration::from_millis(250);
/// The longest time between two samples of a thread that does not wake.
const LONGEST_INTERVAL: Duration = Duration::from_millis(100);

/// Where the system reports on this thread, if it does.
pub(super) fn status_file() -> Option<PathBuf> {
    fs::canonicalize("/proc/thread-self/status").ok()
}

/// What has been seen of one thread.
pub(super) struct Activity {
    began: Instant,
    sampled: Instant,
    /// The last samples in which it was asleep, in a row.
    asleep: u32,
    /// How often it had gone to sleep by the last sample.
    sleeps: u64,
    /// When it was last known to have run.
    progressed: Instant,
}

impl Activity {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self { began: now, sampled: now, asleep: 0, sleeps: 0, progressed: now }
    }

    pub(super) fn note_progress(&mut self) {
        self.sampled = Instant::now();
        self.progressed = self.sampled;
    }

    /// Looks at the thread; less often, the longer it has been stalled.
    pub(super) fn sample(&mut self, status_file: Option<&Path>) {
        let now = Instant::now();
        if self.is_asleep() && now - self.sampled < (self.stalled_for() / 4).min(LONGEST_INTERVAL) {
            return;
        }
        let status = status_file.and_then(read_status);
        let asleep = status.map_or(now - self.began > PRESUMED_ASLEEP, |(asleep, _)| asleep);
        if !asleep || status != Some((true, self.sleeps)) {
            self.progressed = now;
        }
        self.sleeps = status.map_or(0, |(_, sleeps)| sleeps);
        self.asleep = if asleep { self.asleep.saturating_add(1) } else { 0 };
        self.sampled = now;
    }

    /// Whether the last sample found it running.
    pub(super) fn is_running(&self) -> bool {
        self.asleep == 0
    }

    /// One sample could be a short wait for a lock, so this takes two.
    pub(super) fn is_asleep(&self) -> bool {
        self.asleep >= 2
    }

    /// For how long it is known not to have woken once.
    pub(super) fn stalled_for(&self) -> Duration {
        self.sampled - self.progressed
    }
}

/// Whether the thread is asleep, and how often it has gone to sleep.
fn read_status(file: &Path) -> Option<(bool, u64)> {
    let text = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&text);
    let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let asleep = field("State:")?.starts_with(['S', 'D']);
    Some((asleep, field("voluntary_ctxt_switches:")?.parse().ok()?))
}
