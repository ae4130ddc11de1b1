//! The live buffers, images and pipelines.

use crate::{Buffer, Device, Image, Pipeline};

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

impl Device {
    /// Every live buffer, image and pipeline, oldest first.
    pub fn objects(&self) -> Vec<Object> {
        let objects = self.context().registry.objects().filter_map(|object| {
            let typed = object.downcast().map(Buffer).map(Object::Buffer);
            let typed = typed.or_else(|other| other.downcast().map(Image).map(Object::Image));
            typed.or_else(|other| other.downcast().map(Pipeline).map(Object::Pipeline)).ok()
        });
        objects.collect()
    }
}
