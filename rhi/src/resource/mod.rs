//! Buffers, images, samplers and staging memory.

mod allocation;
mod blocks;
mod buffer;
mod host;
mod image;
mod image_desc;
mod image_slice;
mod interop;
mod part;
mod sampler;
mod source;
mod staging;
mod tracked;
mod view;

pub use {
    allocation::Memory,
    buffer::{Buffer, BufferDesc, BufferSlice},
    host::{ReadGuard, WriteGuard},
    image::Image,
    image_desc::ImageDesc,
    image_slice::ImageSlice,
    interop::Export,
    part::Part,
    sampler::{Sampler, SamplerDesc},
    source::Source,
    staging::{Staged, Staging},
};
pub(crate) use {
    blocks::Blocks,
    buffer::BufferObject,
    image::ImageObject,
    source::Origin,
    staging::{Region, StagingPool},
    tracked::{AnyResource, Handle, Resource, Status, Tracked},
};
