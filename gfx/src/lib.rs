//! GPU jobs, a texture cache and debug drawing on raw Vulkan.
//!
//! ```no_run
//! use kelson_gfx::{Gpu, TextureCache};
//!
//! let gpu = Gpu::builder().build()?;
//! let textures = TextureCache::new(&gpu)?;
//! let rock = textures.thumbnail("rock.jpg", 128); // any thread; returns at once
//! let image = textures.image_or_placeholder(&rock); // in each frame; never blocks
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at | Feature |
//! | --- | --- | --- |
//! | Open a device, and run jobs on it | [`Gpu`], [`rhi`] | |
//! | Run tasks and share their results | [`runtime`] | |
//! | Load pictures | [`textures`], [`previews`] | |
//! | Stream their mips within a budget | [`streaming`] | |
//! | Draw them, or text | [`sprites`], [`text`] | |
//! | Build pipelines on workers | [`pipelines`] | `compile` for GLSL files |
//! | Draw shapes from any thread | [`debug`], [`overlay`] | `debug-draw` in release builds |
//! | Open a window with a camera | `viewer` | `window` |
//! | Load models, and make ragdolls of them | `model`, `physics` | `gltf`, `rapier` |
//! | Draw entities and graphs | `scene`, `graph` | `scene` |
//! | See where the time goes | [`TimelineRecorder`] | `tracy` for Tracy |
//! | Draw egui | `egui` | `egui` |

#[cfg(all(test, feature = "rapier"))]
mod promises;
#[cfg(feature = "window")]
pub mod viewer;

pub use glam;
pub use kelson_decode as decode;
#[doc(inline)]
pub use kelson_gfx_core::{
    BuildError, Camera, Camera2d, Color, DepthOrder, Gpu, GpuBuilder, LoadOptions, Orbit, Rect,
    Texture, TextureCache, TextureSource, TimelineRecorder, Watch, pipelines, sprites, textures,
    textures::streaming,
};
#[doc(inline)]
pub use kelson_gfx_debug::{self as debug, debug_draw};
#[cfg(feature = "egui")]
#[doc(inline)]
pub use kelson_gfx_egui as egui;
#[doc(inline)]
pub use kelson_gfx_physics::overlay;
#[cfg(feature = "rapier")]
#[doc(inline)]
pub use kelson_gfx_physics::rapier as physics;
#[doc(inline)]
pub use kelson_gfx_previews as previews;
#[cfg(feature = "scene")]
#[doc(inline)]
pub use kelson_gfx_scene as scene;
pub use kelson_rhi as rhi;
pub use kelson_runtime as runtime;
pub use kelson_shaders as shaders;

/// Graphs of labelled nodes and edges. [`kelson_gfx_graph`] has an example.
#[cfg(feature = "scene")]
pub mod graph {
    #[doc(inline)]
    pub use {kelson_gfx_graph::*, kelson_gfx_scene::GraphPanel};
}

/// Models from glTF and OBJ files. [`kelson_gfx_models`] has an example.
#[cfg(feature = "gltf")]
pub mod model {
    #[doc(inline)]
    pub use kelson_gfx_models::{
        AlphaMode, BoneCollider, BoneConstraint, Bounds, Clip, Displacement, Geometry, GpuMesh,
        GpuModel, GpuPrimitive, ImageData, Material, Mesh, Model, ModelBlas, ModelCache,
        ModelError, ModelRenderer, Node, Part, Pose, Primitive, ReadOptions, Skin, Skinner,
        TextureRef, Topology, Transform, Vertex, Wrap,
    };
}

/// Text that is sharp at any size. [`kelson_gfx_core::text`] says how.
pub mod text {
    #[doc(inline)]
    pub use kelson_gfx_core::text::{Anchor, TextBatch, TextRenderer, TextStyle};
}
