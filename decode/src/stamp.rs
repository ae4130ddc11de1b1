//! Telling whether a file has changed.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// What tells one state of a file from the next: its length, its times and its inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub(crate) len: u64,
    pub(crate) modified: Duration,
    /// On Unix the time of the last change of any kind, which no program can set back.
    pub(crate) changed: Duration,
    pub(crate) inode: u64,
}

impl Stamp {
    /// The stamp of the file that has this metadata.
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(Duration::ZERO, since_epoch);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (
                Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32),
                metadata.ino(),
            )
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Self { len: metadata.len(), modified, changed, inode }
    }

    /// The file's length in bytes.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// When the file last changed. On Unix that includes being renamed.
    pub fn changed(&self) -> SystemTime {
        UNIX_EPOCH + self.changed
    }

    /// Makes sure that any later write gets another stamp. File times move in ticks, so a file
    /// written a moment ago could change again unseen: a short tick is waited out, and on a file
    /// system that counts whole seconds the answer is no.
    pub(crate) fn settle(&self) -> bool {
        const TICK: Duration = Duration::from_millis(20);
        let age = since_epoch(SystemTime::now()).abs_diff(self.changed);
        if self.changed.subsec_nanos() == 0 {
            return age > Duration::from_secs(2);
        }
        std::thread::sleep(TICK.saturating_sub(age));
        true
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}
