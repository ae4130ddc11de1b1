//! Every test that opens a device through Kelson. The harness is the library of this crate.

#[cfg(target_os = "linux")]
mod cores;
mod debug;
#[cfg(target_os = "linux")]
mod exit;
#[cfg(feature = "scene")]
mod graph;
#[cfg(feature = "scene")]
mod mesh_pass;
#[cfg(feature = "gltf")]
mod models;
mod previews;
mod rhi;
#[cfg(feature = "scene")]
mod scene;
mod textures;
#[cfg(feature = "egui")]
mod ui;
