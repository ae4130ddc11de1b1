//! Descriptor set layouts, each shared by all who declare the same.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Context, Owned, set_pool::Pools};
use crate::{Result, error::During, kinds::DescriptorKind as Kind, slot::Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SetKind {
    Plain,
    Push,
    /// It has run-time arrays, and perhaps samplers. Its slots ask nothing of their resources.
    Table,
}

type Key = (SetKind, Vec<Slot>);

#[derive(Default)]
pub(crate) struct SetLayouts(Mutex<FxHashMap<Key, Weak<SetLayout>>>);

impl SetLayouts {
    pub(super) fn all(&self) -> Vec<Arc<SetLayout>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}

pub(crate) struct SetLayout {
    key: Key,
    pub(super) pools: Mutex<Pools>,
    raw: Owned<vk::DescriptorSetLayout>,
}

impl Context {
    /// The number of places for one kind in every table, or 0 if tables cannot hold it. The rest
    /// of the device's limits is left to other arrays and sets.
    pub(crate) fn table_capacity(&self, kind: Kind) -> u32 {
        let (most, offered) = match kind {
            Kind::CombinedImageSampler | Kind::SampledImage => {
                (1 << 17, self.features.descriptor_indexing)
            }
            Kind::Sampler => (1 << 12, self.features.descriptor_indexing),
            Kind::StorageImage => (1 << 14, self.features.storage_tables),
            Kind::StorageBuffer => (1 << 17, self.features.storage_tables),
            Kind::UniformBuffer
            | Kind::UniformTexelBuffer
            | Kind::StorageTexelBuffer
            | Kind::InputAttachment
            | Kind::AccelerationStructure => (0, false),
        };
        let limits = &self.adapter.table_limits;
        let limits =
            kind.row().limits.iter().map(|limit| limits.of(*limit)).chain([limits.resources]);
        if offered { limits.map(|limit| limit / 2).fold(most, u32::min) } else { 0 }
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
        let layout = Arc::new(SetLayout {
            raw: self.create_set_layout(&key)?,
            key,
            pools: Mutex::default(),
        });
        known.retain(|_, layout| layout.strong_count() > 0);
        known.insert(layout.key.clone(), Arc::downgrade(&layout));
        Ok(layout)
    }

    pub(crate) fn descriptor_count(&self, slot: &Slot) -> u32 {
        if slot.count == 0 { self.table_capacity(slot.kind) } else { slot.count }
    }

    fn create_set_layout(
        self: &Arc<Self>,
        (kind, slots): &Key,
    ) -> Result<Owned<vk::DescriptorSetLayout>> {
        use vk::{DescriptorBindingFlags as Is, DescriptorSetLayoutCreateFlags as Flags};
        let binding = |slot: &Slot| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(slot.binding)
                .descriptor_type(slot.descriptor_type())
                .descriptor_count(self.descriptor_count(slot))
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings: Vec<_> = slots.iter().map(binding).collect();
        let table = Is::PARTIALLY_BOUND | Is::UPDATE_AFTER_BIND | Is::UPDATE_UNUSED_WHILE_PENDING;
        let table = vec![table; slots.len()];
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
    /// Equal for equal layouts while they live, since they are interned.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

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
}
