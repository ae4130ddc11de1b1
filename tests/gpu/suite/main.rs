//! Every test that opens a device through Kelson. The harness is the library of this crate.

mod debug;
mod previews;
mod rhi;
#[cfg(feature = "scene")]
mod scene;
mod textures;
#[cfg(feature = "egui")]
mod ui;
