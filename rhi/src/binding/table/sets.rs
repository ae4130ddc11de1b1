//! The descriptor sets that stand for a table.
//!
//! A descriptor that pending work may read cannot be rewritten. An added entry takes an index that
//! no such work reads, so it is written into sets that are in use. A replaced one cannot be: the
//! next recording takes a set that is idle, and writes the entries that this set has missed. So
//! there are about as many sets as frames in flight, and each change is written to each once.
//!
//! The other way to a stable index is a buffer of indices in between. That needs one set, but it
//! costs every lookup a dependent read, and every shader would have to know of it.

use std::{ops::Bound, sync::Arc};

use ash::vk;
use smallvec::SmallVec;

use super::{
    entry::Descriptor,
    store::{Entry, History},
};
use crate::{
    Result,
    context::{RawSet, SetLayout, new_id},
};

/// The idle sets that a table keeps for one layout.
const MOST_IDLE: usize = 8;
/// A set goes once this many others have been brought up to date since it was last asked for.
const MOST_UNUSED: u64 = 1024;
const WRITES_PER_CALL: usize = 1024;

#[derive(Default)]
pub(super) struct Sets {
    all: Vec<Set>,
    /// How often a set has been made, or brought to a new generation.
    renewals: u64,
}

struct Set {
    id: u64,
    raw: RawSet,
    /// The count of renewals when it was last asked for.
    used: u64,
    /// It has the replacements up to this one, and no later one.
    generation: u64,
    /// It has every entry from up to this time.
    complete: u64,
    /// It has every entry from up to this time that replaced none.
    additions: u64,
}

impl Sets {
    /// A set of this layout and generation, with all additions so far: its id and its handle.
    pub(super) fn get(
        &mut self,
        layout: &Arc<SetLayout>,
        history: &History,
        generation: u64,
    ) -> Result<(u64, vk::DescriptorSet)> {
        let usable = self.all.iter().enumerate().filter(|(_, set)| {
            let can_advance =
                set.generation < generation && !history.is_in_use(layout.context(), set.generation);
            Arc::ptr_eq(&set.raw.layout, layout) && (set.generation == generation || can_advance)
        });
        let set = match usable.max_by_key(|(_, set)| set.generation) {
            Some((index, _)) => &mut self.all[index],
            None => self.all.push_mut(Set {
                id: new_id(),
                used: 0,
                raw: layout.allocate()?,
                generation: 0,
                complete: 0,
                additions: 0,
            }),
        };
        let is_new = set.generation != generation || set.used == 0;
        self.renewals += u64::from(is_new);
        set.used = self.renewals;
        set.update(history, generation);
        let found = (set.id, set.raw.raw);
        if is_new && self.all.len() > MOST_IDLE {
            self.trim(layout, history);
        }
        Ok(found)
    }

    /// Drops the idle sets that `layout` has too many of, and those of layouts that are out of use.
    fn trim(&mut self, layout: &Arc<SetLayout>, history: &History) {
        let mut own = 0;
        self.all.retain(|set| {
            let is_own = Arc::ptr_eq(&set.raw.layout, layout);
            let unused = self.renewals - set.used;
            own += usize::from(is_own);
            let is_surplus = is_own && own > MOST_IDLE && unused > 0 || unused >= MOST_UNUSED;
            !is_surplus || history.is_in_use(layout.context(), set.generation)
        });
    }
}

impl Set {
    fn update(&mut self, history: &History, generation: u64) {
        let since = if self.generation == generation { self.additions } else { self.complete };
        if since < history.now {
            let entries = history.entries.range((Bound::Excluded(since), Bound::Unbounded));
            let missed = entries.filter(|(added, entry)| {
                if entry.replaces { **added <= generation } else { **added > self.additions }
            });
            self.write(missed.map(|(_, entry)| entry));
        }
        self.generation = generation;
        self.additions = history.now;
        self.complete = if generation == history.generation {
            history.now
        } else {
            self.complete.max(generation)
        };
    }

    fn write<'a>(&self, entries: impl Iterator<Item = &'a Entry>) {
        let layout = &self.raw.layout;
        let mut writes = entries.flat_map(|entry| {
            let slots = layout.slots().iter();
            let slots = slots.filter(|slot| {
                slot.kind == entry.kind && (slot.count == 0 || entry.index < slot.count)
            });
            slots.map(|slot| {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(self.raw.raw)
                    .dst_binding(slot.binding)
                    .dst_array_element(entry.index)
                    .descriptor_type(slot.descriptor_type());
                match &entry.descriptor {
                    Descriptor::Image(info) => write.image_info(std::slice::from_ref(info)),
                    Descriptor::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                }
            })
        });
        loop {
            let some: SmallVec<[_; 8]> = writes.by_ref().take(WRITES_PER_CALL).collect();
            if some.is_empty() {
                return;
            }
            // SAFETY: no pending work reads these descriptors, the history holds what they name,
            // and the table's lock keeps other updates out.
            unsafe { layout.context().raw.update_descriptor_sets(&some, &[]) };
        }
    }
}
