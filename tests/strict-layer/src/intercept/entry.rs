//! The interface between the loader and a layer, as `vk_layer.h` defines it.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use ash::vk::{self, Handle};

use crate::intercept::device::{self, Device};
use crate::intercept::ffi::Hook;
use crate::intercept::instance::{self, Instance};
use crate::intercept::{fault_report, hooks};

/// `VkNegotiateLayerInterface`.
#[repr(C)]
pub(crate) struct Interface {
    s_type: u32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: vk::PFN_vkVoidFunction,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`.
#[repr(C)]
struct ChainInfo {
    s_type: vk::StructureType,
    p_next: *const c_void,
    function: u32,
    link: *const Link,
}

/// `VkLayerInstanceLink` and `VkLayerDeviceLink`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Link {
    next: *const Link,
    pub(crate) get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    /// Only in a device's link: an instance's has another function here.
    pub(crate) get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link from the chain, leaving the next layer's.
///
/// # Safety
///
/// `chain` is that of the create info that the loader passed.
pub(crate) unsafe fn take_link(mut chain: *const c_void, tag: vk::StructureType) -> Option<Link> {
    const LAYER_LINK_INFO: u32 = 0;
    // SAFETY: every structure of a chain starts with this header.
    while let Some(&header) = unsafe { chain.cast::<vk::BaseInStructure>().as_ref() } {
        if header.s_type == tag {
            // SAFETY: the tag says what it is, and the loader means layers to change it.
            let info = unsafe { &mut *chain.cast::<ChainInfo>().cast_mut() };
            if info.function == LAYER_LINK_INFO {
                // SAFETY: the loader makes a link for each layer.
                let link = unsafe { *info.link };
                info.link = link.next;
                return Some(link);
            }
        }
        chain = header.p_next.cast();
    }
    None
}

pub(crate) type Negotiate = extern "system" fn(&mut Interface) -> vk::Result;

/// The copy of the layer in a test executable, which takes the place of the shared library's.
static REDIRECTED: OnceLock<Negotiate> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn kelson_strict_layer_redirect(to: Negotiate) {
    REDIRECTED.get_or_init(|| to);
}

#[unsafe(export_name = "vkNegotiateLoaderLayerInterfaceVersion")]
extern "system" fn exported_negotiate(interface: &mut Interface) -> vk::Result {
    REDIRECTED.get().copied().unwrap_or(negotiate)(interface)
}

pub(crate) extern "system" fn negotiate(interface: &mut Interface) -> vk::Result {
    if interface.version < 2 {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    interface.version = 2;
    interface.get_instance_proc_addr = Some(get_instance_proc_addr);
    interface.get_device_proc_addr = Some(get_device_proc_addr);
    interface.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

/// The functions that need no next layer to be handed out.
const OWN: &[Hook] = &[
    Hook { name: "vkGetInstanceProcAddr", address: get_instance_proc_addr as *const () },
    Hook { name: "vkGetDeviceProcAddr", address: get_device_proc_addr as *const () },
    Hook { name: "vkCreateInstance", address: instance::create as *const () },
    Hook { name: "vkCreateDevice", address: device::create as *const () },
];

fn any_hook(name: &str) -> Option<&'static Hook> {
    OWN.iter().chain(instance::hooks()).chain(hooks::all()).find(|hook| hook.answers_to(name))
}

/// The name under which calls of a function are counted.
pub(crate) fn intercepted(name: &str) -> Option<&'static str> {
    any_hook(name).map(|hook| hook.name).filter(|name| !name.ends_with("ProcAddr"))
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let text = name.to_str().ok()?;
    if let Some(hook) = OWN.iter().find(|hook| hook.name == text) {
        return hook.function();
    }
    if instance.is_null() {
        return None;
    }
    let next = Instance::of(instance).next_function(name)?;
    any_hook(text).map_or(Some(next), Hook::function)
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a C string.
    let text = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    let state = Device::of(device);
    // SAFETY: the program's own arguments.
    let next = unsafe { (state.get_proc_addr)(device, name) };
    if text == fault_report::HOOK.name && (next.is_some() || state.session.config.device_fault) {
        return fault_report::HOOK.function();
    }
    any_hook(text).map_or(next, |hook| next.and(hook.function()))
}
