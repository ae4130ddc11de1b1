//! Each check and fault of the layer, with the mistake planted in raw Vulkan and without it.

#![expect(
    clippy::undocumented_unsafe_blocks,
    clippy::multiple_unsafe_ops_per_block,
    reason = "nearly every line is a Vulkan call, and the validation layer checks each"
)]

mod aliasing;
mod attachments;
mod copies;
mod descriptors;
mod draws;
mod elements;
mod environment;
mod faults;
mod hazards;
mod holding;
mod memory;
mod meshes;
mod observation;
mod pipelines;
mod plant;
mod rig;
mod table;
mod topologies;
mod transfers;
mod window_x11;
