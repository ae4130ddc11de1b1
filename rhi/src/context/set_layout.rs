//! Descriptor set layouts, each shared by all who declare the same, and their sets.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Context, Owned};
use crate::{Result, error::During, format::Numeric};

/// One binding, and what an image must be to suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub binding: u32,
    pub kind: vk::DescriptorType,
    /// 0 for a run-time array.
    pub count: u32,
    pub view: vk::ImageViewType,
    pub multisampled: bool,
    pub numeric: Option<Numeric>,
}

impl Slot {
    /// `uniform sampler2D textures[]`
    pub(crate) const TABLE: Self = Self {
        binding: 0,
        kind: vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        count: 0,
        view: vk::ImageViewType::TYPE_2D,
        multisampled: false,
        numeric: Some(Numeric::Float),
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SetKind {
    Plain,
    Push,
    /// Its one slot is [`Slot::TABLE`].
    Table,
}

type Key = (SetKind, Vec<Slot>);

#[derive(Default)]
pub(crate) struct SetLayouts(Mutex<FxHashMap<Key, Weak<SetLayout>>>);

pub(crate) struct SetLayout {
    key: Key,
    sets: Mutex<Sets>,
    raw: Owned<vk::DescriptorSetLayout>,
}

/// Pools hold sets of one layout, so they never fragment, and a set is reused and never freed.
#[derive(Default)]
struct Sets {
    free: Vec<vk::DescriptorSet>,
    pools: Vec<Owned<vk::DescriptorPool>>,
}

/// A descriptor set, which goes back to its layout when dropped.
pub(crate) struct RawSet {
    pub raw: vk::DescriptorSet,
    pub layout: Arc<SetLayout>,
}

impl Context {
    /// The number of places in every table. The rest of the limit is left to other sets.
    pub(crate) fn table_capacity(&self) -> u32 {
        (self.adapter.table_limit / 2).min(1 << 16)
    }

    /// `slots` must be sorted by binding, and `kind` supported.
    pub(crate) fn set_layout(
        self: &Arc<Self>,
        kind: SetKind,
        slots: Vec<Slot>,
    ) -> Result<Arc<SetLayout>> {
        let key = (kind, slots);
        let mut known = self.set_layouts.0.lock();
        if let Some(layout) = known.get(&key).and_then(Weak::upgrade) {
            return Ok(layout);
        }
        let layout =
            Arc::new(SetLayout { raw: self.create_set_layout(&key)?, key, sets: Mutex::default() });
        known.retain(|_, layout| layout.strong_count() > 0);
        known.insert(layout.key.clone(), Arc::downgrade(&layout));
        Ok(layout)
    }

    fn descriptor_count(&self, slot: &Slot) -> u32 {
        if slot.count == 0 { self.table_capacity() } else { slot.count }
    }

    fn create_set_layout(
        self: &Arc<Self>,
        (kind, slots): &Key,
    ) -> Result<Owned<vk::DescriptorSetLayout>> {
        use vk::{DescriptorBindingFlags as Is, DescriptorSetLayoutCreateFlags as Flags};
        let binding = |slot: &Slot| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(slot.binding)
                .descriptor_type(slot.kind)
                .descriptor_count(self.descriptor_count(slot))
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings: Vec<_> = slots.iter().map(binding).collect();
        let table = [Is::PARTIALLY_BOUND | Is::UPDATE_AFTER_BIND | Is::UPDATE_UNUSED_WHILE_PENDING];
        let mut table =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&table);
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let info = match kind {
            SetKind::Plain => info,
            SetKind::Push => info.flags(Flags::PUSH_DESCRIPTOR_KHR),
            SetKind::Table => info.flags(Flags::UPDATE_AFTER_BIND_POOL).push_next(&mut table),
        };
        // SAFETY: the bindings are distinct, and the device supports the kind.
        let raw = unsafe { self.raw.create_descriptor_set_layout(&info, None) };
        Ok(self.own(raw.during("create a descriptor set layout")?))
    }
}

impl SetLayout {
    pub(crate) fn kind(&self) -> SetKind {
        self.key.0
    }

    pub(crate) fn slots(&self) -> &[Slot] {
        &self.key.1
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.raw.context
    }

    pub(crate) fn raw(&self) -> vk::DescriptorSetLayout {
        self.raw.raw
    }

    /// The layout must have slots, and must not be for pushing.
    pub(crate) fn allocate(self: &Arc<Self>) -> Result<RawSet> {
        let mut sets = self.sets.lock();
        loop {
            match sets.free.pop() {
                Some(raw) => return Ok(RawSet { raw, layout: self.clone() }),
                None => self.grow(&mut sets)?,
            }
        }
    }

    fn grow(&self, sets: &mut Sets) -> Result<()> {
        let context = self.context();
        let (count, flags) = match self.kind() {
            SetKind::Table => (1, vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND),
            _ => (8 << sets.pools.len().min(7), vk::DescriptorPoolCreateFlags::empty()),
        };
        let size = |slot: &Slot| vk::DescriptorPoolSize {
            ty: slot.kind,
            descriptor_count: count * context.descriptor_count(slot),
        };
        let sizes: Vec<_> = self.slots().iter().map(size).collect();
        let info =
            vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(count).pool_sizes(&sizes);
        // SAFETY: no count is 0.
        let pool = unsafe { context.raw.create_descriptor_pool(&info, None) };
        let pool = context.own(pool.during("create a descriptor pool")?);
        let layouts = vec![self.raw(); count as usize];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool.raw)
            .set_layouts(&layouts);
        // SAFETY: the pool is new, and made for exactly these.
        sets.free = unsafe { context.raw.allocate_descriptor_sets(&info) }
            .during("allocate descriptor sets")?;
        sets.pools.push(pool);
        Ok(())
    }
}

impl Drop for RawSet {
    fn drop(&mut self) {
        self.layout.sets.lock().free.push(self.raw);
    }
}
