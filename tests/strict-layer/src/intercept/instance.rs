//! Instances, and what their physical devices are shown to be.

use std::ffi::{CStr, c_void};
use std::mem;
use std::sync::Arc;

use ash::vk::{self, Handle};

use crate::intercept::ffi::{Allocator, Hook, Next, Registry, array_mut, find_mut, hooks};
use crate::session::{CURRENT, Session};
use crate::{Config, intercept::entry, intercept::environment};

static INSTANCES: Registry<Instance> = Registry::new();

pub(crate) struct Instance {
    pub(crate) session: Arc<Session>,
    pub(crate) raw: ash::Instance,
    pub(crate) next: Next,
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

pub(crate) unsafe extern "system" fn create(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: &mut vk::Instance,
) -> vk::Result {
    let session = CURRENT.with_borrow(|current| current.upgrade());
    let session = match session.map_or_else(environment::session, Ok) {
        Ok(session) => session,
        Err(problem) => {
            eprintln!("strict layer: {problem}");
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        }
    };
    // SAFETY: the loader passed this chain.
    let link =
        unsafe { entry::take_link(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO) };
    let Some(link) = link else { return vk::Result::ERROR_INITIALIZATION_FAILED };
    let get_proc_addr = link.get_instance_proc_addr;
    // SAFETY: the instance is null or live.
    let load = |instance, name: &CStr| unsafe { get_proc_addr(instance, name.as_ptr()) };

    let Some(next) = load(vk::Instance::null(), c"vkCreateInstance") else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: the function of that name has this signature.
    let next =
        unsafe { mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(next) };
    // SAFETY: the program's own arguments.
    let result = unsafe { next(info, allocator, out) };
    if result == vk::Result::SUCCESS {
        let functions = ash::StaticFn { get_instance_proc_addr: get_proc_addr };
        // SAFETY: the instance was just made by the owner of that function.
        let raw = unsafe { ash::Instance::load(&functions, *out) };
        let next = Next::load(hooks(), |name| load(*out, name));
        session.count("vkCreateInstance");
        INSTANCES.insert(*out, Arc::new(Instance { session, raw, next, get_proc_addr }));
    }
    result
}

pub(crate) fn hooks() -> impl Iterator<Item = &'static Hook> {
    HOOKS.iter().chain(crate::intercept::portability::HOOKS).chain(crate::intercept::formats::HOOKS)
}

impl Instance {
    pub(crate) fn of(handle: impl Handle) -> Arc<Self> {
        INSTANCES.get(handle)
    }

