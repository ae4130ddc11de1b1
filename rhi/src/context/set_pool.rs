//! Descriptor sets, and the pools that they come from.
//!
//! A pool holds sets of one layout, so it never fragments, and a set is reused and never freed.
//! The first pool with room is used, which lets the later ones fall idle after a burst.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use ash::vk;

use super::{Context, Owned, SetKind, SetLayout, mappings::Reservation};
use crate::{Result, error::During, slot::Slot};

/// The pools of a layout double in size, from 8 sets to this.
const LARGEST: u32 = 1024;

#[derive(Default)]
pub(super) struct Pools {
    /// A pool that was given back leaves a gap.
    pools: Vec<Option<Pool>>,
    /// Every pool that has a free set, and perhaps others.
    with_room: BTreeSet<usize>,
}

struct Pool {
    free: Vec<vk::DescriptorSet>,
    size: u32,
    /// When its last set came back.
    idle_since: Instant,
    _raw: Owned<vk::DescriptorPool>,
    _reservation: Reservation,
}

/// A descriptor set, which goes back to its pool when dropped.
pub(crate) struct RawSet {
    pub raw: vk::DescriptorSet,
    pub layout: Arc<SetLayout>,
    pool: usize,
}

impl Pools {
    fn take(&mut self) -> Option<(usize, vk::DescriptorSet)> {
        loop {
            let index = *self.with_room.first()?;
            match self.pools[index].as_mut().and_then(|pool| pool.free.pop()) {
                Some(set) => return Some((index, set)),
                None => self.with_room.pop_first(),
            };
        }
    }
}

impl SetLayout {
    /// The layout must have slots, and must not be for pushing.
    pub(crate) fn allocate(self: &Arc<Self>) -> Result<RawSet> {
        loop {
            let mut pools = self.pools.lock();
            if let Some((pool, raw)) = pools.take() {
                return Ok(RawSet { raw, layout: self.clone(), pool });
            }
            let count = pools.pools.iter().flatten().count();
            drop(pools);

            let pool = self.create_pool(count)?;
            let Pools { pools, with_room } = &mut *self.pools.lock();
            let index = pools.iter().position(Option::is_none).unwrap_or(pools.len());
            pools.resize_with(pools.len().max(index + 1), || None);
            pools[index] = Some(pool);
            with_room.insert(index);
        }
    }

    fn create_pool(&self, earlier: usize) -> Result<Pool> {
        let context = self.context();
        let (size, flags) = match self.kind() {
            SetKind::Table => (1, vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND),
            SetKind::Plain | SetKind::Push => {
                (LARGEST.min(8 << earlier.min(16)), vk::DescriptorPoolCreateFlags::empty())
            }
        };
        let _reservation = context.reserve_sets(size as usize)?;
        let descriptors = |slot: &Slot| vk::DescriptorPoolSize {
            ty: slot.descriptor_type(),
            descriptor_count: size * context.descriptor_count(slot),
        };
        let sizes: Vec<_> = self.slots().iter().map(descriptors).collect();
        let info =
            vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(size).pool_sizes(&sizes);
        // SAFETY: no count is 0.
        let raw = unsafe { context.raw.create_descriptor_pool(&info, None) };
        let raw = context.own(raw.during("create a descriptor pool")?);
        let layouts = vec![self.raw(); size as usize];
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(raw.raw).set_layouts(&layouts);
        // SAFETY: the pool is new, and made for exactly these.
        let free = unsafe { context.raw.allocate_descriptor_sets(&info) }
            .during("allocate descriptor sets")?;
        Ok(Pool { free, size, idle_since: Instant::now(), _raw: raw, _reservation })
    }
}

impl Context {
    /// Gives back the large pools of which no set has been in use for `idle`.
    pub(crate) fn trim_sets(&self, idle: Duration) {
        for layout in self.set_layouts.all() {
            let is_large = |pool: &Pool| pool.size == LARGEST || layout.kind() == SetKind::Table;
            let is_idle = |pool: &Pool| {
                pool.free.len() == pool.size as usize && pool.idle_since.elapsed() >= idle
            };
            let mut pools = layout.pools.lock();
            let unwanted = pools
                .pools
                .iter_mut()
                .filter_map(|pool| pool.take_if(|pool| is_large(pool) && is_idle(pool)));
            let unwanted = Vec::from_iter(unwanted);
            drop((pools, unwanted));
        }
    }
}

impl Drop for RawSet {
    fn drop(&mut self) {
        let Pools { pools, with_room } = &mut *self.layout.pools.lock();
        let pool = pools[self.pool].as_mut().expect("a pool stays while one of its sets is in use");
        pool.free.push(self.raw);
        if pool.free.len() == 1 {
            with_room.insert(self.pool);
        }
        if pool.free.len() == pool.size as usize {
            pool.idle_since = Instant::now();
        }
    }
}
