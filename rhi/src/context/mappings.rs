//! Keeps lavapipe within the kernel's limit on memory mappings.
//!
//! Lavapipe 26.2 maps each descriptor set by itself, and crashes when Linux refuses a mapping. It
//! also makes a set for each push, which lives until the command buffer has run. So both kinds are
//! counted, and what would pass the limit is refused. This can go once lavapipe suballocates sets.

use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use super::Context;
use crate::{Adapter, Result, error::require_support};

/// The mappings that are left to libraries, stacks, the heap and device memory.
const FOR_THE_REST: usize = 4096;

/// The sets of all devices that map them: the limit is the process's.
static MAPPED_SETS: AtomicUsize = AtomicUsize::new(0);

/// Sets that count against the limit while this lives.
pub(super) struct Reservation(usize);

/// How many sets the process can have, if this driver maps them.
pub(crate) fn set_limit(adapter: &Adapter) -> Option<usize> {
    // Lavapipe began to keep sets in device memory when it gained descriptor indexing.
    if !(adapter.driver.starts_with("llvmpipe") && adapter.features.descriptor_indexing) {
        return None;
    }
    let limit: usize =
        fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()?;
    Some(limit.saturating_sub(FOR_THE_REST))
}

impl Context {
    /// Checks that the driver can make `more` sets beside those that are allocated.
    #[inline]
    pub(crate) fn require_sets(&self, more: usize) -> Result<()> {
        let Some(limit) = self.set_limit else { return Ok(()) };
        let fits = || MAPPED_SETS.load(Ordering::Relaxed) + more <= limit;
        if !fits() {
            self.trim_sets(Duration::ZERO);
        }
        require_support!(
            fits(),
            "a descriptor set",
            ("lavapipe maps each set and each push, and this system has room for {limit}"),
            "draw with instances or a texture table, or raise the sysctl `vm.max_map_count`",
        );
        Ok(())
    }

    pub(super) fn reserve_sets(&self, count: usize) -> Result<Reservation> {
        let count = if self.set_limit.is_some() { count } else { 0 };
        MAPPED_SETS.fetch_add(count, Ordering::Relaxed);
        let reservation = Reservation(count);
        self.require_sets(0).map(|()| reservation)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        MAPPED_SETS.fetch_sub(self.0, Ordering::Relaxed);
    }
}
