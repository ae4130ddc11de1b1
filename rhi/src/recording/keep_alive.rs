//! The objects other than tracked resources that a recording keeps alive.

use std::sync::Arc;

use crate::{context::RawSet, track::IdMap};

/// Each object has a stamp, which says for what it was last tracked. No stamp is used twice in
/// the life of a recorder, and 0 stands for none.
#[derive(Default)]
pub(crate) struct KeepAlive {
    all: IdMap<(u64, Arc<dyn Send + Sync>)>,
    /// Some ids with their stamps, placed by the low bits of the id. A search of `all` takes two
    /// cache misses, one after the other; here neighbouring ids share a line. Empty or a power of
    /// two, and never cleared, since old stamps do not come back.
    recent: Vec<(u64, u64)>,
    /// The sets that stand in for push descriptors.
    pub pushed: Vec<RawSet>,
    /// What the user asked to keep.
    pub values: Vec<Box<dyn Send>>,
}

impl KeepAlive {
    /// Keeps an object alive, and returns the place of its stamp.
    #[inline(always)]
    pub(crate) fn keep<T: Send + Sync + 'static>(&mut self, id: u64, object: &Arc<T>) -> &mut u64 {
        let index = self.all.index(id, || (0, object.clone()));
        &mut self.all.value_mut(index).0
    }

    #[inline]
    fn place(&self, id: u64) -> usize {
        id as usize & self.recent.len().wrapping_sub(1)
    }

    /// True only if the object was [noted](Self::note) with this stamp, but not always then.
    #[inline]
    pub(crate) fn is_recent(&self, id: u64, stamp: u64) -> bool {
        self.recent.get(self.place(id)) == Some(&(id, stamp))
    }

    /// Notes that a kept object has been tracked for `stamp`.
    #[inline]
    pub(crate) fn note(&mut self, id: u64, stamp: u64) {
        let count = self.all.entries().len();
        if count > self.recent.len() {
            self.recent.resize(count.next_power_of_two(), (0, 0));
        }
        let place = self.place(id);
        self.recent[place] = (id, stamp);
    }

    pub(crate) fn clear(&mut self) {
        self.pushed.clear();
        self.all.clear();
        self.values.clear();
    }
}
