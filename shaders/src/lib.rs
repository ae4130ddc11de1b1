//! Kelson's built-in SPIR-V, and an optional GLSL compiler.
//!
//! The built-in shaders are compiled ahead of time, so using them needs no compiler.
//! [`include_spirv!`] embeds your own SPIR-V in the same way. [`FULLSCREEN_VERT`] is for anybody's
//! passes. The others in [`ALL`] are the insides of `kelson-gfx`, and change with it.
//!
//! The `compile` feature adds the module `compile`, which turns GLSL into SPIR-V at run time.

mod builtin;
#[cfg(feature = "compile")]
pub mod compile;
mod embed;

#[doc(hidden)]
pub use builtin::*;
pub use builtin::{ALL, FULLSCREEN_VERT};
#[doc(hidden)]
pub use embed::words as __words;

/// A shader that ships with Kelson. Its entry point is `main`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Builtin {
    /// The source file, relative to [`GLSL_DIR`].
    pub path: &'static str,
    /// The GLSL text, with its `#include` lines as written.
    pub source: &'static str,
    /// SPIR-V for Vulkan 1.3, with names kept for reflection.
    pub spirv: &'static [u32],
}

/// The folder of the built-in sources on the machine that built this crate, for hot reload.
pub const GLSL_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/glsl");
