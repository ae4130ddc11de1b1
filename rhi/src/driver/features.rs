//! What Kelson needs of a device, and what it uses when it is there.

use std::ffi::CStr;

use ash::{ext, khr, vk};

/// The optional abilities of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Features {
    /// `VK_KHR_swapchain`.
    pub swapchain: bool,
    /// `VK_KHR_push_descriptor`. Without it, pushed bindings go through ordinary sets.
    pub push_descriptors: bool,
    /// `VK_EXT_memory_budget`. Without it, budgets are estimates.
    pub memory_budget: bool,
    /// Partly bound run-time arrays of sampled images, updated after binding and while pending,
    /// with non-uniform indexing: what a [`TextureTable`](crate::TextureTable) needs.
    pub descriptor_indexing: bool,
    /// The same for storage images and storage buffers.
    pub storage_tables: bool,
    /// `bufferDeviceAddress`.
    pub buffer_device_address: bool,
    /// `samplerAnisotropy`.
    pub anisotropy: bool,
    /// `imageCubeArray`.
    pub cube_arrays: bool,
    /// `multiDrawIndirect`.
    pub multi_draw_indirect: bool,
    /// `fillModeNonSolid`.
    pub wireframe: bool,
    /// `independentBlend`.
    pub independent_blend: bool,
    /// `textureCompressionBC`.
    pub bc_formats: bool,
    /// `drawIndirectCount`.
    pub draw_indirect_count: bool,
    /// `multiview`.
    pub multiview: bool,
    /// `tessellationShader`.
    pub tessellation: bool,
    /// `geometryShader`.
    pub geometry_shaders: bool,
    /// `occlusionQueryPrecise`.
    pub precise_occlusion: bool,
    /// `pipelineStatisticsQuery`.
    pub statistics_queries: bool,
    /// `samplerFilterMinmax`.
    pub min_max_samplers: bool,
    /// `depthBiasClamp`.
    pub depth_bias_clamp: bool,
}

impl Features {
    /// Each feature by name, for display.
    pub fn list(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        [
            ("swapchain", self.swapchain),
            ("push_descriptors", self.push_descriptors),
            ("memory_budget", self.memory_budget),
            ("descriptor_indexing", self.descriptor_indexing),
            ("storage_tables", self.storage_tables),
            ("buffer_device_address", self.buffer_device_address),
            ("anisotropy", self.anisotropy),
            ("cube_arrays", self.cube_arrays),
            ("multi_draw_indirect", self.multi_draw_indirect),
            ("wireframe", self.wireframe),
            ("independent_blend", self.independent_blend),
            ("bc_formats", self.bc_formats),
            ("draw_indirect_count", self.draw_indirect_count),
            ("multiview", self.multiview),
            ("tessellation", self.tessellation),
            ("geometry_shaders", self.geometry_shaders),
            ("precise_occlusion", self.precise_occlusion),
            ("statistics_queries", self.statistics_queries),
            ("min_max_samplers", self.min_max_samplers),
            ("depth_bias_clamp", self.depth_bias_clamp),
        ]
        .into_iter()
    }
}

/// The Vulkan features that a host must enable on a device for Kelson to adopt it. Every
/// Vulkan 1.3 device has them. Add your own, and chain the three into `VkDeviceCreateInfo`.
///
/// They are `robustBufferAccess`; `timelineSemaphore`, `hostQueryReset` and
/// `separateDepthStencilLayouts` of 1.2; and `synchronization2`, `dynamicRendering`, `maintenance4`
/// and `shaderDemoteToHelperInvocation` of 1.3.
///
/// ```
/// # use kelson_rhi::{RequiredFeatures, vk};
/// let mut features = RequiredFeatures::default();
/// features.core.sampler_anisotropy = vk::TRUE;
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

/// Names each required feature once, for both enabling and checking.
macro_rules! required {
    ($($group:ident.$feature:ident),* $(,)?) => {
        impl Default for RequiredFeatures {
            fn default() -> Self {
                let mut all = Self::none();
                $(all.$group.$feature = vk::TRUE;)*
                all
            }
        }

        impl RequiredFeatures {
            fn lacking(&self) -> Vec<&'static str> {
                let all = [$((stringify!($feature), self.$group.$feature)),*];
                all.into_iter().filter(|(_, has)| *has == vk::FALSE).map(|(name, _)| name).collect()
            }
        }
    };
}

required!(
    core.robust_buffer_access,
    vulkan_12.timeline_semaphore,
    vulkan_12.host_query_reset,
    vulkan_12.separate_depth_stencil_layouts,
    vulkan_13.synchronization2,
    vulkan_13.dynamic_rendering,
    // Compilers use these two by themselves when they target Vulkan 1.3.
    vulkan_13.maintenance4,
    vulkan_13.shader_demote_to_helper_invocation,
);

impl RequiredFeatures {
    fn none() -> Self {
        Self { core: <_>::default(), vulkan_12: <_>::default(), vulkan_13: <_>::default() }
    }
}

/// What a physical device offers.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    features: RequiredFeatures,
    vulkan_11: vk::PhysicalDeviceVulkan11Features<'static>,
    /// Those of interest that it has.
    pub extensions: Vec<&'static CStr>,
}

