//! Shows a device without BC formats, as most phones are.

use ash::vk::{self, Format};

use crate::intercept::ffi::hooks;
use crate::intercept::instance::Instance;

hooks! {
    HOOKS, |instance: Instance, next|

    fn vkGetPhysicalDeviceFormatProperties(
        gpu: vk::PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties,
    ) {
        next(gpu, format, out);
        let is_bc = (Format::BC1_RGB_UNORM_BLOCK..=Format::BC7_SRGB_BLOCK).contains(&format);
        if is_bc && instance.session.config.without_bc {
            *out = vk::FormatProperties::default();
        }
    }
}
