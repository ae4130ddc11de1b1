//! `VK_EXT_device_fault` for a loss that is only pretended. The driver must not be asked about that.

use std::ffi::CStr;
use std::mem;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::{Hook, array_mut};

const NAME: &CStr = c"vkGetDeviceFaultInfoEXT";

/// It is handed out where the driver has the function, or the configuration shows it.
pub(crate) const HOOK: Hook =
    Hook { name: "vkGetDeviceFaultInfoEXT", address: get_device_fault_info as *const () };

unsafe extern "system" fn get_device_fault_info(
    handle: vk::Device,
    counts: &mut vk::DeviceFaultCountsEXT,
    info: Option<&mut vk::DeviceFaultInfoEXT>,
) -> vk::Result {
    let device = Device::of(handle);
    let schedule = device.schedule.lock();
    // SAFETY: the device is live, and the lock guards its queues.
    let is_pretended = schedule.lost && unsafe { device.raw.device_wait_idle() }.is_ok();
    drop(schedule);
    // SAFETY: the device is live.
    let next = unsafe { (device.get_proc_addr)(handle, NAME.as_ptr()) };
    if let Some(next) = next.filter(|_| !is_pretended) {
        type Untyped = unsafe extern "system" fn();
        // SAFETY: the function of that name has this signature.
        let next = unsafe { mem::transmute::<Untyped, vk::PFN_vkGetDeviceFaultInfoEXT>(next) };
        let info = info.map_or(std::ptr::null_mut(), std::ptr::from_mut);
        // SAFETY: the program's own arguments.
        return unsafe { next(handle, counts, info) };
    }

    counts.vendor_binary_size = 0;
    let Some(info) = info else {
        counts.address_info_count = 1;
        counts.vendor_info_count = 0;
        return vk::Result::SUCCESS;
    };
    let described =
        vk::DeviceFaultInfoEXT::default().description(c"the strict layer lost the device");
    info.description = described.unwrap_or_default().description;
    counts.vendor_info_count = 0;
    if counts.address_info_count == 0 || info.p_address_infos.is_null() {
        return vk::Result::INCOMPLETE;
    }
    counts.address_info_count = 1;
    array_mut!(info.p_address_infos, 1_u32)[0] = vk::DeviceFaultAddressInfoEXT {
        address_type: vk::DeviceFaultAddressTypeEXT::READ_INVALID,
        reported_address: 0xdead_beef,
        address_precision: 0x1000,
    };
    vk::Result::SUCCESS
}
