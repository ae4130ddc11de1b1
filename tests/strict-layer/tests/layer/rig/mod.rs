//! A device in plain ash, under both layers.

mod commands;
mod resources;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::ops::Deref;
use std::sync::OnceLock;

use ash::vk;
use kelson_strict_layer::{Config, FindingKind, LAYERS, Layer, Topology};
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};

pub(crate) use self::commands::*;
pub(crate) use self::resources::*;

/// The extensions whose aliases of core commands are tested, and push descriptors.
const EXTENSIONS: [&CStr; 4] = [
    ash::khr::copy_commands2::NAME,
    ash::khr::dynamic_rendering::NAME,
    ash::khr::push_descriptor::NAME,
    ash::khr::synchronization2::NAME,
];

/// Extensions with more forms of commands, which tests also cover where the device has them.
const NEWER: [&CStr; 3] =
    [ash::khr::maintenance5::NAME, ash::khr::maintenance6::NAME, ash::khr::map_memory2::NAME];

#[derive(Clone, Copy)]
pub(crate) struct Queue {
    pub(crate) raw: vk::Queue,
    pub(crate) family: u32,
}

type Destroy = Box<dyn FnOnce(&ash::Device)>;

pub(crate) struct Rig {
    pub(crate) layer: Layer,
    pub(crate) entry: ash::Entry,
    pub(crate) instance: ash::Instance,
    pub(crate) gpu: vk::PhysicalDevice,
    pub(crate) families: Vec<vk::QueueFamilyProperties>,
    pub(crate) has_descriptor_indexing: bool,
    /// Whether `NEWER` is enabled.
    pub(crate) has_newer_forms: bool,
    /// Whether task and mesh shaders are.
    pub(crate) has_meshes: bool,
    device: ash::Device,
    messenger: vk::DebugUtilsMessengerEXT,
    messages: Box<Mutex<Vec<String>>>,
    cleanup: RefCell<Vec<Destroy>>,
    _turn: Option<ReentrantMutexGuard<'static, ()>>,
}

impl Deref for Rig {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

/// Graphics, compute and transfer families: the real ones if `KELSON_DEVICE` chooses a GPU.
pub(crate) fn three_families() -> Config {
    let native = Topology::under_test() == [Topology::Native];
    Config::new(if native { Topology::Native } else { Topology::Nvidia })
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    messages: *mut c_void,
) -> vk::Bool32 {
    let text = unsafe { CStr::from_ptr((*data).p_message) }.to_string_lossy();
    unsafe { &*messages.cast::<Mutex<Vec<String>>>() }.lock().push(text.into_owned());
    vk::FALSE
}

impl Rig {
    pub(crate) fn new(config: Config) -> Self {
        Self::open(Layer::new(config).unwrap(), &LAYERS, false)
    }

    pub(crate) fn unvalidated(config: Config) -> Self {
        Self::open(Layer::new(config).unwrap(), &[kelson_strict_layer::NAME], false)
    }

