//! Vulkan 1.3 without barriers, ownership transfers or deletion queues to write.
//!
//! Record on any thread and for any [`Queue`], submit in any order, and drop anything at any
//! time. Barriers, semaphore waits and queue ownership transfers are derived for each mip, layer
//! and byte range. Misuse is an [`Error`], and every object gives its raw handle.
//!
//! ```no_run
//! use kelson_rhi::{Access, Device, ImageDesc, Queue, vk};
//!
//! let device = Device::builder().build()?;
//! let image = device.create_image("dot", &ImageDesc::d2(vk::Format::R8G8B8A8_SRGB, [1, 1]))?;
//!
//! let mut upload = device.encoder(Queue::Upload)?;
//! upload.write_image(&image, &[255_u8, 128, 0, 255])?;
//! upload.hand_over(&image, Queue::Graphics, Access::TRANSFER_READ)?; // optional, saves a submit
//! upload.submit()?;
//!
//! let mut graphics = device.encoder(Queue::Graphics)?;
//! let pixel = graphics.read_image(&image)?; // waits for the upload, and acquires the image
//! graphics.submit()?;
//! assert_eq!(pixel.wait::<u8>()?, [255, 128, 0, 255]);
//! # Ok::<(), kelson_rhi::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | Open a device, or adopt your engine's | [`DeviceBuilder`], [`FeatureSet`], [`Host`] |
//! | Make resources | [`BufferDesc`], [`ImageDesc`], [`SamplerDesc`], [`Staging`] |
//! | Share memory between passes | [`Transients`], [`ResourceHeap`] |
//! | Make pipelines | [`Shader`], [`GraphicsDesc`], [`ComputeDesc`] |
//! | Bind resources | [`Binding`], [`BindingSet`], [`BindingLayout`], [`TextureTable`] |
//! | Record and submit | [`Encoder`], [`Pass`], [`Compute`], [`Fence`] |
//! | Trace rays | [`Blas`], [`Tlas`], [`RayDesc`], [`Trace`] |
//! | Record once, submit often | [`KeptRecording`], [`KeptBundle`] |
//! | Run a frame loop | [`Swapchain`], [`Frames`], [`HostFrame`] |
//! | Share with CUDA or another process, on Unix | `ExternalMemory`, `ExternalSemaphore` |
//! | See what happened | [`inspect`] |
//!
//! # Errors
//!
//! Any call that reaches the driver can also fail with [`Error::OutOfMemory`] or
//! [`Error::DeviceLost`], and any call refuses an object of another device. The `# Errors`
//! sections name the other causes.
//!
//! # Other crates
//!
//! Those whose types appear in this API are re-exported, so that your versions need not match:
//! [`ash`] with its [`vk`], [`bytemuck`], [`raw_window_handle`] and [`vk_mem`].

#![cfg_attr(not(unix), allow(dead_code, reason = "only Unix has external memory"))]

mod access;
mod binding;
mod command;
mod context;
mod device;
mod driver;
mod error;
mod format;
mod frame;
mod init;
pub mod inspect;
mod journal;
mod kinds;
mod lock;
mod memory;
mod pipeline;
mod queue;
mod recording;
mod reflect;
mod resource;
mod slot;
mod structure;
mod track;
mod tracked;

pub(crate) use access::Scope;
#[cfg(unix)]
pub use resource::{
    ExternalMemory, ExternalMemoryInfo, ExternalSemaphore, ExternalWait, SemaphoreKind,
};
#[cfg(feature = "tracy")]
pub use tracy_client;
pub use {
    access::Access,
    ash::{self, vk},
    binding::{Binding, BindingSet, TableEntry, TextureSlot, TextureTable},
    bytemuck,
    command::{
        Attachment, Bundle, Clear, Compute, Encoder, Export, KeptBundle, KeptRecording, Pass,
        PassDesc, Query, Readback, Recording, Trace,
    },
    context::{Fence, Teardown},
    device::{Device, FrameHook},
    driver::{Adapter, FeatureSet, Features, Message, Queue, QueueInfo, RequiredFeatures},
    error::{Error, Explanation, Result},
    format::{Block, Numeric},
    frame::{Frame, Frames, HostFrame, Swapchain, SwapchainDesc, Window, WindowFrame},
    init::{DeviceBuilder, Host},
    memory::Memory,
    pipeline::{
        BindingDesc, BindingLayout, Blend, ComputeDesc, GraphicsDesc, HitGroup, ImportDesc,
        LayoutDesc, Pipeline, PipelineLayout, RayDesc, Shader, Targets, VertexLayout,
    },
    raw_window_handle,
    resource::{
        Buffer, BufferDesc, BufferSlice, Footprint, Image, ImageDesc, ImageSlice, Part, ReadGuard,
        ResourceHeap, Sampler, SamplerDesc, Source, Staged, Staging, Structure, Transient,
        TransientFrame, Transients, WriteGuard,
    },
    structure::{Blas, BlasDesc, BlasSet, Geometry, Instance, Instances, Tlas, TlasDesc},
    vk_mem,
};
