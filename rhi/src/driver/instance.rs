//! The loader, the instance, its layers and their messages.

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString, c_void},
    sync::Arc,
};

use ash::{ext, khr, vk};
use kelson_exit::guarded;

use super::loader::{INSTALL_DRIVER, alone, entry, keep_drivers};
use crate::{
    Error, Result,
    error::{During, contain_panic},
};

pub(crate) const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

/// Enabled wherever they exist, so that a window can be added to any device later.
const EXTENSIONS: [&CStr; 11] = [
    ext::debug_utils::NAME,
    khr::portability_enumeration::NAME,
    khr::surface::NAME,
    khr::android_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    khr::xcb_surface::NAME,
    khr::xlib_surface::NAME,
    ext::metal_surface::NAME,
    ext::swapchain_colorspace::NAME,
    ext::validation_features::NAME,
];

/// A warning or an error from a layer, the loader or the driver.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// How grave it is.
    pub severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    /// Whether it is general, or about validity or performance.
    pub kind: vk::DebugUtilsMessageTypeFlagsEXT,
    /// The identifier, such as a VUID. May be empty.
    pub id: String,
    /// The text.
    pub text: String,
}

pub(crate) type Listener = Arc<dyn Fn(&Message) + Send + Sync>;

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
    pub debug_utils: bool,
    /// The enabled extensions, unless it is adopted.
    extensions: Option<Vec<CString>>,
    /// `None` when adopted.
    owned: Option<Messenger>,
}

struct Messenger {
    raw: vk::DebugUtilsMessengerEXT,
    /// Layers hold its address until the instance is gone, which a `Box` would not allow.
    _listener: Arc<Option<Listener>>,
}

impl Instance {
    /// Of `wanted`, it enables the extensions that exist.
    pub(crate) fn new<'a>(
        layers: &[&str],
        wanted: impl Iterator<Item = &'a CStr>,
        listener: Option<Listener>,
    ) -> Result<Self> {
        let entry = entry()?;
        let alone = alone();
        keep_drivers(&entry);
        let layers = find_layers(&entry, layers)?;
        let validating = layers.iter().any(|name| name.to_bytes() == VALIDATION.as_bytes());

        let mut offered = Vec::new();
        for layer in layers.iter().map(|name| Some(name.as_c_str())).chain([None]) {
            // SAFETY: a query, about a layer that exists.
            let found = unsafe { entry.enumerate_instance_extension_properties(layer) };
            offered.extend(found.during("list the instance extensions")?);
        }
        let has = |name: &CStr| {
            offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
        };
        let extensions = BTreeSet::from_iter(wanted.chain(EXTENSIONS).filter(|name| has(name)));
        let extensions = Vec::from_iter(extensions.into_iter().map(CString::from));
        let pointers: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let layers: Vec<_> = layers.iter().map(|name| name.as_ptr()).collect();

        let listener = Arc::new(listener);
        let messenger = messenger_info(&listener);
        let mut lifecycle = messenger;
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let application =
            vk::ApplicationInfo::default().engine_name(c"Kelson").api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&pointers);
        if has(khr::portability_enumeration::NAME) {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let debug_utils = has(ext::debug_utils::NAME);
        if debug_utils {
            info = info.push_next(&mut lifecycle);
        }
        if validating {
            info = info.push_next(&mut checks);
        }
        // SAFETY: `info` names only what is offered, and the listener outlives the instance.
        let raw = match unsafe { entry.create_instance(&info, None) } {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                let text = format!("no Vulkan driver was found; {INSTALL_DRIVER}");
                return Err(Error::NoDevice(text.into()));
            }
            result => result.during("create a Vulkan instance")?,
        };

        drop(alone);

        let created = debug_utils.then(|| {
            let functions = ext::debug_utils::Instance::new(&entry, &raw);
            // SAFETY: the extension is enabled, and the listener outlives the messenger.
            unsafe { functions.create_debug_utils_messenger(&messenger, None) }
        });
        let messenger = created.and_then(Result::ok).unwrap_or_default();
        let owned = Some(Messenger { raw: messenger, _listener: listener });
        let instance = Self { entry, raw, debug_utils, extensions: Some(extensions), owned };
        created.transpose().during("listen to Vulkan's messages")?;
        Ok(instance)
    }

    pub(crate) fn adopted(entry: ash::Entry, raw: ash::Instance, debug_utils: bool) -> Self {
        Self { entry, raw, debug_utils, extensions: None, owned: None }
    }

    /// Whether a debugger, a profiler or the like says that it is attached to a device of Vulkan 1.3.
    pub(crate) fn has_tools(&self, device: vk::PhysicalDevice) -> bool {
        // SAFETY: the device is this instance's, and both have that version.
        let count = guarded(|| unsafe { self.raw.get_physical_device_tool_properties_len(device) });
        count != Ok(0)
    }

    /// The version of the validation layer if it is active, be it by the builder, the environment
    /// or a host.
    pub(crate) fn validation_version(&self, device: vk::PhysicalDevice) -> Option<u32> {
        // These are the instance's active layers. Version 1.3.239 does not list itself as a tool.
        // SAFETY: a query on our own physical device.
        let layers = unsafe { self.raw.enumerate_device_layer_properties(device) }.ok()?;
        let is_validation = |layer: &&vk::LayerProperties| {
            layer.layer_name_as_c_str().is_ok_and(|name| name.to_bytes() == VALIDATION.as_bytes())
        };
        layers.iter().find(is_validation).map(|layer| layer.spec_version)
    }

    /// Whether an extension for windows is enabled. A host that names swapchains vouches for these.
    pub(crate) fn has(&self, extension: &CStr) -> bool {
        self.extensions
            .as_ref()
            .is_none_or(|enabled| enabled.iter().any(|name| **name == *extension))
    }

    /// The enabled extensions, unless it is adopted.
    pub(super) fn extensions(&self) -> impl Iterator<Item = &CStr> {
        self.extensions.iter().flatten().map(CString::as_c_str)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let Some(messenger) = &self.owned else { return };
        guarded(|| {
            if messenger.raw != vk::DebugUtilsMessengerEXT::null() {
                let functions = ext::debug_utils::Instance::new(&self.entry, &self.raw);
                // SAFETY: it is ours, and nothing else calls into this instance any more.
                unsafe { functions.destroy_debug_utils_messenger(messenger.raw, None) };
            }
            let _alone = alone();
            // SAFETY: the device and the surfaces went first.
            unsafe { self.raw.destroy_instance(None) };
        });
    }
}

