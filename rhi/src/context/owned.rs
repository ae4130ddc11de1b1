//! A Vulkan handle that is destroyed when it is dropped.

use std::sync::Arc;

use ash::vk;
use kelson_exit::guarded;

use super::Context;

pub(crate) trait Destroy: Copy {
    /// # Safety
    /// The handle belongs to `device`, and nothing uses it any more.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroy {
    ($($handle:ident: $function:ident),*) => {$(
        impl Destroy for vk::$handle {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroy!(
    Buffer: destroy_buffer,
    BufferView: destroy_buffer_view,
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    DeviceMemory: free_memory,
    Fence: destroy_fence,
    Image: destroy_image,
    Pipeline: destroy_pipeline,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    Sampler: destroy_sampler,
    Semaphore: destroy_semaphore,
    ShaderModule: destroy_shader_module
);

/// Whatever holds one of these is kept alive by each submission that uses the handle.
pub(crate) struct Owned<H: Destroy> {
    pub raw: H,
    pub context: Arc<Context>,
}

impl Context {
    /// Takes over a handle that was just made on this device.
    pub(crate) fn own<H: Destroy>(self: &Arc<Self>, raw: H) -> Owned<H> {
        Owned { raw, context: self.clone() }
    }
}

impl<H: Destroy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and submissions that used it have retired.
        guarded(|| unsafe { self.raw.destroy(self.context.raw.unguarded()) });
    }
}
