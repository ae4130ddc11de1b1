//! The `VkDevice`, and the only way that this crate calls its functions.
//!
//! A thread that is in the driver while the process exits crashes it, so each call is
//! [`guarded`]. To use a function that is not here yet, add its signature from ash to the list.
//! Calls through other tables, and those of the allocator that reach the driver, are guarded
//! where they are made.

use ash::{prelude::VkResult, vk};
use kelson_exit::{Renewal, guarded};

use super::alone;

pub(crate) struct RawDevice {
    device: ash::Device,
    /// False when adopted.
    owned: bool,
}

impl RawDevice {
    pub(crate) fn owned(device: ash::Device) -> Self {
        Self { device, owned: true }
    }

    pub(crate) fn adopted(device: ash::Device) -> Self {
        Self { device, owned: false }
    }

    /// For users, and for calls that are [`guarded`] already.
    pub(crate) fn unguarded(&self) -> &ash::Device {
        &self.device
    }
}

impl Drop for RawDevice {
    fn drop(&mut self) {
        if self.owned {
            guarded(|| {
                let _alone = alone();
                // SAFETY: every child holds the context, so none is left.
                unsafe { self.device.destroy_device(None) };
            });
        }
    }
}

type Callbacks<'a> = Option<&'a vk::AllocationCallbacks<'a>>;
type Pipelines = Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>;

/// Shader compilers construct statics on first use.
pub(super) static COMPILED: Renewal = Renewal::new();

macro_rules! functions {
    ($(
        fn $name:ident $(<$generic:ident>)? ($($argument:ident: $type:ty),*)
        $(-> $result:ty)? $(=> $renewal:ident)?;
    )*) => {
        #[allow(clippy::too_many_arguments, reason = "the signatures are Vulkan's")]
        impl RawDevice {$(
            /// # Safety
            /// As for ash's function of this name.
            #[inline(always)]
            pub(crate) unsafe fn $name $(<$generic>)? (&self, $($argument: $type),*) $(-> $result)? {
                // SAFETY: the caller's promise.
                let result = guarded(|| unsafe { self.device.$name($($argument),*) });
                $($renewal.renew();)?
                result
            }
        )*}
    };
}