fn find_layers(entry: &ash::Entry, wanted: &[&str]) -> Result<Vec<CString>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // SAFETY: a query.
    let offered = unsafe { entry.enumerate_instance_layer_properties() }.during("list layers")?;
    let find = |name: &&str| {
        let mut names = offered.iter().flat_map(vk::LayerProperties::layer_name_as_c_str);
        names.find(|found| found.to_bytes() == name.as_bytes()).map(CString::from).ok_or_else(
            || {
                let remedy = match *name {
                    VALIDATION => "install the Vulkan SDK (Debian: vulkan-validationlayers)",
                    _ => "add the folder of its manifest to VK_ADD_LAYER_PATH",
                };
                Error::NoDevice(format!("the layer {name} was not found; {remedy}").into())
            },
        )
    };
    wanted.iter().map(find).collect()
}

fn messenger_info(listener: &Option<Listener>) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    use vk::{
        DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind,
    };
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::WARNING | Severity::ERROR)
        .message_type(Kind::GENERAL | Kind::VALIDATION | Kind::PERFORMANCE)
        .pfn_user_callback(Some(hear))
        .user_data(std::ptr::from_ref(listener).cast_mut().cast())
}

unsafe extern "system" fn hear(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    listener: *mut c_void,
) -> vk::Bool32 {
    let string = |text: Option<&CStr>| text.unwrap_or_default().to_string_lossy().into_owned();
    // SAFETY: Vulkan passes valid data for the length of the call.
    let data = unsafe { &*data };
    // SAFETY: as above; the string is null or terminated.
    let id = string(unsafe { data.message_id_name_as_c_str() });
    // SAFETY: as above.
    let text = string(unsafe { data.message_as_c_str() });
    let message = Message { severity, kind, id, text };
    // SAFETY: the address that `messenger_info` gave, which the instance keeps valid.
    let listener = unsafe { &*listener.cast::<Option<Listener>>() };
    // A panic cannot cross the driver.
    contain_panic(|| match listener {
        Some(listener) => listener(&message),
        // Older layers put the id in the first line.
        None if message.text.lines().next().is_some_and(|line| line.contains(&message.id)) => {
            log::log!(target: "vulkan", message.level(), "{}", message.text);
        }
        None => log::log!(target: "vulkan", message.level(), "{}: {}", message.id, message.text),
    });
    vk::FALSE
}

impl Message {
    fn level(&self) -> log::Level {
        // The loader complains of every installed driver that does not fit this machine.
        if self.id == "Loader Message" {
            log::Level::Debug
        } else if self.severity.contains(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR) {
            log::Level::Error
        } else {
            log::Level::Warn
        }
    }
}
