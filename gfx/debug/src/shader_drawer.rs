//! Drawing from shaders.

use std::fmt;
use std::sync::Arc;

use kelson_rhi::{Binding, Buffer, Device, Error, Result, vk};

use super::shader_buffer::{self, ShaderBuffer};
use super::{Drawer, ENABLED, IfEnabled};

/// A buffer that shaders of any stage and on any queue draw into, through `debug/draw.glsl` or
/// `debug/draw.slang`. Clones share it.
///
/// Each shape is shown once, in the next frame that is prepared after its shader: see
/// [`DebugRenderer::prepare_in`](super::DebugRenderer::prepare_in). All work that binds one
/// buffer is ordered, so give queues that should overlap one each.
///
/// ```no_run
/// # use kelson_gfx::debug::{DebugRenderer, Drawer};
/// # use kelson_rhi::*;
/// # fn f(device: &Device, debug: &Drawer, overlay: &mut DebugRenderer, frame: &mut Encoder,
/// #     cull: &Pipeline, elapsed: std::time::Duration) -> Result<()> {
/// let rejected = debug.channel("culling").for_shaders(device, 65_536)?;
///
/// // In each frame:
/// frame.compute(cull).push(0, &[rejected.binding()]).dispatch([64, 1, 1])?;
/// overlay.prepare_in(frame, elapsed)?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ShaderDrawer {
    buffer: Buffer,
    shared: IfEnabled<Arc<ShaderBuffer>>,
}

impl Drawer {
    /// A buffer for shaders to draw into, on this drawer's channel. It has room for `capacity`
    /// shapes in each frame, up to [`ShaderDrawer::MAX_CAPACITY`]. A number takes the room of six.
    ///
    /// Unless drawing is [`ENABLED`], it has no room, and is there only to be bound.
    ///
    /// # Errors
    /// If the device is lost or out of memory, or lacks the feature `draw_indirect_first_instance`.
    #[inline(always)]
    pub fn for_shaders(&self, device: &Device, capacity: u32) -> Result<ShaderDrawer> {
        if ENABLED && !device.enabled().has_feature("draw_indirect_first_instance") {
            let operation =
                "draw from shaders, since `draw_indirect_first_instance` is not enabled";
            return Err(Error::from_vulkan(operation, vk::Result::ERROR_FEATURE_NOT_PRESENT));
        }
        let capacity = if ENABLED { capacity.min(ShaderDrawer::MAX_CAPACITY) } else { 0 };
        let buffer = shader_buffer::create(device, capacity)?;
        let shared = self.0.map(|inner| {
            let channel = inner.style.stroke.channel();
            let shared = Arc::new(ShaderBuffer::new(buffer.clone(), capacity, channel));
            let all = &mut inner.sink.shared.persistent.lock().shader_buffers;
            all.retain(|other| other.strong_count() > 0);
            all.push(Arc::downgrade(&shared));
            shared
        });
        Ok(ShaderDrawer { buffer, shared })
    }
}

impl ShaderDrawer {
    /// The most shapes in a frame: what every device can bind.
    pub const MAX_CAPACITY: u32 = 2_000_000;

    /// The id of a `bool` specialization constant. Set it to [`ENABLED`], and the driver removes a
    /// shader's calls in a build without debug drawing.
    pub const CONSTANT: u32 = 4660;

    /// What to bind at `DEBUG_DRAW_SET` and `DEBUG_DRAW_BINDING`. It never changes, so it may go into
    /// a binding set. Keep this drawer as well, or nothing is shown.
    #[inline]
    pub fn binding(&self) -> Binding<'_> {
        Binding::buffer(&self.buffer)
    }

    /// The storage buffer behind [`binding`](Self::binding), to export for your own commands.
    #[inline]
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// How many calls ever found the buffer full. The count comes from the GPU a few frames late,
    /// and is never waited for.
    #[inline]
    pub fn dropped(&self) -> u64 {
        self.shared.get().map_or(0, |shared| shared.dropped())
    }
}

impl fmt::Debug for ShaderDrawer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShaderDrawer").field(&self.buffer).finish()
    }
}
