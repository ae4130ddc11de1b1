//! Images and buffers that last a part of a frame, and share their memory.

mod packing;
mod pool;

use std::{fmt, ops::Deref};

use parking_lot::Mutex;
use pool::{Desc, Object, Pool};

use super::{Buffer, BufferDesc, BufferSlice, Image, ImageDesc, ImageSlice, Part, Source};
use crate::{Device, Result};

/// The memory of images and buffers that are needed only within a frame.
///
/// Take each just before its first use is recorded, and drop it after the last. Those that are
/// taken later may then get its memory, with the barriers and waits that this needs on any queue.
/// From the second frame on they are packed by how long each lived in the one before, and a frame
/// like the last gets the very same objects.
///
/// ```
/// # use kelson_rhi::*;
/// # fn example(device: Device, mut cmd: Encoder, screen: Image, desc: ImageDesc) -> Result<()> {
/// let mut transients = device.create_transients();
/// // In each frame:
/// let frame = transients.frame();
/// let lit = frame.image("lit", &desc)?;
/// cmd.clear_image(&lit, [0.0; 4])?;
/// let blurred = frame.image("blurred", &desc)?;
/// cmd.copy_image(&lit, &blurred)?;
/// drop(lit);
/// let graded = frame.image("graded", &desc)?; // in the memory of `lit`
/// # Ok(()) }
/// ```
pub struct Transients {
    frame: TransientFrame,
}

/// Hands out the transients of one frame, to any thread.
pub struct TransientFrame {
    pool: Mutex<Pool>,
    device: Device,
}

/// An [`Image`] or a [`Buffer`] with no contents, whose memory is its own while this lives.
///
/// The rules of a [`ResourceHeap`](crate::ResourceHeap) hold for it: if it is read before it is
/// written, or after a later one has used its memory, the submit is refused.
#[must_use = "its memory goes to the next transient when it is dropped"]
pub struct Transient<'a, T> {
    resource: T,
    frame: &'a TransientFrame,
    request: usize,
}

impl Device {
    /// Makes a pool of transients, which has no memory until some are taken.
    pub fn create_transients(&self) -> Transients {
        Transients { frame: TransientFrame { pool: Mutex::default(), device: self.clone() } }
    }
}

impl Transients {
    /// Begins the next frame. Earlier ones may still be in flight.
    pub fn frame(&mut self) -> &TransientFrame {
        self.frame.pool.get_mut().next_frame(&self.frame.device);
        &self.frame
    }

    /// The bytes of memory that it holds.
    pub fn memory_size(&self) -> u64 {
        self.frame.pool.lock().memory_size()
    }
}

impl TransientFrame {
    /// Takes an image.
    ///
    /// # Errors
    /// As for [`Device::create_image`], and past 4,096 transients in the frame.
    pub fn image(&self, name: &str, desc: &ImageDesc) -> Result<Transient<'_, Image>> {
        let (request, object) = self.pool.lock().take(&self.device, name, Desc::Image(*desc))?;
        let Object::Image(resource) = object else {
            unreachable!("it is of its description's kind")
        };
        Ok(Transient { resource, frame: self, request })
    }

    /// Takes a buffer.
    ///
    /// # Errors
    /// As for [`Device::buffer_footprint`], and past 4,096 transients in the frame.
    pub fn buffer(&self, name: &str, desc: &BufferDesc) -> Result<Transient<'_, Buffer>> {
        let (request, object) = self.pool.lock().take(&self.device, name, Desc::Buffer(*desc))?;
        let Object::Buffer(resource) = object else {
            unreachable!("it is of its description's kind")
        };
        Ok(Transient { resource, frame: self, request })
    }
}

impl<T> Deref for Transient<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.resource
    }
}

impl<T> Drop for Transient<'_, T> {
    fn drop(&mut self) {
        self.frame.pool.lock().release(self.request);
    }
}

/// A transient goes wherever its resource does.
macro_rules! stands_for {
    ($($resource:ident as $into:ident),*) => {$(
        impl<'a> From<&'a Transient<'_, $resource>> for $into<'a> {
            fn from(transient: &'a Transient<'_, $resource>) -> Self {
                (&transient.resource).into()
            }
        }
    )*};
}

stands_for!(
    Image as ImageSlice,
    Image as Part,
    Buffer as BufferSlice,
    Buffer as Part,
    Buffer as Source
);

impl fmt::Debug for Transients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Transients({} bytes)", self.memory_size())
    }
}

impl fmt::Debug for TransientFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TransientFrame")
    }
}

impl<T: fmt::Debug> fmt::Debug for Transient<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "transient {:?}", self.resource)
    }
}
