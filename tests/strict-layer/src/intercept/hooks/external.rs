//! Semaphores that another API or process shares.
//!
//! The layer cannot see that side's waits, so a batch that signals such a semaphore is not held.

use std::ffi::c_int;

use ash::vk;

use crate::intercept::device::Device;
use crate::intercept::ffi::hooks;

hooks! {
    HOOKS, |device: Device, next|

    fn vkGetSemaphoreFd(
        handle: vk::Device, info: &vk::SemaphoreGetFdInfoKHR, out: *mut c_int,
    ) -> vk::Result {
        device.objects.write().external_semaphores.insert(info.semaphore);
        if info.handle_type == vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD {
            // The file takes the signal away, which the driver must have been given.
            let mut schedule = device.schedule.lock();
            let signal = schedule.binaries.remove(&info.semaphore);
            if let Err(error) = device.drain(&mut schedule, signal.as_slice()) {
                return error;
            }
        }
        next(handle, info, out)
    }

    fn vkImportSemaphoreFd(handle: vk::Device, info: &vk::ImportSemaphoreFdInfoKHR) -> vk::Result {
        device.objects.write().external_semaphores.insert(info.semaphore);
        next(handle, info)
    }
}