    pub(crate) fn next_function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the instance is live.
        unsafe { (self.get_proc_addr)(self.raw.handle(), name.as_ptr()) }
    }

    /// The real family behind an emulated topology, or `None` if the real families are shown.
    pub(crate) fn host_family(&self, gpu: vk::PhysicalDevice) -> Option<HostFamily> {
        let mut shown = self.session.config.topology.families()?;
        // SAFETY: the physical device is this instance's.
        let real = unsafe { self.raw.get_physical_device_queue_family_properties(gpu) };
        let universal = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let index = real.iter().position(|family| family.queue_flags.contains(universal))?;
        for family in &mut shown {
            family.timestamp_valid_bits =
                family.timestamp_valid_bits.min(real[index].timestamp_valid_bits);
        }
        Some(HostFamily { index: index as u32, shown })
    }

    /// The real family to ask about presenting.
    fn presenting_family(&self, gpu: vk::PhysicalDevice, family: u32) -> Option<u32> {
        let presents = self.session.config.topology.presents(family);
        self.host_family(gpu).map_or(Some(family), |host| presents.then_some(host.index))
    }

    fn show_descriptor_limits(&self, chain: *mut c_void) {
        macro_rules! lower {
            ($Properties:ty) => {
                // SAFETY: valid usage.
                if let Some(all) = unsafe { find_mut::<$Properties>(chain) } {
                    for limit in [
                        &mut all.max_per_stage_descriptor_update_after_bind_samplers,
                        &mut all.max_per_stage_descriptor_update_after_bind_sampled_images,
                        &mut all.max_per_stage_descriptor_update_after_bind_storage_images,
                        &mut all.max_per_stage_descriptor_update_after_bind_storage_buffers,
                    ] {
                        *limit = self.session.config.descriptor_limit.min(*limit);
                    }
                }
            };
        }
        lower!(vk::PhysicalDeviceVulkan12Properties);
        lower!(vk::PhysicalDeviceDescriptorIndexingProperties);
    }

    fn show_limits(&self, limits: &mut vk::PhysicalDeviceLimits) {
        if self.session.config.non_coherent {
            limits.non_coherent_atom_size = Config::ATOM_SIZE;
        }
    }

    fn show_memory(&self, memory: &mut vk::PhysicalDeviceMemoryProperties) {
        use vk::MemoryPropertyFlags as Flags;
        for kind in &mut memory.memory_types {
            if self.session.config.non_coherent && kind.property_flags.contains(Flags::HOST_VISIBLE)
            {
                kind.property_flags =
                    kind.property_flags & !Flags::HOST_COHERENT | Flags::HOST_CACHED;
            }
        }
    }

    fn show_budget(&self, chain: *mut c_void) {
        // SAFETY: valid usage.
        let asked = unsafe { find_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>(chain) };
        if let Some((heaps, bytes)) = asked.zip(*self.session.memory_budget.lock()) {
            heaps.heap_budget.iter_mut().filter(|it| **it > 0).for_each(|it| *it = bytes);
            heaps.heap_usage.fill(0);
        }
    }

    /// Continues the driver's answer, which filled `count` of the `room` entries of `out`.
    fn add_surface_formats<T>(
        &self,
        result: vk::Result,
        room: u32,
        count: &mut u32,
        out: *mut T,
        set: fn(&mut T, vk::SurfaceFormatKHR),
    ) -> vk::Result {
        if result != vk::Result::SUCCESS {
            return result;
        }
        for &format in self.session.surface_formats.lock().iter() {
            if !out.is_null() {
                let Some(entry) = array_mut!(out, room).get_mut(*count as usize) else {
                    return vk::Result::INCOMPLETE;
                };
                set(entry, format);
            }
            *count += 1;
        }
        result
    }

    fn show_surface(&self, surface: &mut vk::SurfaceCapabilitiesKHR) {
        if let Some(extent) = *self.session.surface_extent.lock() {
            surface.current_extent = extent;
            surface.min_image_extent = extent;
            surface.max_image_extent = extent;
        }
    }
}

pub(crate) struct HostFamily {
    pub(crate) index: u32,
    shown: Vec<vk::QueueFamilyProperties>,
}

impl HostFamily {
    /// Answers either half of Vulkan's two-call enumeration.
    fn list<T>(&self, count: &mut u32, out: *mut T, set: fn(&mut T, vk::QueueFamilyProperties)) {
        let shown = self.shown.len() as u32;
        *count = if out.is_null() { shown } else { shown.min(*count) };
        if !out.is_null() {
            array_mut!(out, *count)
                .iter_mut()
                .zip(&self.shown)
                .for_each(|(to, from)| set(to, *from));
        }
    }
}

