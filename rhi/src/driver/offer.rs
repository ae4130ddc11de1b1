//! What a physical device would be opened with, given what the user asks for.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use super::{FeatureSet, Instance, RequiredFeatures, rays};

/// The features that can cost something when they are not used, or that need another extension.
const ONLY_IF_ASKED: [&str; 6] = [
    "device_fault_vendor_binary",
    "protected_memory",
    "buffer_device_address_capture_replay",
    "buffer_device_address_multi_device",
    "mesh_shader_queries",
    "primitive_fragment_shading_rate_mesh_shader",
];

/// These go together with `robustBufferAccess` only on a device that says so. SwiftShader does not.
const BUFFERS_UPDATED_AFTER_BIND: [&str; 4] = [
    "descriptor_binding_uniform_buffer_update_after_bind",
    "descriptor_binding_storage_buffer_update_after_bind",
    "descriptor_binding_uniform_texel_buffer_update_after_bind",
    "descriptor_binding_storage_texel_buffer_update_after_bind",
];

/// Enabled wherever they exist.
pub(super) const EXTENSIONS: [&CStr; 9] = [
    khr::swapchain::NAME,
    khr::push_descriptor::NAME,
    ext::memory_budget::NAME,
    ext::mesh_shader::NAME,
    ext::calibrated_timestamps::NAME,
    ext::device_fault::NAME,
    khr::portability_subset::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
];

/// What the user asks for, beyond the defaults.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub required: FeatureSet,
    /// Each is enabled whole or not at all.
    pub requested: Vec<FeatureSet>,
    pub without_rays: bool,
    pub without_robustness: bool,
}

pub(super) struct Offer {
    pub enabled: FeatureSet,
    /// Of what Kelson or the user requires.
    pub lacks: Vec<String>,
}

impl Offer {
    /// `device` must have Vulkan 1.3.
    pub(super) fn of(instance: &Instance, device: vk::PhysicalDevice, wanted: &Wanted) -> Self {
        // SAFETY: a query.
        let listed = unsafe { instance.raw.enumerate_device_extension_properties(device) };
        let listed = listed.unwrap_or_default();
        let names = listed.iter().flat_map(vk::ExtensionProperties::extension_name_as_c_str);
        let mut offered = names.fold(FeatureSet::new(), FeatureSet::extension);
        offered.instance_extensions = instance.extensions().map(Into::into).collect();

        let ruled_out = ruled_out(instance, device, wanted);
        let lacking = |set: &FeatureSet| {
            let mut extensions = FeatureSet::new();
            extensions.extensions.clone_from(&set.extensions);
            extensions.instance_extensions.clone_from(&set.instance_extensions);
            match offered.lacking(&extensions) {
                none if none.is_empty() => {
                    // SAFETY: it has the set's extensions, which are those of its structures.
                    unsafe { set.query(&instance.raw, device) }.without(ruled_out).lacking(set)
                }
                some => some,
            }
        };

        let own = EXTENSIONS.into_iter().filter(|name| offered.has_extension(name));
        let own =
            own.filter(|name| *name != khr::swapchain::NAME || instance.has(khr::surface::NAME));
        let mut own = own.fold(FeatureSet::new(), FeatureSet::extension);
        own.instance_extensions.clone_from(&offered.instance_extensions);
        // On a portability device, even such things as view swizzles must be asked for.
        if own.has_extension(khr::portability_subset::NAME) {
            own = own.features(vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default());
        }
        if own.has_extension(ext::mesh_shader::NAME) {
            own = own.features(vk::PhysicalDeviceMeshShaderFeaturesEXT::default());
        }
        if own.has_extension(ext::device_fault::NAME) {
            own = own.features(vk::PhysicalDeviceFaultFeaturesEXT::default());
        }
        // SAFETY: it has the extension of each structure that is not of Vulkan 1.3.
        let own =
            unsafe { own.query(&instance.raw, device) }.without(&ONLY_IF_ASKED).without(ruled_out);

        let mut lacks = own.lacking(&RequiredFeatures::default().into());
        lacks.extend(lacking(&wanted.required));
        let rays = (!wanted.without_rays).then(rays::default_sets);
        let granted =
            [&wanted.required].into_iter().chain(&wanted.requested).chain(rays.iter().flatten());
        let granted = granted.filter(|set| lacking(set).is_empty());
        Self { enabled: granted.fold(own, FeatureSet::union), lacks }
    }
}

/// The features that the device has, and cannot have together with the rest.
fn ruled_out(
    instance: &Instance,
    device: vk::PhysicalDevice,
    wanted: &Wanted,
) -> &'static [&'static str] {
    let mut indexing = vk::PhysicalDeviceDescriptorIndexingProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut indexing);
    // SAFETY: a query, with a structure that the device's version knows.
    unsafe { instance.raw.get_physical_device_properties2(device, &mut all) };
    let fits =
        wanted.without_robustness || indexing.robust_buffer_access_update_after_bind == vk::TRUE;
    if fits { &[] } else { &BUFFERS_UPDATED_AFTER_BIND }
}
