//! Buffers that are not tracked: their allocation, and the pool of staging memory.

mod allocation;
mod staging;

pub use allocation::Memory;
pub(crate) use {
    allocation::RawBuffer,
    staging::{Region, StagingPool},
};