functions! {
    fn allocate_command_buffers(info: &vk::CommandBufferAllocateInfo<'_>)
        -> VkResult<Vec<vk::CommandBuffer>>;
    fn allocate_descriptor_sets(info: &vk::DescriptorSetAllocateInfo<'_>)
        -> VkResult<Vec<vk::DescriptorSet>>;
    fn allocate_memory(info: &vk::MemoryAllocateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::DeviceMemory>;
    fn begin_command_buffer(commands: vk::CommandBuffer,
        begin_info: &vk::CommandBufferBeginInfo<'_>) -> VkResult<()>;
    fn bind_buffer_memory(buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64)
        -> VkResult<()>;
    fn bind_image_memory(image: vk::Image, memory: vk::DeviceMemory, offset: u64) -> VkResult<()>;
    fn cmd_begin_query(commands: vk::CommandBuffer, pool: vk::QueryPool, query: u32,
        flags: vk::QueryControlFlags);
    fn cmd_begin_rendering(commands: vk::CommandBuffer, rendering_info: &vk::RenderingInfo<'_>);
    fn cmd_bind_descriptor_sets(commands: vk::CommandBuffer,
        pipeline_bind_point: vk::PipelineBindPoint, layout: vk::PipelineLayout, first_set: u32,
        descriptor_sets: &[vk::DescriptorSet], dynamic_offsets: &[u32]);
    fn cmd_bind_index_buffer(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64,
        index_type: vk::IndexType);
    fn cmd_bind_pipeline(commands: vk::CommandBuffer, pipeline_bind_point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline);
    fn cmd_bind_vertex_buffers2(commands: vk::CommandBuffer, first_binding: u32,
        buffers: &[vk::Buffer], offsets: &[u64], sizes: Option<&[u64]>, strides: Option<&[u64]>);
    fn cmd_blit_image(commands: vk::CommandBuffer, src_image: vk::Image,
        src_image_layout: vk::ImageLayout, dst_image: vk::Image, dst_image_layout: vk::ImageLayout,
        regions: &[vk::ImageBlit], filter: vk::Filter);
    fn cmd_clear_attachments(commands: vk::CommandBuffer, attachments: &[vk::ClearAttachment],
        rects: &[vk::ClearRect]);
    fn cmd_clear_color_image(commands: vk::CommandBuffer, image: vk::Image,
        image_layout: vk::ImageLayout, clear_color_value: &vk::ClearColorValue,
        ranges: &[vk::ImageSubresourceRange]);
    fn cmd_clear_depth_stencil_image(commands: vk::CommandBuffer, image: vk::Image,
        image_layout: vk::ImageLayout, clear_depth_stencil_value: &vk::ClearDepthStencilValue,
        ranges: &[vk::ImageSubresourceRange]);
    fn cmd_copy_buffer(commands: vk::CommandBuffer, src_buffer: vk::Buffer, dst_buffer: vk::Buffer,
        regions: &[vk::BufferCopy]);
    fn cmd_copy_buffer_to_image(commands: vk::CommandBuffer, src_buffer: vk::Buffer,
        dst_image: vk::Image, dst_image_layout: vk::ImageLayout, regions: &[vk::BufferImageCopy]);
    fn cmd_copy_image(commands: vk::CommandBuffer, src_image: vk::Image,
        src_image_layout: vk::ImageLayout, dst_image: vk::Image, dst_image_layout: vk::ImageLayout,
        regions: &[vk::ImageCopy]);
    fn cmd_copy_image_to_buffer(commands: vk::CommandBuffer, src_image: vk::Image,
        src_image_layout: vk::ImageLayout, dst_buffer: vk::Buffer, regions: &[vk::BufferImageCopy]);
    fn cmd_copy_query_pool_results(commands: vk::CommandBuffer, query_pool: vk::QueryPool,
        first_query: u32, query_count: u32, dst_buffer: vk::Buffer, dst_offset: u64, stride: u64,
        flags: vk::QueryResultFlags);
    fn cmd_dispatch(commands: vk::CommandBuffer, group_count_x: u32, group_count_y: u32,
        group_count_z: u32);
    fn cmd_dispatch_indirect(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64);
    fn cmd_draw(commands: vk::CommandBuffer, vertex_count: u32, instance_count: u32,
        first_vertex: u32, first_instance: u32);
    fn cmd_draw_indexed(commands: vk::CommandBuffer, index_count: u32, instance_count: u32,
        first_index: u32, vertex_offset: i32, first_instance: u32);
    fn cmd_draw_indexed_indirect(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64,
        draw_count: u32, stride: u32);
    fn cmd_draw_indexed_indirect_count(commands: vk::CommandBuffer, buffer: vk::Buffer,
        offset: u64, count_buffer: vk::Buffer, count_offset: u64, most: u32, stride: u32);
    fn cmd_draw_indirect(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64,
        draw_count: u32, stride: u32);
    fn cmd_draw_indirect_count(commands: vk::CommandBuffer, buffer: vk::Buffer,
        offset: u64, count_buffer: vk::Buffer, count_offset: u64, most: u32, stride: u32);
    fn cmd_end_query(commands: vk::CommandBuffer, pool: vk::QueryPool, query: u32);
    fn cmd_end_rendering(commands: vk::CommandBuffer);
    fn cmd_execute_commands(primary_command_buffer: vk::CommandBuffer,
        secondary_command_buffers: &[vk::CommandBuffer]);
    fn cmd_fill_buffer(commands: vk::CommandBuffer, buffer: vk::Buffer, offset: u64, size: u64,
        data: u32);
    fn cmd_pipeline_barrier2(commands: vk::CommandBuffer, dependency_info: &vk::DependencyInfo<'_>);
    fn cmd_push_constants(commands: vk::CommandBuffer, layout: vk::PipelineLayout,
        stage_flags: vk::ShaderStageFlags, offset: u32, constants: &[u8]);
    fn cmd_resolve_image(commands: vk::CommandBuffer, src_image: vk::Image,
        src_image_layout: vk::ImageLayout, dst_image: vk::Image, dst_image_layout: vk::ImageLayout,
        regions: &[vk::ImageResolve]);
    fn cmd_set_blend_constants(commands: vk::CommandBuffer, constants: &[f32; 4]);
    fn cmd_set_depth_bias(commands: vk::CommandBuffer, constant: f32, clamp: f32, slope: f32);
    fn cmd_set_device_mask(commands: vk::CommandBuffer, mask: u32);
    fn cmd_set_scissor(commands: vk::CommandBuffer, first_scissor: u32, scissors: &[vk::Rect2D]);
    fn cmd_set_stencil_reference(commands: vk::CommandBuffer, face_mask: vk::StencilFaceFlags,
        reference: u32);
    fn cmd_set_viewport(commands: vk::CommandBuffer, first_viewport: u32,
        viewports: &[vk::Viewport]);
    fn cmd_write_timestamp2(commands: vk::CommandBuffer, stage: vk::PipelineStageFlags2,
        query_pool: vk::QueryPool, query: u32);
    fn create_buffer(info: &vk::BufferCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::Buffer>;
    fn create_buffer_view(info: &vk::BufferViewCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::BufferView>;
    fn create_command_pool(info: &vk::CommandPoolCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::CommandPool>;
    fn create_compute_pipelines(pipeline_cache: vk::PipelineCache,
        infos: &[vk::ComputePipelineCreateInfo<'_>], callbacks: Callbacks<'_>)
        -> Pipelines => COMPILED;
    fn create_descriptor_pool(info: &vk::DescriptorPoolCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::DescriptorPool>;
    fn create_descriptor_set_layout(info: &vk::DescriptorSetLayoutCreateInfo<'_>,
        callbacks: Callbacks<'_>) -> VkResult<vk::DescriptorSetLayout>;
    fn create_fence(info: &vk::FenceCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::Fence>;
    fn create_graphics_pipelines(pipeline_cache: vk::PipelineCache,
        infos: &[vk::GraphicsPipelineCreateInfo<'_>], callbacks: Callbacks<'_>)
        -> Pipelines => COMPILED;
    fn create_image(info: &vk::ImageCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::Image>;
    fn create_image_view(info: &vk::ImageViewCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::ImageView>;
    fn create_pipeline_cache(info: &vk::PipelineCacheCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::PipelineCache>;
    fn create_pipeline_layout(info: &vk::PipelineLayoutCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::PipelineLayout>;
    fn create_query_pool(info: &vk::QueryPoolCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::QueryPool>;
    fn create_sampler(info: &vk::SamplerCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::Sampler>;
    fn create_semaphore(info: &vk::SemaphoreCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::Semaphore>;
    fn create_shader_module(info: &vk::ShaderModuleCreateInfo<'_>, callbacks: Callbacks<'_>)
        -> VkResult<vk::ShaderModule> => COMPILED;
    fn destroy_buffer(buffer: vk::Buffer, callbacks: Callbacks<'_>);
    fn destroy_image(image: vk::Image, callbacks: Callbacks<'_>);
    fn destroy_image_view(image_view: vk::ImageView, callbacks: Callbacks<'_>);
    fn destroy_pipeline_cache(pipeline_cache: vk::PipelineCache, callbacks: Callbacks<'_>);
    fn destroy_semaphore(semaphore: vk::Semaphore, callbacks: Callbacks<'_>);
    fn end_command_buffer(commands: vk::CommandBuffer) -> VkResult<()>;
    fn get_buffer_device_address(info: &vk::BufferDeviceAddressInfo<'_>) -> vk::DeviceAddress;
    fn get_buffer_memory_requirements2(info: &vk::BufferMemoryRequirementsInfo2<'_>,
        out: &mut vk::MemoryRequirements2<'_>);
    fn get_device_image_memory_requirements(info: &vk::DeviceImageMemoryRequirements<'_>,
        out: &mut vk::MemoryRequirements2<'_>);
    fn get_device_buffer_memory_requirements(buffer: &vk::DeviceBufferMemoryRequirements<'_>,
        out: &mut vk::MemoryRequirements2<'_>);
    fn get_device_queue(queue_family_index: u32, queue_index: u32) -> vk::Queue;
    fn get_image_memory_requirements2(info: &vk::ImageMemoryRequirementsInfo2<'_>,
        out: &mut vk::MemoryRequirements2<'_>);
    fn get_pipeline_cache_data(pipeline_cache: vk::PipelineCache) -> VkResult<Vec<u8>>;
    fn get_query_pool_results<T>(query_pool: vk::QueryPool, first_query: u32, data: &mut [T],
        flags: vk::QueryResultFlags) -> VkResult<()>;
    fn get_semaphore_counter_value(semaphore: vk::Semaphore) -> VkResult<u64>;
    fn queue_submit2(queue: vk::Queue, submits: &[vk::SubmitInfo2<'_>], fence: vk::Fence)
        -> VkResult<()>;
    fn queue_wait_idle(queue: vk::Queue) -> VkResult<()>;
    fn reset_command_pool(command_pool: vk::CommandPool, flags: vk::CommandPoolResetFlags)
        -> VkResult<()>;
    fn reset_fences(fences: &[vk::Fence]) -> VkResult<()>;
    fn reset_query_pool(query_pool: vk::QueryPool, first_query: u32, query_count: u32);
    fn signal_semaphore(info: &vk::SemaphoreSignalInfo<'_>) -> VkResult<()>;
    fn update_descriptor_sets(descriptor_writes: &[vk::WriteDescriptorSet<'_>],
        descriptor_copies: &[vk::CopyDescriptorSet<'_>]);
    fn wait_for_fences(fences: &[vk::Fence], wait_all: bool, timeout: u64) -> VkResult<()>;
    fn wait_semaphores(wait_info: &vk::SemaphoreWaitInfo<'_>, timeout: u64) -> VkResult<()>;
}
