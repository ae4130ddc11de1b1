//! Buffers that are not tracked: their allocation, and the pool of staging memory.

mod addressed;
mod allocation;
mod staging;

pub use allocation::Memory;
pub(crate) use {
    addressed::AddressedBuffer,
    allocation::RawBuffer,
    staging::{Region, StagingPool},
};
