//! Shows a device as the least that `VK_KHR_portability_subset` allows. Validation enforces it.
//! Other extensions are added to the list, or taken from it, here too.

use std::ffi::{c_char, c_void};

use ash::vk;

use crate::intercept::ffi::{array_mut, find_mut, hooks};
use crate::intercept::instance::Instance;

/// The largest that Metal asks for.
const STRIDE_ALIGNMENT: u32 = 4;

impl Instance {
    /// Runs `create` with the feature `deviceFault` off in `info`, if only this layer has it.
    pub(crate) fn without_shown_features(
        &self,
        gpu: vk::PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        create: impl FnOnce() -> vk::Result,
    ) -> vk::Result {
        let is_real = || {
            // SAFETY: the physical device is this instance's.
            let all = unsafe { self.raw.enumerate_device_extension_properties(gpu) };
            let mut all = all.into_iter().flatten();
            all.any(|it| it.extension_name_as_c_str() == Ok(ash::ext::device_fault::NAME))
        };
        if !self.session.config.device_fault || is_real() {
            return create();
        }
        let swap = |value| {
            let chain = info.p_next.cast_mut();
            // SAFETY: a program that turns this option on keeps the chain in writable memory.
            let asked = unsafe { find_mut::<vk::PhysicalDeviceFaultFeaturesEXT>(chain) };
            asked.map_or(value, |features| std::mem::replace(&mut features.device_fault, value))
        };
        let asked = swap(vk::FALSE);
        let result = create();
        swap(asked);
        result
    }

    /// Fills in the subset's limits, if they are in this chain of a query.
    pub(crate) fn show_subset_limits(&self, chain: *mut c_void) {
        // SAFETY: valid usage.
        let asked = unsafe { find_mut::<vk::PhysicalDevicePortabilitySubsetPropertiesKHR>(chain) };
        if let Some(limits) = asked.filter(|_| self.session.config.portability) {
            limits.min_vertex_input_binding_stride_alignment = STRIDE_ALIGNMENT;
        }
    }
}

hooks! {
    HOOKS, |instance: Instance, next|

    // The loader keeps the extension from a driver that lacks it.
    fn vkEnumerateDeviceExtensionProperties(
        gpu: vk::PhysicalDevice, layer: *const c_char, count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> vk::Result {
        if !layer.is_null() {
            return next(gpu, layer, count, out);
        }
        // SAFETY: the physical device is this instance's.
        let mut all = match unsafe { instance.raw.enumerate_device_extension_properties(gpu) } {
            Ok(all) => all,
            Err(error) => return error,
        };
        let config = &instance.session.config;
        let added = [
            config.portability.then_some(ash::khr::portability_subset::NAME),
            config.device_fault.then_some(ash::ext::device_fault::NAME),
        ];
        for name in added.iter().flatten().chain(&config.hidden_extensions) {
            all.retain(|extension| extension.extension_name_as_c_str() != Ok(name));
        }
        let extension = |name| vk::ExtensionProperties::default().spec_version(1).extension_name(name);
        all.extend(added.into_iter().flatten().flat_map(extension));
        *count = (all.len() as u32).min(if out.is_null() { u32::MAX } else { *count });
        if !out.is_null() {
            array_mut!(out, *count).copy_from_slice(&all[..*count as usize]);
        }
        if (*count as usize) < all.len() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }

    fn vkGetPhysicalDeviceFeatures2(gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
        type Subset<'a> = vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'a>;
        next(gpu, out);
        // SAFETY: valid usage.
        let asked = unsafe { find_mut::<Subset>(out.p_next) };
        if let Some(features) = asked.filter(|_| instance.session.config.portability) {
            *features = Subset { p_next: features.p_next, ..Subset::default() };
        }
        // SAFETY: valid usage.
        let asked = unsafe { find_mut::<vk::PhysicalDeviceFaultFeaturesEXT>(out.p_next) };
        if let Some(features) = asked.filter(|_| instance.session.config.device_fault) {
            features.device_fault = vk::TRUE;
        }
    }
}
