//! The live buffers, images, acceleration structures and pipelines.

use crate::{Blas, Buffer, Device, Image, Pipeline, Tlas};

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
    /// A bottom-level acceleration structure.
    Blas(Blas),
    /// A top-level acceleration structure.
    Tlas(Tlas),
}

impl Device {
    /// Every live buffer, image, acceleration structure and pipeline, oldest first.
    pub fn objects(&self) -> Vec<Object> {
        let objects = self.context().registry.objects().filter_map(|object| {
            let typed = object.downcast().map(Buffer).map(Object::Buffer);
            let typed = typed.or_else(|other| other.downcast().map(Image).map(Object::Image));
            let typed = typed.or_else(|other| other.downcast().map(Blas).map(Object::Blas));
            let typed = typed.or_else(|other| other.downcast().map(Tlas).map(Object::Tlas));
            typed.or_else(|other| other.downcast().map(Pipeline).map(Object::Pipeline)).ok()
        });
        objects.collect()
    }
}
