//! Kelson's benchmarks. Each suite is a module behind the cargo feature of the same name.

#[cfg(feature = "debug")]
mod debug;
#[cfg(any(feature = "rhi", feature = "textures"))]
mod frames;
#[cfg(any(feature = "rhi", feature = "textures"))]
mod fresh;
pub mod harness;
#[cfg(feature = "rhi")]
pub mod rhi;
#[cfg(feature = "runtime")]
mod runtime;
#[cfg(feature = "textures")]
pub mod textures;
#[cfg(feature = "thumbs")]
pub mod thumbs;

use harness::Bench;

/// Measures a suite's rows through the harness.
pub type Suite = fn(&mut Bench) -> anyhow::Result<()>;

/// The suites in this build.
pub const SUITES: &[(&str, Suite)] = &[
    // Each is `(NAME, NAME::run)`, under its feature.
    #[cfg(feature = "debug")]
    ("debug", debug::run),
    #[cfg(feature = "rhi")]
    ("rhi", rhi::run),
    #[cfg(feature = "runtime")]
    ("runtime", runtime::run),
    #[cfg(feature = "textures")]
    ("textures", textures::run),
    #[cfg(feature = "thumbs")]
    ("thumbs", thumbs::run),
];
