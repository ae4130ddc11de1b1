//! The harness of Kelson's GPU tests, which are the modules of `suite/main.rs`.
//!
//! A test runs under validation, synchronization validation and the strict layer. It fails on any
//! warning, error or finding, if its device is still alive when it ends, and if there is no driver
//! or layer. The driver is lavapipe, unless `KELSON_DEVICE` chooses another with its real families.
//!
//! ```no_run
//! kelson_tests::on_each_topology(|rig| {
//!     let device = rig.device()?; // or wrap `rig.builder()`
//!     device.encoder(kelson_rhi::Queue::Upload)?.submit()?.wait()?;
//!     assert_eq!(rig.layer().transfers().completed(), 0);
//!     Ok(())
//! });
//! ```
//!
//! A test that reads the [`corpus`] carries
//! `#[cfg_attr(not(corpus), ignore = "needs KELSON_CORPUS")]`. One that runs [`with_window`] has
//! `window` in its path. One that the device cannot run says so with [`skip`].

mod allocations;
mod child;
#[cfg(unix)]
mod peer;
mod picture;
mod program;
mod rig;
mod skip;
mod validation;
mod watchdog;
mod window;

use std::{env, path::PathBuf};

#[cfg(unix)]
pub use peer::{Peer, in_two_processes};
pub use {
    allocations::{allocations, heap_bytes},
    child::in_own_process,
    kelson_strict_layer::{self as strict, Config, Topology},
    picture::{Picture, Tolerance},
    program::run_clean,
    rig::Rig,
    skip::skip,
    validation::validation_version,
    window::with_window,
};

/// What the body of a test returns, so that `?` works on any error.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs `test` once, on [`usual_topology`].
#[track_caller]
pub fn on_one_topology(test: impl FnOnce(&Rig) -> Outcome) {
    Rig::new(Config::new(usual_topology())).run(test);
}

/// Runs `test` on each topology under test.
#[track_caller]
pub fn on_each_topology(mut test: impl FnMut(&Rig) -> Outcome) {
    for &topology in Topology::under_test() {
        Rig::new(Config::new(topology)).run(&mut test);
    }
}

/// A topology in which each role has a queue of its own, or the real one of a chosen device.
pub fn usual_topology() -> Topology {
    match Topology::under_test() {
        [only] => *only,
        _ => Topology::Nvidia,
    }
}

/// A file or folder of the corpus.
///
/// # Panics
/// If `KELSON_CORPUS` is not set, or the corpus has no such entry.
#[track_caller]
pub fn corpus(relative: &str) -> PathBuf {
    let root = env::var_os("KELSON_CORPUS").or(option_env!("KELSON_CORPUS").map(Into::into));
    let path = PathBuf::from(root.expect("KELSON_CORPUS is not set")).join(relative);
    assert!(path.exists(), "the corpus has no {}", path.display());
    path
}
