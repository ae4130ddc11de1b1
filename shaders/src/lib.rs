//! Kelson's built-in SPIR-V, and compilers of GLSL and Slang.
//!
//! The built-in shaders are compiled ahead of time, so using them needs no compiler.
//! [`include_spirv!`] embeds your own SPIR-V in the same way. [`FULLSCREEN_VERT`] is for anybody's
//! passes. The others are private to the parts of `kelson-gfx`; their sources are in [`GLSL_DIR`].
//!
//! [`compile`] makes SPIR-V at run time: of Slang through `slangc`, and of GLSL with the feature `compile`.

mod builtin;
pub mod compile;
mod embed;

pub use builtin::{Builtin, FULLSCREEN_VERT, GLSL_DIR};
#[doc(hidden)]
pub use embed::words as __words;