hooks! {
    HOOKS, |instance: Instance, next|

    fn vkDestroyInstance(handle: vk::Instance, allocator: Allocator) {
        INSTANCES.remove(handle);
        next(handle, allocator);
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties(
        gpu: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties,
    ) {
        match instance.host_family(gpu) {
            Some(host) => host.list(count, out, |to, from| *to = from),
            None => next(gpu, count, out),
        }
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties2(
        gpu: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties2,
    ) {
        match instance.host_family(gpu) {
            Some(host) => host.list(count, out, |to, from| to.queue_family_properties = from),
            None => next(gpu, count, out),
        }
    }

    fn vkGetPhysicalDeviceProperties(
        gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties,
    ) {
        next(gpu, out);
        instance.show_limits(&mut out.limits);
    }

    fn vkGetPhysicalDeviceProperties2(
        gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2,
    ) {
        next(gpu, out);
        instance.show_limits(&mut out.properties.limits);
        instance.show_subset_limits(out.p_next);
        instance.show_descriptor_limits(out.p_next);
    }

    fn vkGetPhysicalDeviceMemoryProperties(
        gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties,
    ) {
        next(gpu, out);
        instance.show_memory(out);
    }

    fn vkGetPhysicalDeviceMemoryProperties2(
        gpu: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2,
    ) {
        next(gpu, out);
        instance.show_memory(&mut out.memory_properties);
        instance.show_budget(out.p_next);
    }

    fn vkGetPhysicalDeviceSurfaceCapabilitiesKHR(
        gpu: vk::PhysicalDevice, surface: vk::SurfaceKHR, out: &mut vk::SurfaceCapabilitiesKHR,
    ) -> vk::Result {
        let result = next(gpu, surface, out);
        instance.show_surface(out);
        result
    }

    fn vkGetPhysicalDeviceSurfaceCapabilities2KHR(
        gpu: vk::PhysicalDevice, info: *const c_void, out: &mut vk::SurfaceCapabilities2KHR,
    ) -> vk::Result {
        let result = next(gpu, info, out);
        instance.show_surface(&mut out.surface_capabilities);
        result
    }

    fn vkGetPhysicalDeviceSurfaceFormatsKHR(
        gpu: vk::PhysicalDevice, surface: vk::SurfaceKHR, count: &mut u32,
        out: *mut vk::SurfaceFormatKHR,
    ) -> vk::Result {
        let room = *count;
        let result = next(gpu, surface, count, out);
        instance.add_surface_formats(result, room, count, out, |to, from| *to = from)
    }

    fn vkGetPhysicalDeviceSurfaceFormats2KHR(
        gpu: vk::PhysicalDevice, info: *const c_void, count: &mut u32,
        out: *mut vk::SurfaceFormat2KHR,
    ) -> vk::Result {
        let room = *count;
        let result = next(gpu, info, count, out);
        instance.add_surface_formats(result, room, count, out, |to, from| to.surface_format = from)
    }

    fn vkGetPhysicalDeviceSurfaceSupportKHR(
        gpu: vk::PhysicalDevice, family: u32, surface: vk::SurfaceKHR, out: &mut vk::Bool32,
    ) -> vk::Result {
        *out = vk::FALSE;
        let real = instance.presenting_family(gpu, family);
        real.map_or(vk::Result::SUCCESS, |real| next(gpu, real, surface, out))
    }

    fn vkGetPhysicalDeviceXlibPresentationSupportKHR(
        gpu: vk::PhysicalDevice, family: u32, display: *mut c_void, visual: std::ffi::c_ulong,
    ) -> vk::Bool32 {
        let real = instance.presenting_family(gpu, family);
        real.map_or(vk::FALSE, |real| next(gpu, real, display, visual))
    }

    fn vkGetPhysicalDeviceXcbPresentationSupportKHR(
        gpu: vk::PhysicalDevice, family: u32, connection: *mut c_void, visual: u32,
    ) -> vk::Bool32 {
        let real = instance.presenting_family(gpu, family);
        real.map_or(vk::FALSE, |real| next(gpu, real, connection, visual))
    }

    fn vkGetPhysicalDeviceWaylandPresentationSupportKHR(
        gpu: vk::PhysicalDevice, family: u32, display: *mut c_void,
    ) -> vk::Bool32 {
        instance.presenting_family(gpu, family).map_or(vk::FALSE, |real| next(gpu, real, display))
    }

    fn vkGetPhysicalDeviceWin32PresentationSupportKHR(
        gpu: vk::PhysicalDevice, family: u32,
    ) -> vk::Bool32 {
        instance.presenting_family(gpu, family).map_or(vk::FALSE, |real| next(gpu, real))
    }
}
