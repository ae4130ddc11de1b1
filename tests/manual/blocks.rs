//! The manual's Rust blocks, as `build.rs` wraps them. That this module compiles is the test.

#![allow(
    dead_code,
    unused_assignments,
    unused_imports,
    unused_mut,
    unused_variables,
    clippy::all,
    reason = "the blocks are excerpts"
)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[path = "guide/src/cube.rs"]
mod cube;
#[path = "guide/src/gallery.rs"]
mod gallery;
#[path = "guide/src/swarm.rs"]
mod swarm;

/// What every block may name without a `use`. A page that needs a name which two of these modules
/// have imports it in its section of `context.txt`.
mod prelude {
    pub(super) use std::path::{Path, PathBuf};
    pub(super) use std::{ops::Range, sync::Arc, time::Duration};

    pub(super) use kelson_gfx::decode::{ColorSpace, DiskCache, ImageFile, TextureOptions};
    pub(super) use kelson_gfx::glam::*;
    pub(super) use kelson_gfx::rhi::{Device, Geometry, Queue, Result, *};
    pub(super) use kelson_gfx::runtime::{BoxError, Cache, Handle, Permits, Priority, Scheduler};
    pub(super) use kelson_gfx::{debug::*, graph::*, model::*, overlay::*, physics::*, scene::*};
    pub(super) use kelson_gfx::{pipelines::*, sprites::*, streaming::*, text::*, textures::*};
    pub(super) use kelson_gfx::{shaders::include_spirv, viewer::*, *};

    pub(super) use super::{cube::Cube, gallery::Gallery, swarm::Swarm};

    /// A value that the reader is taken to have.
    pub(super) fn given<T>() -> T {
        unreachable!("the blocks never run")
    }
}