impl Offer {
    /// `device` must have Vulkan 1.3.
    pub(crate) fn of(instance: &ash::Instance, device: vk::PhysicalDevice, surfaces: bool) -> Self {
        let mut features = RequiredFeatures::none();
        let mut vulkan_11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut all = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut vulkan_11)
            .push_next(&mut features.vulkan_12)
            .push_next(&mut features.vulkan_13);
        // SAFETY: a query, with structures that the device's version knows.
        unsafe { instance.get_physical_device_features2(device, &mut all) };
        features.core = all.features;

        // SAFETY: a query.
        let offered = unsafe { instance.enumerate_device_extension_properties(device) };
        let offered = offered.unwrap_or_default();
        let wanted =
            [khr::push_descriptor::NAME, ext::memory_budget::NAME, khr::portability_subset::NAME];
        let wanted = wanted.into_iter().chain(surfaces.then_some(khr::swapchain::NAME));
        let has = |name: &&CStr| offered.iter().any(|e| e.extension_name_as_c_str() == Ok(name));
        Self { features, vulkan_11, extensions: wanted.filter(has).collect() }
    }

    pub(crate) fn lacking(&self) -> Vec<&'static str> {
        self.features.lacking()
    }

    pub(crate) fn optional(&self) -> Features {
        let RequiredFeatures { core, vulkan_12, .. } = &self.features;
        let indexing = [
            vulkan_12.runtime_descriptor_array,
            vulkan_12.descriptor_binding_partially_bound,
            vulkan_12.descriptor_binding_sampled_image_update_after_bind,
            vulkan_12.descriptor_binding_update_unused_while_pending,
            vulkan_12.shader_sampled_image_array_non_uniform_indexing,
        ];
        let storage = [
            vulkan_12.descriptor_binding_storage_image_update_after_bind,
            vulkan_12.descriptor_binding_storage_buffer_update_after_bind,
            vulkan_12.shader_storage_image_array_non_uniform_indexing,
            vulkan_12.shader_storage_buffer_array_non_uniform_indexing,
        ];
        Features {
            storage_tables: !indexing.contains(&vk::FALSE) && !storage.contains(&vk::FALSE),
            swapchain: self.extensions.contains(&khr::swapchain::NAME),
            push_descriptors: self.extensions.contains(&khr::push_descriptor::NAME),
            memory_budget: self.extensions.contains(&ext::memory_budget::NAME),
            descriptor_indexing: !indexing.contains(&vk::FALSE),
            buffer_device_address: vulkan_12.buffer_device_address == vk::TRUE,
            anisotropy: core.sampler_anisotropy == vk::TRUE,
            cube_arrays: core.image_cube_array == vk::TRUE,
            multi_draw_indirect: core.multi_draw_indirect == vk::TRUE,
            wireframe: core.fill_mode_non_solid == vk::TRUE,
            independent_blend: core.independent_blend == vk::TRUE,
            bc_formats: core.texture_compression_bc == vk::TRUE,
            draw_indirect_count: vulkan_12.draw_indirect_count == vk::TRUE,
            multiview: self.vulkan_11.multiview == vk::TRUE,
            tessellation: core.tessellation_shader == vk::TRUE,
            geometry_shaders: core.geometry_shader == vk::TRUE,
            precise_occlusion: core.occlusion_query_precise == vk::TRUE,
            statistics_queries: core.pipeline_statistics_query == vk::TRUE,
            min_max_samplers: vulkan_12.sampler_filter_minmax == vk::TRUE,
            depth_bias_clamp: core.depth_bias_clamp == vk::TRUE,
        }
    }

    /// What to enable: all of Vulkan 1.0, and of later versions what costs nothing when unused
    /// and lets a shader do more.
    pub(crate) fn enabled(
        &self,
    ) -> (RequiredFeatures, vk::PhysicalDeviceVulkan11Features<'static>) {
        macro_rules! copy {
            ($to:expr, $from:expr, $($feature:ident),* $(,)?) => { $($to.$feature = $from.$feature;)* };
        }
        let mut enabled = RequiredFeatures { core: self.features.core, ..<_>::default() };
        let mut vulkan_11 = vk::PhysicalDeviceVulkan11Features::default();
        copy!(
            vulkan_11,
            self.vulkan_11,
            shader_draw_parameters,
            storage_buffer16_bit_access,
            multiview,
            multiview_geometry_shader,
            multiview_tessellation_shader
        );
        copy!(
            enabled.vulkan_12,
            self.features.vulkan_12,
            runtime_descriptor_array,
            descriptor_binding_partially_bound,
            descriptor_binding_sampled_image_update_after_bind,
            descriptor_binding_update_unused_while_pending,
            shader_sampled_image_array_non_uniform_indexing,
            descriptor_binding_storage_image_update_after_bind,
            descriptor_binding_storage_buffer_update_after_bind,
            shader_storage_image_array_non_uniform_indexing,
            shader_storage_buffer_array_non_uniform_indexing,
            buffer_device_address,
            draw_indirect_count,
            sampler_filter_minmax,
            scalar_block_layout,
            uniform_buffer_standard_layout,
            storage_buffer8_bit_access,
            shader_float16,
            shader_int8,
            shader_output_layer,
            shader_subgroup_extended_types,
        );
        copy!(
            enabled.vulkan_13,
            self.features.vulkan_13,
            robust_image_access,
            shader_terminate_invocation,
            shader_integer_dot_product,
            shader_zero_initialize_workgroup_memory,
        );
        (enabled, vulkan_11)
    }
}