    pub(crate) fn open(layer: Layer, layers: &[&CStr], window: bool) -> Self {
        // Validation 1.3.239 can crash if one thread opens or closes a device while another works.
        static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
        let _turn = layers.contains(&LAYERS[0]).then(|| TURN.lock());
        let pointers = |names: &[&CStr]| names.iter().map(|name| name.as_ptr()).collect::<Vec<_>>();
        let mut extensions = [vec![ash::ext::debug_utils::NAME], EXTENSIONS.to_vec()];
        if window {
            extensions[0].extend([ash::khr::surface::NAME, ash::khr::xlib_surface::NAME]);
            extensions[1].push(ash::khr::swapchain::NAME);
        }
        let [of_instance, mut of_device] = extensions.map(|names| pointers(&names));
        let layers = pointers(layers);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&of_instance);
        let entry = unsafe { ash::Entry::load() }.unwrap();
        // The loader unloads drivers with the last instance, and NVIDIA's 580 driver cannot be loaded
        // more than about 30 times.
        static KEPT: OnceLock<(ash::Entry, ash::Instance)> = OnceLock::new();
        KEPT.get_or_init(|| {
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            (entry.clone(), unsafe { entry.create_instance(&info, None) }.unwrap())
        });
        let instance = unsafe { entry.create_instance(&info, None) }.unwrap();

        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        let messages = Box::<Mutex<Vec<String>>>::default();
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::ERROR | Severity::WARNING)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data((&raw const *messages).cast_mut().cast());
        let utils = ash::ext::debug_utils::Instance::new(&entry, &instance);
        let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }.unwrap();

        let gpu = choose_gpu(&instance);
        let families = unsafe { instance.get_physical_device_queue_family_properties(gpu) };
        let queues: Vec<_> = (0..)
            .zip(&families)
            .map(|(index, family)| {
                let priorities = &[1.0, 1.0][..family.queue_count.min(2) as usize];
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(index)
                    .queue_priorities(priorities)
            })
            .collect();
        let mut offered = vk::PhysicalDeviceVulkan12Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut offered);
        unsafe { instance.get_physical_device_features2(gpu, &mut features) };
        let has_descriptor_indexing = offered.descriptor_indexing == vk::TRUE;
        let core = vk::PhysicalDeviceFeatures::default()
            .multi_draw_indirect(true)
            .texture_compression_bc(true);
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .draw_indirect_count(true)
            .imageless_framebuffer(true)
            .separate_depth_stencil_layouts(true)
            .descriptor_binding_partially_bound(has_descriptor_indexing)
            .descriptor_binding_sampled_image_update_after_bind(has_descriptor_indexing)
            .descriptor_binding_storage_buffer_update_after_bind(has_descriptor_indexing);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .synchronization2(true)
            .dynamic_rendering(true);
        let offered = unsafe { instance.enumerate_device_extension_properties(gpu) }.unwrap();
        let is_offered =
            |name: &&CStr| offered.iter().any(|one| one.extension_name_as_c_str() == Ok(name));
        let has_newer_forms = NEWER.iter().all(is_offered);
        of_device.extend(pointers(&NEWER).into_iter().filter(|_| has_newer_forms));
        let has_meshes = is_offered(&ash::ext::mesh_shader::NAME);
        of_device.extend(has_meshes.then_some(ash::ext::mesh_shader::NAME.as_ptr()));
        let mut meshes =
            vk::PhysicalDeviceMeshShaderFeaturesEXT::default().task_shader(true).mesh_shader(true);
        let mut m5 = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
        let mut m6 = vk::PhysicalDeviceMaintenance6FeaturesKHR::default().maintenance6(true);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&of_device)
            .enabled_features(&core)
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        if has_newer_forms {
            info = info.push_next(&mut m5).push_next(&mut m6);
        }
        if has_meshes {
            info = info.push_next(&mut meshes);
        }
        let device = unsafe { instance.create_device(gpu, &info, None) }.unwrap();
        let cleanup = RefCell::default();
        Self {
            layer,
            entry,
            instance,
            gpu,
            families,
            has_descriptor_indexing,
            has_newer_forms,
            has_meshes,
            device,
            messenger,
            messages,
            cleanup,
            _turn,
        }
    }

    /// Destroys everything, and asserts that neither layer has anything more to say.
    #[track_caller]
    pub(crate) fn finish(self) {
        let layer = self.layer.clone();
        assert_eq!(self.close(), [""; 0]);
        layer.assert_clean();
    }

    /// Destroys everything, and returns validation's messages.
    pub(crate) fn close(self) -> Vec<String> {
        unsafe {
            let idle = self.device_wait_idle();
            assert!(matches!(idle, Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST)));
            self.cleanup.take().into_iter().rev().for_each(|destroy| destroy(&self));
            self.destroy_device(None);
            ash::ext::debug_utils::Instance::new(&self.entry, &self.instance)
                .destroy_debug_utils_messenger(self.messenger, None);
            self.instance.destroy_instance(None);
        }
        self.messages.into_inner()
    }

    /// Asserts which kinds of findings were made since the last call, each once or more.
    #[track_caller]
    pub(crate) fn expect(&self, kinds: &[FindingKind]) {
        let findings = self.layer.take_findings();
        let mut found: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
        found.dedup();
        assert_eq!(found, kinds, "{findings:#?}");
    }

    pub(crate) fn own<T: Copy + 'static>(
        &self,
        made: ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        let object = made.unwrap();
        self.cleanup
            .borrow_mut()
            .push(Box::new(move |device| unsafe { destroy(device, object, None) }));
        object
    }

    pub(crate) fn name(&self, object: impl vk::Handle, name: &str) {
        let name = CString::new(name).unwrap();
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
        let utils = ash::ext::debug_utils::Device::new(&self.instance, self);
        unsafe { utils.set_debug_utils_object_name(&info) }.unwrap();
    }

    pub(crate) fn queue(&self, family: u32, index: u32) -> Queue {
        Queue { raw: unsafe { self.get_device_queue(family, index) }, family }
    }

    fn first_with(&self, flag: vk::QueueFlags, without: vk::QueueFlags) -> Queue {
        let fits =
            |family: &vk::QueueFamilyProperties| family.queue_flags & (flag | without) == flag;
        self.queue(self.families.iter().position(fits).expect("no such family") as u32, 0)
    }

    pub(crate) fn graphics(&self) -> Queue {
        self.first_with(vk::QueueFlags::GRAPHICS, vk::QueueFlags::empty())
    }

    pub(crate) fn compute(&self) -> Queue {
        self.first_with(vk::QueueFlags::COMPUTE, vk::QueueFlags::GRAPHICS)
    }

    pub(crate) fn transfer(&self) -> Queue {
        self.first_with(
            vk::QueueFlags::TRANSFER,
            vk::QueueFlags::COMPUTE | vk::QueueFlags::VIDEO_DECODE_KHR,
        )
    }
}

fn choose_gpu(instance: &ash::Instance) -> vk::PhysicalDevice {
    let wanted = std::env::var("KELSON_DEVICE").unwrap_or_default().to_lowercase();
    let gpus = unsafe { instance.enumerate_physical_devices() }.unwrap();
    let named = |gpu: &&vk::PhysicalDevice| {
        let properties = unsafe { instance.get_physical_device_properties(**gpu) };
        properties
            .device_name_as_c_str()
            .unwrap()
            .to_string_lossy()
            .to_lowercase()
            .contains(&wanted)
    };
    *wanted
        .parse()
        .ok()
        .and_then(|index: usize| gpus.get(index))
        .or_else(|| gpus.iter().find(named))
        .expect("no such device")
}
