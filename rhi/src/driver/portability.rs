//! What a device that is layered on another API, such as MoltenVK, may lack of Vulkan 1.0.
//!
//! Kelson offers nothing else that `VK_KHR_portability_subset` makes optional.

use ash::vk;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portability {
    pub swizzles: bool,
    /// Views whose components differ from the image's in number or size.
    pub reinterpretation: bool,
    pub multisampled_arrays: bool,
    pub comparison_samplers: bool,
    /// 2D views of a volume.
    pub volume_slices: bool,
    /// The blend factors `CONSTANT_ALPHA` and its complement, for colour.
    pub constant_alpha: bool,
    pub isolines: bool,
    pub tessellated_points: bool,
    /// What the stride of vertices must be a multiple of, other than 0.
    pub stride_unit: Option<usize>,
}

impl Portability {
    /// A device without the extension.
    pub(crate) const FULL: Self = Self {
        swizzles: true,
        reinterpretation: true,
        multisampled_arrays: true,
        comparison_samplers: true,
        volume_slices: true,
        constant_alpha: true,
        isolines: true,
        tessellated_points: true,
        stride_unit: None,
    };

    /// `device` must have the extension.
    pub(crate) fn of(instance: &ash::Instance, device: vk::PhysicalDevice) -> Self {
        let mut limits = vk::PhysicalDevicePortabilitySubsetPropertiesKHR::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: a query, with a structure of an extension that the device has.
        unsafe { instance.get_physical_device_properties2(device, &mut all) };
        let has = features(instance, device);
        Self {
            swizzles: has.image_view_format_swizzle == vk::TRUE,
            reinterpretation: has.image_view_format_reinterpretation == vk::TRUE,
            multisampled_arrays: has.multisample_array_image == vk::TRUE,
            comparison_samplers: has.mutable_comparison_samplers == vk::TRUE,
            volume_slices: has.image_view2_d_on3_d_image == vk::TRUE,
            constant_alpha: has.constant_alpha_color_blend_factors == vk::TRUE,
            isolines: has.tessellation_isolines == vk::TRUE,
            tessellated_points: has.tessellation_point_mode == vk::TRUE,
            stride_unit: Some(limits.min_vertex_input_binding_stride_alignment.max(1) as usize),
        }
    }
}

/// `device` must have the extension.
fn features(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
) -> vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static> {
    let mut subset = vk::PhysicalDevicePortabilitySubsetFeaturesKHR::default();
    let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut subset);
    // SAFETY: a query, with a structure of an extension that the device has.
    unsafe { instance.get_physical_device_features2(device, &mut all) };
    subset
}
