//! Staging memory that users fill themselves.

use std::{
    fmt,
    ops::{Deref, DerefMut, RangeBounds},
    sync::Arc,
};

use ash::vk;

use super::{Origin, Source, buffer::bounded};
use crate::{Device, Result, context::MAPPED_BLOCK, memory::Region};

/// Mapped bytes for the host to fill, so that data can be produced where the GPU will read it.
///
/// They start out with arbitrary contents, may be very slow to read, and are aligned to 64 bytes.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, mut cmd: Encoder, buffer: Buffer) -> Result<()> {
/// let mut staging = device.staging(1024)?;
/// staging.fill(7);
/// cmd.write_buffer(&buffer, &staging.finish()?)?;
/// # Ok(()) }
/// ```
pub struct Staging {
    /// The only reference. It is shared already so that reuse allocates nothing.
    region: Arc<Region>,
    len: u64,
}

/// Filled [`Staging`] memory, which any command of any queue may read. Clones share it.
#[derive(Clone)]
pub struct Staged {
    pub(crate) region: Arc<Region>,
    pub(crate) len: u64,
}

impl Device {
    /// Takes staging memory without waiting. Past the
    /// [limit](crate::DeviceBuilder::staging_limit) it is allocated for this one use, so a loader
    /// that wants a bound counts its requests against [`staging_limit`](Self::staging_limit).
    ///
    /// The memory that is kept grows on demand, and a driver may stall every thread meanwhile. So
    /// a loader asks for at most [`Staging::CHUNK`] at a time, inside [`paced`](Self::paced). To
    /// grow it ahead of time, take as much as you will have in flight, and drop it.
    ///
    /// # Errors
    /// If it is larger than a buffer can be.
    pub fn staging(&self, len: usize) -> Result<Staging> {
        Ok(Staging { region: self.0.staging.allocate(len as u64)?.into(), len: len as u64 })
    }

    /// The most staging memory that is kept for reuse, in bytes.
    pub fn staging_limit(&self) -> u64 {
        self.0.staging.limit
    }
}

impl Staging {
    /// The most that a request can be and still fit the small blocks in which staging memory grows.
    /// A larger one that finds no room holds up the driver for longer.
    pub const CHUNK: usize = MAPPED_BLOCK as usize - 1024;

    /// Ends the writing.
    ///
    /// # Errors
    /// If the memory cannot be flushed.
    pub fn finish(self) -> Result<Staged> {
        self.region.flush()?;
        Ok(Staged { region: self.region, len: self.len })
    }

    fn bytes(&self) -> *mut [u8] {
        self.region.bytes(self.len)
    }
}

impl Deref for Staging {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped, and are this region's alone.
        unsafe { &*self.bytes() }
    }
}

impl DerefMut for Staging {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { &mut *self.bytes() }
    }
}

impl Staged {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// Takes the memory back to write it again, as for data that changes every frame.
    ///
    /// # Errors
    /// Returns `self` while a clone, a recording or unfinished work still holds it.
    pub fn reclaim(mut self) -> Result<Staging, Self> {
        match Arc::get_mut(&mut self.region) {
            Some(_) => Ok(Staging { region: self.region, len: self.len }),
            None => Err(self),
        }
    }

    /// A range of its bytes, which is checked when it is used. The first byte is aligned for
    /// every use.
    pub fn slice(&self, bytes: impl RangeBounds<u64>) -> Source<'_> {
        Source(Origin::Staged(self, bounded(&bytes, self.len)))
    }

    /// The buffer and the offset of the first byte. The buffer is concurrent among Kelson's
    /// families, and serves as a copy source and for vertices, indices, uniforms, storage and
    /// indirect arguments. Keep this value alive while your commands read it.
    pub fn raw(&self) -> (vk::Buffer, u64) {
        self.region.locate(0)
    }
}

impl fmt::Debug for Staging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Staging({} bytes)", self.len)
    }
}

impl fmt::Debug for Staged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Staged({} bytes)", self.len)
    }
}
