//! The entries that this process still reads from, which are never removed to make room.
//!
//! They are counted for the whole process and by file name, since several caches may be open on one
//! folder, under any spelling of it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

static ALL: Mutex<Uses> = Mutex::new(Uses { counts: BTreeMap::new(), releases: 0 });

pub(super) struct Uses {
    /// None is 0.
    counts: BTreeMap<OsString, usize>,
    /// How often an entry has gone out of use.
    pub(super) releases: u64,
}

/// No entry comes into use while this is held.
pub(super) fn lock() -> MutexGuard<'static, Uses> {
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Uses {
    pub(super) fn contains(&self, entry: &Path) -> bool {
        entry.file_name().is_some_and(|name| self.counts.contains_key(name))
    }
}

/// Keeps an entry on the disk for as long as it lives.
pub(super) struct InUse(OsString);

impl InUse {
    pub(super) fn new(entry: &Path) -> Self {
        let name = entry.file_name().unwrap_or_default().to_owned();
        *lock().counts.entry(name.clone()).or_default() += 1;
        Self(name)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut uses = lock();
        let count = uses.counts.get_mut(&self.0).expect("it was counted");
        *count -= 1;
        if *count == 0 {
            uses.counts.remove(&self.0);
            uses.releases += 1;
        }
    }
}
