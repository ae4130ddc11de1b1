//! The live buffers, images and pipelines.

use std::sync::Weak;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{
    Buffer, Device, Image, Pipeline,
    pipeline::PipelineObject,
    resource::{BufferObject, ImageObject, Resource},
};

/// A live object. Holding it keeps it alive.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Object {
    /// A buffer.
    Buffer(Buffer),
    /// An image.
    Image(Image),
    /// A pipeline.
    Pipeline(Pipeline),
}

#[derive(Clone)]
pub(crate) enum Entry {
    Buffer(Weak<Resource<BufferObject>>),
    Image(Weak<Resource<ImageObject>>),
    Pipeline(Weak<PipelineObject>),
}

#[derive(Default)]
pub(crate) struct Registry(Mutex<FxHashMap<u64, Entry>>);

impl Registry {
    pub(crate) fn add(&self, id: u64, entry: Entry) {
        self.0.lock().insert(id, entry);
    }

    pub(crate) fn remove(&self, id: u64) {
        self.0.lock().remove(&id);
    }
}

impl Device {
    /// Every live buffer, image and pipeline, oldest first.
    pub fn objects(&self) -> Vec<Object> {
        let mut entries: Vec<_> = self.context().registry.0.lock().clone().into_iter().collect();
        entries.sort_unstable_by_key(|(id, _)| *id);
        let upgrade = |(_, entry)| match entry {
            Entry::Buffer(weak) => weak.upgrade().map(Buffer).map(Object::Buffer),
            Entry::Image(weak) => weak.upgrade().map(Image).map(Object::Image),
            Entry::Pipeline(weak) => weak.upgrade().map(Pipeline).map(Object::Pipeline),
        };
        entries.into_iter().filter_map(upgrade).collect()
    }
}
