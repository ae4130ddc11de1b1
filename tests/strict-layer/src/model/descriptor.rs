//! Descriptor sets, and the parts of resources that they hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Part;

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
        let bindings = self.0.range(binding..);
        bindings
            .flat_map(|(&number, one)| (0..one.count).map(move |i| (number, i)))
            .skip(element as usize)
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

pub(crate) struct DescriptorSet {
    pub(crate) layout: Arc<SetLayout>,
    /// By binding and element. Holds only descriptors of followed resources.
    contents: Mutex<BTreeMap<(u32, u32), Part>>,
}

impl DescriptorSet {
    pub(crate) fn new(layout: Arc<SetLayout>) -> Self {
        Self { layout, contents: Mutex::default() }
    }

    pub(crate) fn duplicate(&self) -> Self {
        Self { layout: self.layout.clone(), contents: Mutex::new(self.contents.lock().clone()) }
    }

    pub(crate) fn write(&self, binding: u32, element: u32, parts: Vec<Option<Part>>) {
        let mut contents = self.contents.lock();
        for (slot, part) in self.layout.slots(binding, element).zip(parts) {
            match part {
                Some(part) => contents.insert(slot, part),
                None => contents.remove(&slot),
            };
        }
    }

    pub(crate) fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Option<Part>> {
        let contents = self.contents.lock();
        let slots = self.layout.slots(binding, element).take(count as usize);
        slots.map(|slot| contents.get(&slot).cloned()).collect()
    }

    /// What a shader that uses a binding is taken to touch.
    pub(crate) fn parts(&self, binding: u32, dynamic_offsets: &[u32]) -> Vec<Part> {
        let Some(declared) = self.layout.0.get(&binding).filter(|one| one.followed) else {
            return Vec::new();
        };
        let first = self.layout.dynamic_before(binding);
        let place = |(&(_, element), part): (&(u32, u32), &Part)| match dynamic_offsets
            .get(first + element as usize)
            .filter(|_| declared.dynamic)
        {
            Some(&offset) => part.resource.spans(
                part.spans
                    .iter()
                    .map(|span| (span.start + u64::from(offset), span.end - span.start)),
            ),
            None => part.clone(),
        };
        self.contents.lock().range((binding, 0)..=(binding, u32::MAX)).map(place).collect()
    }
}
