//! Descriptor sets, and the parts of resources that they hold.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::{Objects, Part, Structure};
use crate::Object;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Binding {
    pub(crate) count: u32,
    pub(crate) dynamic: bool,
    /// False where a shader may leave descriptors alone that the layer would count as used.
    pub(crate) followed: bool,
}

#[derive(Default, PartialEq)]
pub(crate) struct SetLayout(pub(crate) BTreeMap<u32, Binding>);

impl SetLayout {
    /// The (binding, element) pairs from one on: an update runs over into the next bindings.
    pub(crate) fn slots(&self, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut skip = element;
        self.0.range(binding..).flat_map(move |(&number, one)| {
            let first = skip.min(one.count);
            skip -= first;
            (first..one.count).map(move |index| (number, index))
        })
    }

    /// The number of dynamic offsets that the bindings before this one take.
    pub(crate) fn dynamic_before(&self, binding: u32) -> usize {
        self.0
            .range(..binding)
            .filter(|(_, one)| one.dynamic)
            .map(|(_, one)| one.count as usize)
            .sum()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Descriptor {
    /// `None` for a sampler, and for a null descriptor.
    pub(crate) part: Option<Part>,
    /// Its accesses are listed when its children are known, so it has no `part`.
    pub(crate) structure: Option<Arc<Structure>>,
    /// Of an image.
    pub(crate) layout: Option<vk::ImageLayout>,
    /// The accesses that its type allows.
    pub(crate) mask: vk::AccessFlags2,
    /// What must outlive its uses, each with the number of its creation, since handles are reused.
    pub(crate) objects: Vec<(Object, u64)>,
}

impl Descriptor {
    pub(super) fn destroyed(&self, objects: &Objects) -> Option<&Object> {
        let gone = |(object, number): &&(Object, u64)| {
            objects.creation(object.kind, object.handle) != Some(*number)
        };
        self.objects.iter().find(gone).map(|(object, _)| object)
    }
}

pub(crate) struct DescriptorSet {
    /// 0 for a pushed set.
    pub(crate) handle: u64,
    pub(crate) layout: Arc<SetLayout>,
    /// By binding and element. Each write makes a new `Arc`.
    contents: Mutex<BTreeMap<(u32, u32), Arc<Descriptor>>>,
}

impl DescriptorSet {
    pub(crate) fn new(handle: u64, layout: Arc<SetLayout>) -> Self {
        Self { handle, layout, contents: Mutex::default() }
    }

    pub(crate) fn duplicate(&self) -> Self {
        let contents = Mutex::new(self.contents.lock().clone());
        Self { handle: 0, layout: self.layout.clone(), contents }
    }

    pub(crate) fn write(&self, binding: u32, element: u32, descriptors: Vec<Option<Descriptor>>) {
        let mut contents = self.contents.lock();
        for (slot, descriptor) in self.layout.slots(binding, element).zip(descriptors) {
            match descriptor {
                Some(descriptor) => contents.insert(slot, Arc::new(descriptor)),
                None => contents.remove(&slot),
            };
        }
    }

    pub(crate) fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Option<Descriptor>> {
        let contents = self.contents.lock();
        let slots = self.layout.slots(binding, element).take(count as usize);
        slots.map(|slot| contents.get(&slot).map(|one| Descriptor::clone(one))).collect()
    }

    pub(super) fn get(&self, binding: u32, element: u32) -> Option<Arc<Descriptor>> {
        self.contents.lock().get(&(binding, element)).cloned()
    }

    /// Some elements of a binding, moved by their dynamic offsets.
    pub(super) fn placed(
        &self,
        binding: u32,
        elements: RangeInclusive<u32>,
        dynamic_offsets: &[u32],
    ) -> Vec<Descriptor> {
        let dynamic = self.layout.0.get(&binding).is_some_and(|one| one.dynamic);
        let first = self.layout.dynamic_before(binding);
        let place = |(&(_, element), descriptor): (&(u32, u32), &Arc<Descriptor>)| {
            let mut descriptor = Descriptor::clone(descriptor);
            if dynamic
                && let Some(&offset) = dynamic_offsets.get(first + element as usize)
                && let Some(part) = &mut descriptor.part
            {
                let moved =
                    |span: &Range<u64>| (span.start + u64::from(offset), span.end - span.start);
                *part = part.resource.spans(part.spans.iter().map(moved));
            }
            descriptor
        };
        let slots = (binding, *elements.start())..=(binding, *elements.end());
        self.contents.lock().range(slots).map(place).collect()
    }
}
