//! The extensions, limits and functions of ray tracing.

use std::ffi::CStr;

use ash::{khr, prelude::VkResult, vk};
use kelson_exit::guarded;

use super::{FeatureSet, device::COMPILED, loader::while_devices_stay};

pub(super) const EXTENSIONS: [&CStr; 5] = [
    khr::acceleration_structure::NAME,
    khr::deferred_host_operations::NAME,
    khr::ray_query::NAME,
    khr::ray_tracing_maintenance1::NAME,
    khr::ray_tracing_pipeline::NAME,
];

/// What a device gets by default. Each set is enabled whole or not at all.
pub(super) fn default_sets() -> [FeatureSet; 4] {
    let structures = FeatureSet::new()
        .extension(khr::acceleration_structure::NAME)
        .extension(khr::deferred_host_operations::NAME)
        .features(vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true))
        .features(
            vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default()
                .acceleration_structure(true),
        );
    let with = |extension| structures.clone().extension(extension);
    let pipelines = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default()
        .ray_tracing_pipeline(true)
        .ray_tracing_pipeline_trace_rays_indirect(true);
    let culling = pipelines.ray_traversal_primitive_culling(true);
    let queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default().ray_query(true);
    let maintenance = vk::PhysicalDeviceRayTracingMaintenance1FeaturesKHR::default()
        .ray_tracing_maintenance1(true);
    [
        with(khr::ray_tracing_pipeline::NAME).features(pipelines),
        with(khr::ray_tracing_pipeline::NAME).features(culling),
        with(khr::ray_query::NAME).features(queries),
        with(khr::ray_tracing_maintenance1::NAME).features(maintenance),
    ]
}

/// Those of an extension that is not enabled are 0.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RayLimits {
    pub structures: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    pub pipelines: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
}

impl RayLimits {
    /// `device` offers all of `enabled`.
    pub(super) fn of(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        enabled: &FeatureSet,
    ) -> Self {
        let mut limits = Self::default();
        let mut all = vk::PhysicalDeviceProperties2::default();
        if !enabled.has_extension(khr::acceleration_structure::NAME) {
            return limits;
        }
        all = all.push_next(&mut limits.structures);
        if enabled.has_extension(khr::ray_tracing_pipeline::NAME) {
            all = all.push_next(&mut limits.pipelines);
        }
        // SAFETY: a query, with structures of extensions that the device has.
        unsafe { instance.get_physical_device_properties2(device, &mut all) };
        limits.structures.p_next = std::ptr::null_mut();
        limits.pipelines.p_next = std::ptr::null_mut();
        limits
    }
}

/// A function may be called only if its extension is enabled, and only in [`guarded`].
pub(crate) struct RayFunctions {
    pub structures: khr::acceleration_structure::Device,
    pub pipelines: khr::ray_tracing_pipeline::Device,
}

impl RayFunctions {
    pub(crate) fn new(instance: &ash::Instance, device: &ash::Device) -> Self {
        Self {
            structures: khr::acceleration_structure::Device::new(instance, device),
            pipelines: khr::ray_tracing_pipeline::Device::new(instance, device),
        }
    }

    /// # Safety
    /// As for ash's `create_ray_tracing_pipelines`.
    pub(crate) unsafe fn create_pipeline(
        &self,
        cache: vk::PipelineCache,
        info: vk::RayTracingPipelineCreateInfoKHR<'_>,
    ) -> VkResult<Vec<vk::Pipeline>> {
        let at_once = vk::DeferredOperationKHR::null();
        let created = guarded(|| {
            let _stay = while_devices_stay();
            // SAFETY: the caller's promise.
            unsafe { self.pipelines.create_ray_tracing_pipelines(at_once, cache, &[info], None) }
        });
        COMPILED.renew();
        created.map_err(|(_, result)| result)
    }
}
