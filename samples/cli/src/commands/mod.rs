//! One module for each command. Each has an `Args` struct and `fn run(Args) -> Result<Outcome>`.

mod cholesky;
#[cfg(feature = "rapier")]
mod forces;
mod info;
mod lines;
mod scene;
mod skeleton;
mod thumbs;

use anyhow::Result;

use crate::status::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Factorise a matrix as a graph of tasks, and print what its trace says
    Cholesky(cholesky::Args),
    /// Show the force debugger on a ship, a spring, a buoy and an explosion
    #[cfg(feature = "rapier")]
    Forces(forces::Args),
    /// List the devices, the queue chosen for each role, and the optional features
    Info(info::Args),
    /// Show a gallery of every debug shape and style
    Lines(lines::Args),
    /// Show an animated model under clouds, with particles and debug overlays
    Scene(scene::Args),
    /// Show a model's skeleton, colliders, ragdoll and forces
    Skeleton(skeleton::Args),
    /// Make thumbnails of files and folders on the GPU
    Thumbs(thumbs::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Outcome> {
        match self {
            Self::Cholesky(args) => cholesky::run(args),
            #[cfg(feature = "rapier")]
            Self::Forces(args) => forces::run(args),
            Self::Info(args) => info::run(args),
            Self::Lines(args) => lines::run(args),
            Self::Scene(args) => scene::run(args),
            Self::Skeleton(args) => skeleton::run(args),
            Self::Thumbs(args) => thumbs::run(args),
        }
    }
}
