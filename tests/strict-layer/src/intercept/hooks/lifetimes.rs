//! Counts objects in and out, and keeps their names.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use crate::Fault;
use crate::intercept::device::Device;
use crate::intercept::ffi::{Allocator, hooks};
use crate::model::Objects;

impl Device {
    /// Makes an object, unless a fault strikes, and has it noted.
    pub(super) fn create<H: Handle + Copy>(
        &self,
        out: &mut H,
        make: impl FnOnce(&mut H) -> vk::Result,
        note: impl FnOnce(&mut Objects, H),
    ) -> vk::Result {
        if self.session.strikes(Fault::Creation) {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        }
        let result = make(out);
        if result == vk::Result::SUCCESS {
            let mut objects = self.objects.write();
            objects.add(*out);
            note(&mut objects, *out);
        }
        result
    }

    /// Comes before the driver's call, after which another thread may be given the same handle.
    pub(super) fn destroy<T>(&self, handle: impl Handle, forget: impl FnOnce(&mut Objects) -> T) {
        let mut objects = self.objects.write();
        forget(&mut objects);
        let freed = objects.remove(handle);
        self.session.remember(|log| log.frees.extend(freed));
        drop(objects);
        self.check_pending_elements();
    }

    /// A driver would take the handle of an emulated queue for one of its own.
    fn is_stand_in(&self, kind: vk::ObjectType) -> bool {
        kind == vk::ObjectType::QUEUE && self.host_family.is_some()
    }
}

/// Defines the hooks of objects of which the layer needs only to know that they exist.
macro_rules! plain_objects {
    ($($create:ident, $destroy:ident: $Handle:ty;)*) => {
        hooks! {
            PLAIN, |device: Device, next|
            $(
                fn $create(
                    handle: vk::Device, info: *const c_void, allocator: Allocator,
                    out: &mut $Handle,
                ) -> vk::Result {
                    device.create(out, |out| next(handle, info, allocator, out), |_, _| ())
                }

                fn $destroy(handle: vk::Device, object: $Handle, allocator: Allocator) {
                    device.destroy(object, |_| ());
                    next(handle, object, allocator);
                }
            )*
        }
    };
}

plain_objects! {
    vkCreateEvent, vkDestroyEvent: vk::Event;
    vkCreateSampler, vkDestroySampler: vk::Sampler;
    vkCreateSamplerYcbcrConversion, vkDestroySamplerYcbcrConversion: vk::SamplerYcbcrConversion;
    vkCreatePipelineCache, vkDestroyPipelineCache: vk::PipelineCache;
}

hooks! {
    HOOKS, |device: Device, next|

    fn vkSetDebugUtilsObjectNameEXT(
        handle: vk::Device, info: &vk::DebugUtilsObjectNameInfoEXT,
    ) -> vk::Result {
        let key = (info.object_type, info.object_handle);
        // SAFETY: the name is null or a C string.
        match unsafe { info.object_name_as_c_str() }.filter(|name| !name.is_empty()) {
            Some(name) => device.objects.write().names.insert(key, name.to_string_lossy().into()),
            None => device.objects.write().names.remove(&key),
        };
        if device.is_stand_in(info.object_type) { vk::Result::SUCCESS } else { next(handle, info) }
    }

    fn vkSetDebugUtilsObjectTagEXT(
        handle: vk::Device, info: &vk::DebugUtilsObjectTagInfoEXT,
    ) -> vk::Result {
        if device.is_stand_in(info.object_type) { vk::Result::SUCCESS } else { next(handle, info) }
    }
}
