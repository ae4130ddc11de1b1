//! One module for each command. Each has an `Args` struct and `fn run(Args) -> Result<Outcome>`.

#[cfg(feature = "samples")]
mod cholesky;
#[cfg(feature = "samples")]
mod compress;
#[cfg(feature = "samples")]
mod deferred;
#[cfg(feature = "rapier")]
mod forces;
mod info;
#[cfg(feature = "samples")]
mod lines;
#[cfg(feature = "samples")]
mod replay;
#[cfg(feature = "samples")]
mod scene;
#[cfg(feature = "samples")]
mod skeleton;
#[cfg(feature = "samples")]
mod stream;
mod thumbs;

use anyhow::Result;

use crate::status::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Factorise a matrix as a graph of tasks, and print what its trace says
    #[cfg(feature = "samples")]
    Cholesky(cholesky::Args),
    /// Write pictures as block-compressed KTX2 files with all their mips
    #[cfg(feature = "samples")]
    Compress(compress::Args),
    /// Draw thousands of copies of a model with a GPU-driven deferred renderer
    #[cfg(feature = "samples")]
    Deferred(deferred::Args),
    /// Show the force debugger on a ship, a spring, a buoy and an explosion
    #[cfg(feature = "rapier")]
    Forces(forces::Args),
    /// List the devices, the queue chosen for each role, and the optional features
    Info(info::Args),
    /// Show a gallery of every debug shape and style
    #[cfg(feature = "samples")]
    Lines(lines::Args),
    /// Play a recording of debug drawing
    #[cfg(feature = "samples")]
    Replay(replay::Args),
    /// Show an animated model under clouds, with particles and debug overlays
    #[cfg(feature = "samples")]
    Scene(scene::Args),
    /// Show a model's skeleton, colliders, ragdoll and forces
    #[cfg(feature = "samples")]
    Skeleton(skeleton::Args),
    /// Fly through a gallery of a folder's pictures, streamed within a budget
    #[cfg(feature = "samples")]
    Stream(stream::Args),
    /// Make thumbnails of files and folders on the GPU
    Thumbs(thumbs::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome> {
        match self {
            #[cfg(feature = "samples")]
            Self::Cholesky(args) => cholesky::run(args),
            #[cfg(feature = "samples")]
            Self::Compress(args) => compress::run(args),
            #[cfg(feature = "samples")]
            Self::Deferred(args) => deferred::run(args),
            #[cfg(feature = "rapier")]
            Self::Forces(args) => forces::run(args),
            Self::Info(args) => info::run(args),
            #[cfg(feature = "samples")]
            Self::Lines(args) => lines::run(args),
            #[cfg(feature = "samples")]
            Self::Replay(args) => replay::run(args),
            #[cfg(feature = "samples")]
            Self::Scene(args) => scene::run(args),
            #[cfg(feature = "samples")]
            Self::Skeleton(args) => skeleton::run(args),
            #[cfg(feature = "samples")]
            Self::Stream(args) => stream::run(args),
            Self::Thumbs(args) => thumbs::run(args),
        }
    }
}
