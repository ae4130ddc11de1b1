//! Physics as Kelson shows it. Applications name these modules through `kelson-gfx`.
//!
//! [`overlay`] draws plain data from any engine. The feature `rapier` adds the module `rapier`, with
//! characters and ragdolls, which `kelson-gfx` calls `physics`.

pub mod overlay;
#[cfg(feature = "rapier")]
pub mod rapier;
