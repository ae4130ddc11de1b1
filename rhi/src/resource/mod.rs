//! Buffers, images, samplers and staging memory.

mod buffer;
#[cfg(unix)]
mod external;
mod footprint;
mod heap;
mod host;
mod image;
mod image_desc;
mod image_slice;
mod import;
mod part;
mod sampler;
mod source;
mod staging;
mod transient;
mod view;

#[cfg(unix)]
pub use external::{
    ExternalMemory, ExternalMemoryInfo, ExternalSemaphore, ExternalWait, SemaphoreKind,
};
pub(crate) use source::Origin;
pub use {
    buffer::{Buffer, BufferDesc, BufferSlice},
    footprint::Footprint,
    heap::ResourceHeap,
    host::{ReadGuard, WriteGuard},
    image::Image,
    image_desc::ImageDesc,
    image_slice::ImageSlice,
    part::{Part, Structure},
    sampler::{Sampler, SamplerDesc},
    source::Source,
    staging::{Staged, Staging},
    transient::{Transient, TransientFrame, Transients},
};
