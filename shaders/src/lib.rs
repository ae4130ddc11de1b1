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
pub struct Builtin {
    // Private, because safe code may make a pipeline from any `Builtin`.
    path: &'static str,
    source: &'static str,
    spirv: &'static [u32],
}

impl Builtin {
    /// The source file, relative to [`GLSL_DIR`].
    pub const fn path(self) -> &'static str {
        self.path
    }

    /// The GLSL text, with its `#include` lines as written.
    pub const fn source(self) -> &'static str {
        self.source
    }

    /// SPIR-V for Vulkan 1.3, with names kept for reflection.
    pub const fn spirv(self) -> &'static [u32] {
        self.spirv
    }
}

/// The folder of the built-in sources on the machine that built this crate, for hot reload.
pub const GLSL_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/glsl");
