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

/// The idle sets that a table keeps, over all layouts.
const MOST_IDLE: usize = 8;
const WRITES_PER_CALL: usize = 1024;

#[derive(Default)]
pub(super) struct Sets(Vec<Set>);

struct Set {
    id: u64,
    raw: RawSet,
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
        let usable = self.0.iter().enumerate().filter(|(_, set)| {
            let can_advance =
                set.generation < generation && !history.is_in_use(layout.context(), set.generation);
            Arc::ptr_eq(&set.raw.layout, layout) && (set.generation == generation || can_advance)
        });
        let set = match usable.max_by_key(|(_, set)| set.generation) {
            Some((index, _)) => &mut self.0[index],
            None => self.0.push_mut(Set {
                id: new_id(),
                raw: layout.allocate()?,
                generation: 0,
                complete: 0,
                additions: 0,
            }),
        };
        let is_new = set.generation != generation;
        set.update(history, generation);
        let found = (set.id, set.raw.raw);
        if is_new && self.0.len() > MOST_IDLE {
            self.trim(history);
        }
        Ok(found)
    }

    fn trim(&mut self, history: &History) {
        self.0.sort_by_key(|set| std::cmp::Reverse(set.generation));
        let mut idle = 0;
        self.0.retain(|set| {
            let in_use = history.is_in_use(set.raw.layout.context(), set.generation);
            idle += usize::from(!in_use);
            in_use || idle <= MOST_IDLE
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
