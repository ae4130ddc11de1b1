//! Kelson's built-in SPIR-V, and an optional GLSL compiler.
//!
//! The built-in shaders are compiled ahead of time, so using them needs no compiler.
//! [`include_spirv!`] embeds your own SPIR-V in the same way. [`FULLSCREEN_VERT`] is for anybody's
//! passes. The others are private to the parts of `kelson-gfx`; their sources are in [`GLSL_DIR`].
//!
//! The `compile` feature adds the module `compile`, which turns GLSL into SPIR-V at run time.

mod builtin;
#[cfg(feature = "compile")]
pub mod compile;
mod embed;

pub use builtin::{Builtin, FULLSCREEN_VERT, GLSL_DIR};
#[doc(hidden)]
pub use embed::words as __words;
