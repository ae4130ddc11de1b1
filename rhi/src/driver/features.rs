//! What Kelson needs of a device, and what it uses when it is there.

use std::ffi::CStr;

use ash::vk::{self, BufferUsageFlags as BufferUsage, ImageUsageFlags as ImageUsage};

use super::{FeatureSet, offer::EXTENSIONS, rays};
use crate::kinds::{PipelineKind, ShaderStage};

/// Names each ability once, with the extensions and features that make it up.
macro_rules! abilities {
    ($($(#[$doc:meta])* $field:ident: $needs:expr,)*) => {
        /// The optional abilities of a device that Kelson itself uses.
        /// [`Device::enabled`](crate::Device::enabled) has every extension and feature.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Features {
            $($(#[$doc])* pub $field: bool,)*
        }

        impl Features {
            pub(crate) fn of(enabled: &FeatureSet) -> Self {
                Self { $($field: $needs.into_iter().all(|name| enabled.has(name)),)* }
            }

            /// Each feature by name, for display.
            pub fn list(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
                [$((stringify!($field), self.$field)),*].into_iter()
            }
        }
    };
}

const TABLES: [&str; 5] = [
    "runtime_descriptor_array",
    "descriptor_binding_partially_bound",
    "descriptor_binding_sampled_image_update_after_bind",
    "descriptor_binding_update_unused_while_pending",
    "shader_sampled_image_array_non_uniform_indexing",
];

const STRUCTURES: [&str; 2] = ["acceleration_structure", "buffer_device_address"];

abilities! {
    /// `VK_KHR_swapchain`.
    swapchain: ["VK_KHR_swapchain"],
    /// `VK_KHR_push_descriptor`. Without it, pushed bindings go through ordinary sets.
    push_descriptors: ["VK_KHR_push_descriptor"],
    /// `VK_EXT_memory_budget`. Without it, budgets are estimates.
    memory_budget: ["VK_EXT_memory_budget"],
    /// `VK_EXT_calibrated_timestamps`. Without it, the host's time of GPU work is an estimate.
    calibrated_timestamps: ["VK_EXT_calibrated_timestamps"],
    /// `VK_EXT_device_fault`, whose report goes into the error for a lost device.
    device_fault: ["VK_EXT_device_fault", "device_fault"],
    /// Partly bound run-time arrays of sampled images, updated after binding and while pending,
    /// with non-uniform indexing: what a [`TextureTable`](crate::TextureTable) needs.
    descriptor_indexing: TABLES,
    /// The same for storage images and storage buffers.
    storage_tables: TABLES.into_iter().chain([
        "descriptor_binding_storage_image_update_after_bind",
        "descriptor_binding_storage_buffer_update_after_bind",
        "shader_storage_image_array_non_uniform_indexing",
        "shader_storage_buffer_array_non_uniform_indexing",
    ]),
    /// `bufferDeviceAddress`.
    buffer_device_address: ["buffer_device_address"],
    /// `samplerAnisotropy`.
    anisotropy: ["sampler_anisotropy"],
    /// `imageCubeArray`.
    cube_arrays: ["image_cube_array"],
    /// `multiDrawIndirect`.
    multi_draw_indirect: ["multi_draw_indirect"],
    /// `fillModeNonSolid`.
    wireframe: ["fill_mode_non_solid"],
    /// `independentBlend`.
    independent_blend: ["independent_blend"],
    /// `textureCompressionBC`.
    bc_formats: ["texture_compression_bc"],
    /// `drawIndirectCount`.
    draw_indirect_count: ["draw_indirect_count"],
    /// `multiview`.
    multiview: ["multiview"],
    /// `tessellationShader`.
    tessellation: ["tessellation_shader"],
    /// `geometryShader`.
    geometry_shader: ["geometry_shader"],
    /// `VK_EXT_mesh_shader` with `meshShader`.
    mesh_shader: ["VK_EXT_mesh_shader", "mesh_shader"],
    /// The same with `taskShader`.
    task_shader: ["VK_EXT_mesh_shader", "mesh_shader", "task_shader"],
    /// `occlusionQueryPrecise`.
    precise_occlusion: ["occlusion_query_precise"],
    /// `pipelineStatisticsQuery`.
    statistics_queries: ["pipeline_statistics_query"],
    /// `samplerFilterMinmax`.
    min_max_samplers: ["sampler_filter_minmax"],
    /// `depthBiasClamp`.
    depth_bias_clamp: ["depth_bias_clamp"],
    /// `accelerationStructure`: what a [`Blas`](crate::Blas) and a [`Tlas`](crate::Tlas) need.
    acceleration_structures: STRUCTURES,
    /// `rayTracingPipeline`, with acceleration structures.
    ray_pipelines: STRUCTURES.into_iter().chain(["ray_tracing_pipeline"]),
    /// `rayTracingPipelineTraceRaysIndirect`.
    indirect_rays: ["ray_tracing_pipeline_trace_rays_indirect"],
    /// `rayQuery`, with acceleration structures.
    ray_queries: STRUCTURES.into_iter().chain(["ray_query"]),
    /// `VK_KHR_external_memory_fd`: buffers and images that another API or process shares.
    external_memory: ["VK_KHR_external_memory_fd"],
    /// `VK_KHR_external_semaphore_fd`. `Device::can_share_semaphores` says of which kinds.
    external_semaphores: ["VK_KHR_external_semaphore_fd"],
}

/// The Vulkan features that a host must enable on a device for Kelson to adopt it. Every
/// Vulkan 1.3 device has them. Add your own, and chain the three into `VkDeviceCreateInfo`.
///
/// They are `robustBufferAccess`; `timelineSemaphore`, `hostQueryReset` and
/// `separateDepthStencilLayouts` of 1.2; and `synchronization2`, `dynamicRendering`, `maintenance4`
/// and `shaderDemoteToHelperInvocation` of 1.3.
///
/// ```
/// # use kelson_rhi::{FeatureSet, RequiredFeatures, vk};
/// let mut features = RequiredFeatures::default();
/// features.core.sampler_anisotropy = vk::TRUE;
/// let enabled = FeatureSet::from(features); // for `Host::enabled`
/// let info = vk::DeviceCreateInfo::default()
///     .enabled_features(&features.core)
///     .push_next(&mut features.vulkan_12)
///     .push_next(&mut features.vulkan_13);
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RequiredFeatures {
    /// For `pEnabledFeatures`.
    pub core: vk::PhysicalDeviceFeatures,
    /// For the `pNext` chain.
    pub vulkan_12: vk::PhysicalDeviceVulkan12Features<'static>,
    /// For the `pNext` chain.
    pub vulkan_13: vk::PhysicalDeviceVulkan13Features<'static>,
}

impl Default for RequiredFeatures {
    fn default() -> Self {
        Self {
            core: vk::PhysicalDeviceFeatures::default().robust_buffer_access(true),
            vulkan_12: vk::PhysicalDeviceVulkan12Features::default()
                .timeline_semaphore(true)
                .host_query_reset(true)
                .separate_depth_stencil_layouts(true),
            vulkan_13: vk::PhysicalDeviceVulkan13Features::default()
                .synchronization2(true)
                .dynamic_rendering(true)
                // Compilers use these two by themselves when they target Vulkan 1.3.
                .maintenance4(true)
                .shader_demote_to_helper_invocation(true),
        }
    }
}

impl From<RequiredFeatures> for FeatureSet {
    fn from(RequiredFeatures { core, vulkan_12, vulkan_13 }: RequiredFeatures) -> Self {
        Self::new().core_features(core).features(vulkan_12).features(vulkan_13)
    }
}

/// The usages that Vulkan 1.0 lacks, each with the extension or feature that brings it.
const BUFFER_USAGES: [(BufferUsage, &str); 11] = [
    (BufferUsage::SHADER_DEVICE_ADDRESS, "buffer_device_address"),
    (BufferUsage::TRANSFORM_FEEDBACK_BUFFER_EXT, "VK_EXT_transform_feedback"),
    (BufferUsage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT, "VK_EXT_transform_feedback"),
    (BufferUsage::CONDITIONAL_RENDERING_EXT, "VK_EXT_conditional_rendering"),
    (
        BufferUsage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR,
        "VK_KHR_acceleration_structure",
    ),
    (BufferUsage::ACCELERATION_STRUCTURE_STORAGE_KHR, "VK_KHR_acceleration_structure"),
    (BufferUsage::SHADER_BINDING_TABLE_KHR, "VK_KHR_ray_tracing_pipeline"),
    (BufferUsage::SAMPLER_DESCRIPTOR_BUFFER_EXT, "VK_EXT_descriptor_buffer"),
    (BufferUsage::RESOURCE_DESCRIPTOR_BUFFER_EXT, "VK_EXT_descriptor_buffer"),
    (BufferUsage::MICROMAP_BUILD_INPUT_READ_ONLY_EXT, "VK_EXT_opacity_micromap"),
    (BufferUsage::MICROMAP_STORAGE_EXT, "VK_EXT_opacity_micromap"),
];

const IMAGE_USAGES: [(ImageUsage, &str); 4] = [
    (ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR, "attachment_fragment_shading_rate"),
    (ImageUsage::FRAGMENT_DENSITY_MAP_EXT, "fragment_density_map"),
    (ImageUsage::ATTACHMENT_FEEDBACK_LOOP_EXT, "attachment_feedback_loop_layout"),
    (ImageUsage::HOST_TRANSFER_EXT, "host_image_copy"),
];

/// What follows from the extensions and features that a device was made with.
pub(crate) struct Enabled {
    pub set: FeatureSet,
    /// The stages of all the shaders that it can run.
    pub shader_stages: vk::PipelineStageFlags2,
    /// Those of them that draws run.
    pub graphics_stages: vk::PipelineStageFlags2,
    /// The stages that build, copy and measure acceleration structures.
    pub build_stages: vk::PipelineStageFlags2,
    /// Those, and the stages that can trace rays.
    pub structure_stages: vk::PipelineStageFlags2,
    pub buffer_usages: BufferUsage,
    pub image_usages: ImageUsage,
    /// It has a device extension that Kelson does not enable by itself.
    pub other_extensions: bool,
}

impl Enabled {
    pub(crate) fn new(set: FeatureSet) -> Self {
        let stages = ShaderStage::ALL.into_iter().map(ShaderStage::row);
        let stages = stages.filter(|row| row.feature.is_none_or(|name| set.has(name)));
        let graphics = stages.clone().filter(|row| row.pipeline == PipelineKind::Graphics);
        let buffers = BUFFER_USAGES.into_iter().filter(|(_, name)| set.has(name));
        let images = IMAGE_USAGES.into_iter().filter(|(_, name)| set.has(name));
        // Those of Vulkan 1.0.
        let core_buffers = BufferUsage::from_raw(0x1ff);
        let core_images = ImageUsage::from_raw(0xff);
        let mut build_stages = vk::PipelineStageFlags2::ACCELERATION_STRUCTURE_BUILD_KHR;
        if set.has("ray_tracing_maintenance1") {
            build_stages |= vk::PipelineStageFlags2::ACCELERATION_STRUCTURE_COPY_KHR;
        }
        let queries = set.has("ray_query");
        let tracing = stages.clone().filter(|row| queries || row.pipeline == PipelineKind::Rays);
        let is_own = |name: &CStr| EXTENSIONS.contains(&name) || rays::EXTENSIONS.contains(&name);
        Self {
            build_stages,
            structure_stages: tracing.fold(build_stages, |all, row| all | row.stages),
            graphics_stages: graphics.fold(<_>::default(), |all, row| all | row.stages),
            shader_stages: stages.fold(<_>::default(), |all, row| all | row.stages),
            buffer_usages: buffers.fold(core_buffers, |all, (usage, _)| all | usage),
            image_usages: images.fold(core_images, |all, (usage, _)| all | usage),
            other_extensions: set.extensions.iter().any(|name| !is_own(name)),
            set,
        }
    }
}
