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

/// Enabled wherever they exist.
pub(super) const EXTENSIONS: [&CStr; 7] = [
    khr::swapchain::NAME,
    khr::push_descriptor::NAME,
    ext::memory_budget::NAME,
    ext::mesh_shader::NAME,
    ext::calibrated_timestamps::NAME,
    ext::device_fault::NAME,
    khr::portability_subset::NAME,
];

/// What the user asks for, beyond the defaults.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub required: FeatureSet,
    /// Each is enabled whole or not at all.
    pub requested: Vec<FeatureSet>,
    pub without_rays: bool,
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

        let lacking = |set: &FeatureSet| {
            let mut extensions = FeatureSet::new();
            extensions.extensions.clone_from(&set.extensions);
            extensions.instance_extensions.clone_from(&set.instance_extensions);
            match offered.lacking(&extensions) {
                // SAFETY: it has the set's extensions, which are those of its structures.
                none if none.is_empty() => unsafe { set.query(&instance.raw, device) }.lacking(set),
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
        let own = unsafe { own.query(&instance.raw, device) }.without(&ONLY_IF_ASKED);

        let mut lacks = own.lacking(&RequiredFeatures::default().into());
        lacks.extend(lacking(&wanted.required));
        let rays = (!wanted.without_rays).then(rays::default_sets);
        let granted =
            [&wanted.required].into_iter().chain(&wanted.requested).chain(rays.iter().flatten());
        let granted = granted.filter(|set| lacking(set).is_empty());
        Self { enabled: granted.fold(own, FeatureSet::union), lacks }
    }
}
