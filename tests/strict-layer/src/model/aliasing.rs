//! Resources that are bound to the same memory.
//!
//! Each byte remembers the resource that last touched it. When another does, that access must come
//! after the first one's, as between two accesses of one resource. Buffers may share their contents.
//! An image shares them with nothing: it must start again from the undefined layout, and bytes that
//! it had must be written before a buffer reads them.

use std::ops::Range;
use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::Mutex;

use super::range_map::RangeMap;
use super::{Part, Resource};

/// A `VkDeviceMemory`.
pub(crate) struct Memory {
    /// How many live resources are bound to each byte.
    bound: Mutex<RangeMap<u32>>,
    users: Mutex<RangeMap<User>>,
}

#[derive(Clone, Default)]
struct User(Weak<Resource>);

impl PartialEq for User {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

pub(super) struct Binding {
    memory: Arc<Memory>,
    bytes: Range<u64>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            bound: Mutex::new(RangeMap::new(0)),
            users: Mutex::new(RangeMap::new(User::default())),
        }
    }
}

impl Binding {
    /// Returns whether any byte is bound more than once.
    fn count(&self, change: i32) -> bool {
        let mut bound = self.memory.bound.lock();
        let runs = bound.runs(self.bytes.clone());
        for (span, count) in &runs {
            bound.set(span.clone(), count.saturating_add_signed(change));
        }
        runs.iter().any(|(_, count)| *count > 0)
    }
}

impl Resource {
    /// Returns whether it overlaps another.
    pub(crate) fn bind(&self, memory: &Arc<Memory>, bytes: Range<u64>) -> bool {
        self.binding.get_or_init(|| Binding { memory: memory.clone(), bytes }).count(1)
    }

    /// The work that used it has finished, or validation says so.
    pub(crate) fn unbind(self: &Arc<Self>) {
        let Some(binding) = self.binding.get() else { return };
        binding.count(-1);
        let mut users = binding.memory.users.lock();
        let own = User(Arc::downgrade(self));
        for (span, _) in
            users.runs(binding.bytes.clone()).into_iter().filter(|(_, user)| *user == own)
        {
            users.set(span, User::default());
        }
    }

    fn is_image(&self) -> bool {
        self.kind == vk::ObjectType::IMAGE
    }

    /// Its cells that lie in some bytes of its memory. Where an image keeps which is unknown.
    fn cells_in(self: &Arc<Self>, bytes: &Range<u64>) -> Part {
        match self.binding.get().filter(|_| !self.is_image()) {
            Some(binding) => self.bytes(bytes.start - binding.bytes.start, bytes.end - bytes.start),
            None => self.subresources(vk::ImageSubresourceRange {
                aspect_mask: vk::ImageAspectFlags::COLOR | vk::ImageAspectFlags::STENCIL,
                level_count: vk::REMAINING_MIP_LEVELS,
                layer_count: vk::REMAINING_ARRAY_LAYERS,
                ..Default::default()
            }),
        }
    }
}

/// A resource's use of bytes that another has used.
pub(super) struct Takeover {
    pub(super) from: Part,
    /// The cells of the new user that have lost their contents.
    pub(super) lost: Option<Part>,
}

impl Part {
    /// Makes its resource the last user of the bytes that it touches.
    pub(super) fn take_memory(&self) -> Vec<Takeover> {
        let resource = &self.resource;
        let Some(Binding { memory, bytes }) = resource.binding.get() else { return Vec::new() };
        let touched = match resource.is_image() {
            true => vec![bytes.clone()],
            false => self
                .spans
                .iter()
                .map(|span| bytes.start + span.start..bytes.start + span.end)
                .collect(),
        };
        let mut users = memory.users.lock();
        let mut takeovers = Vec::new();
        for bytes in touched {
            for (span, user) in users.runs(bytes.clone()) {
                if let Some(old) = user.0.upgrade().filter(|old| !Arc::ptr_eq(old, resource)) {
                    let lost =
                        (old.is_image() || resource.is_image()).then(|| resource.cells_in(&span));
                    takeovers.push(Takeover { from: old.cells_in(&span), lost });
                }
            }
            users.set(bytes, User(Arc::downgrade(resource)));
        }
        takeovers
    }
}
